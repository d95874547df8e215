"""The HTML report: `index.html`, the pages that long lists run on to, their styles and their pictures."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from typing import Any

from markupsafe import Markup

from neo.delta import Delta, Finding, Status
from neo.json_path import members_of
from neo.reports import overview
from neo.reports.example_summary import glance
from neo.reports.html.call_tree import call_tree
from neo.reports.html.curl import curl_line, shell_word
from neo.reports.html.paging import Entry, Listing, Room, listing, pack
from neo.reports.html.timeline import timeline_chart
from neo.reports.sentences import Code, Narrator, change
from neo.reports.side_by_side import side_by_side
from neo.reports.templating import STYLESHEET, templates
from neo.rules.write_accept import caution, parse_expiry, rule_text
from neo.text.formatting import SIDE_NAMES

_NUMBERED = re.compile(
    r"(issues|accepted|noise|routes|blind-spots|uncovered|rules|hosts)-\d+\.html|neo-[0-9a-f]{16}\.png"
)
_PNG = b"\x89PNG\r\n\x1a\n"
_GROUP = Room(50, 250_000)
_FOLLOWERS_IN_SIGHT = 2


def is_numbered_file(name: str) -> bool:
    """Whether a report with more pages or other pictures may have left this file."""
    return _NUMBERED.fullmatch(name) is not None


def html_files(delta: Delta) -> Iterator[tuple[str, bytes]]:
    """Each file's name and content."""
    for name in (STYLESHEET.name, "report.css", "report.js"):
        yield name, STYLESHEET.with_name(name).read_bytes()
    pictures = {}
    for key, image in delta.images.items():
        if image.startswith(_PNG):
            pictures[key] = f"neo-{hashlib.sha256(image).hexdigest()[:16]}.png"
            yield pictures[key], image

    context = _context(delta, pictures)
    listings = {each.name: each for each in _listings(delta, context)}
    listing_page = templates().get_template("listing_page.html")
    for each in listings.values():
        for page in range(1, len(each.pages)):
            yield each.address(page), listing_page.render(context, listing=each, page=page).encode()
    index = templates().get_template("index.html")
    yield "index.html", index.render(context, listings=listings, chart=timeline_chart(delta)).encode()


def _context(delta: Delta, pictures: dict[str, str]) -> dict[str, Any]:
    expires = parse_expiry("30d")
    return {
        "delta": delta,
        "narrator": Narrator(delta),
        "overview": overview,
        "pictures": pictures,
        "side_names": SIDE_NAMES,
        "is_code": lambda part: isinstance(part, Code),
        "accept_rule": lambda each: rule_text(each.fingerprint, each.routes, "Why this is intended", expires).rstrip(),
        **{
            each.__name__: each
            for each in (call_tree, caution, change, curl_line, glance, members_of, shell_word, side_by_side)
        },
    }


def _listings(delta: Delta, context: dict[str, Any]) -> list[Listing]:
    """The rooms add up to 850 KB, which leaves the rest of a megabyte to the chart and the verdict."""
    cards: Any = templates().get_template("finding.html").make_module(context)
    rows: Any = templates().get_template("tables.html").make_module(context)

    def findings(status: Status) -> Iterator[Entry]:
        chosen = overview.with_status(delta, status)
        for group in overview.together(chosen) if status == "issue" else ([finding] for finding in chosen):
            yield from _group_entries(group, cards)

    def table(row: Any, things: Iterable[Any]) -> Iterator[Entry]:
        return (Entry(row(thing)) for thing in things)

    routes = sorted(delta.routes, key=lambda route: (not route.issue, -route.pairs))
    uncovered = sorted(delta.uncovered, key=lambda use_case: -use_case.share)
    return [
        listing("issues", "Potential issues", findings("issue"), Room(100, 480_000)),
        listing("accepted", "Accepted", findings("accepted"), Room(30, 80_000)),
        listing("noise", "Noise", findings("noise"), Room(30, 100_000)),
        listing("routes", "Routes", table(rows.route, routes), Room(50, 60_000)),
        listing("blind-spots", "Blind spots", table(rows.blind_spot, delta.blind_spots), Room(50, 45_000)),
        listing("uncovered", "Not covered by tests", table(rows.use_case, uncovered), Room(30, 50_000)),
        listing("rules", "Rules without effect", table(rows.idle_rule, delta.idle_rules), Room(30, 15_000)),
        listing("hosts", "Builds and hosts", table(rows.deployment, delta.deployments), Room(30, 20_000)),
    ]


def _group_entries(group: list[Finding], cards: Any) -> Iterator[Entry]:
    """The group as one entry, or as several if it is very large. Its lesser findings are folded."""
    worst, *followers = group
    rendered = [
        Entry(cards.finding(worst, follows=False, companions=followers if len(group) <= _GROUP.things else [])),
        *(Entry(cards.finding(each, follows=True, companions=[])) for each in followers),
    ]
    serious = sum(each.severity in ("critical", "high") for each in group)
    in_sight = max(serious, 1 + _FOLLOWERS_IN_SIGHT)
    for entries in filter(None, pack(rendered, _GROUP, _GROUP)):
        html = [entry.html for entry in entries]
        shown = len(html) if len(html) <= in_sight + 1 else in_sight
        yield Entry(cards.group(Markup().join(html[:shown]), html[shown:], len(group)), len(html))
