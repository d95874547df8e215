"""Renders the HTML report's files: `index.html`, the later pages of long lists, the styles and the pictures."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from neo.causes.accept import SEVERAL_CAUSES, issues_in_several_causes, rule_for, warnings_about
from neo.causes.describe import Code, describe_change
from neo.causes.place_names import places_of
from neo.delta import Delta, Finding
from neo.reports import blind_spots, causes, overview
from neo.reports.example_summary import summarize_example, summarize_issue
from neo.reports.html.call_tree import trim_call_tree
from neo.reports.html.cause_lists import CauseLists
from neo.reports.html.curl import curl_command
from neo.reports.html.history import summarize_history
from neo.reports.html.paging import Entry, Listing, PageLimit, paginate
from neo.reports.html.search import SearchIndex
from neo.reports.html.timeline import timeline_chart
from neo.reports.sentences import SentenceBuilder, describe_broad_rule, describe_warned_pairs, name_routes, title
from neo.reports.shell import (
    PLACEHOLDER_REASON,
    accept_command,
    is_placeholder,
    renewal_command,
    replay_command,
    show_command,
)
from neo.reports.side_by_side import side_by_side
from neo.reports.templating import STYLESHEET, templates
from neo.reports.unmirrored import describe_unmirrored
from neo.rules.write_accept import parse_expiry, rule_text
from neo.text.formatting import SIDE_NAMES

_NUMBERED_FILE = re.compile(
    r"(issues|cosmetic|undecided|accepted|noise|unconfirmed|fixed"
    r"|routes|blind-spots|uncovered|rules|hosts|identities)-\d+\.html"
    r"|neo-[0-9a-f]{16}\.png"
)
_FIRST_PAGE_BYTES = 900_000
"""The size of all lists in `index.html`, which keeps it under a megabyte."""
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"


def is_numbered_file(name: str) -> bool:
    """Whether this is the name of a later page or a picture, which an earlier report may have left behind."""
    return _NUMBERED_FILE.fullmatch(name) is not None


def html_files(delta: Delta, delta_name: str) -> Iterator[tuple[str, bytes]]:
    """Yield the name and content of each file."""
    for name in (STYLESHEET.name, "report.css", "diff.css", "report.js"):
        yield name, STYLESHEET.with_name(name).read_bytes()
    pictures = {}
    for key, image in delta.images.items():
        if image.startswith(_PNG_SIGNATURE):
            pictures[key] = f"neo-{hashlib.sha256(image).hexdigest()[:16]}.png"
            yield pictures[key], image

    context = _context(delta, delta_name, pictures)
    lists = CauseLists(delta, templates().get_template("cause.html").make_module(context))
    listings = {each.name: each for each in _listings(delta, context, lists)}
    search_index = SearchIndex([each for each in listings.values() if each.lists_findings], lists.rows)
    yield "search.js", search_index.script().encode()
    listing_page = templates().get_template("listing_page.html")
    for each in listings.values():
        for page in range(1, len(each.pages)):
            yield each.url(page), listing_page.render(context, listing=each, page=page).encode()
    index = templates().get_template("index.html")
    later = search_index.anchors_on_later_pages
    yield "index.html", index.render(context, listings=listings, chart=timeline_chart(delta), later=later).encode()


def _context(delta: Delta, delta_name: str, pictures: dict[str, str]) -> dict[str, Any]:
    expires = parse_expiry("30d")
    shared = issues_in_several_causes(delta.causes)

    def accept_warnings(finding: Finding) -> list[str]:
        return [*warnings_about(finding), *([SEVERAL_CAUSES] if finding.fingerprint in shared else [])]

    return {
        "delta": delta,
        "sentences": SentenceBuilder(delta),
        "overview": overview,
        "causes": causes,
        "blind_spots": blind_spots,
        "pictures": pictures,
        "has_latency": overview.has_latency(delta),
        "side_names": SIDE_NAMES,
        "is_code": lambda part: isinstance(part, Code),
        "accept_rule": lambda each: rule_text(rule_for([each], PLACEHOLDER_REASON, expires)).rstrip(),
        "warnings_about": accept_warnings,
        "curl_command": curl_command,
        "describe_broad_rule": describe_broad_rule,
        "renewal_command": partial(renewal_command, delta_name=delta_name),
        "accept_command": partial(accept_command, delta_name),
        "replay_command": partial(replay_command, delta.store, delta_name),
        "show_command": partial(show_command, delta.store),
        "shows_in_replies": lambda issue: any(each.shows_in_replies(delta.entry_pools) for each in issue.findings),
        "is_placeholder": is_placeholder,
        "places_of": places_of,
        "name_routes": name_routes,
        "describe_warned_pairs": describe_warned_pairs,
        "summarize_history": summarize_history,
        "title": title,
        "describe_change": describe_change,
        "describe_unmirrored": describe_unmirrored,
        "side_by_side": side_by_side,
        "summarize_example": summarize_example,
        "summarize_issue": summarize_issue,
        "trim_call_tree": trim_call_tree,
    }


def _listings(delta: Delta, context: dict[str, Any], lists: CauseLists) -> list[Listing]:
    """Paginate every list. On the first page, the issues get all the room that the other lists leave."""
    issues, cosmetic = list(lists.issues()), list(lists.cosmetic())
    row_macros: Any = templates().get_template("tables.html").make_module(context)

    def table(row: Any, items: Iterable[Any]) -> Iterator[Entry]:
        return (Entry(row(item)) for item in items)

    routes = sorted(delta.routes, key=lambda route: (not route.issue, -route.pairs))
    uncovered = sorted(delta.uncovered, key=lambda use_case: -use_case.share)
    identities = table(row_macros.build_identity, delta.build_identities)
    others = [
        paginate("undecided", "Undecided", lists.findings("undecided"), PageLimit(20, 40_000)),
        paginate("accepted", "Accepted", lists.accepted(), PageLimit(50, 80_000)),
        paginate("unconfirmed", "Unconfirmed", lists.unconfirmed(), PageLimit(50, 60_000)),
        paginate("fixed", "Fixed", lists.fixed(), PageLimit(50, 25_000)),
        paginate("noise", "Noise", lists.findings("noise"), PageLimit(30, 60_000)),
        paginate("routes", "Routes", table(row_macros.route, routes), PageLimit(50, 45_000)),
        paginate("blind-spots", "Blind spots", table(row_macros.blind_spot, delta.blind_spots), PageLimit(50, 35_000)),
        paginate("uncovered", "Not covered by tests", table(row_macros.use_case, uncovered), PageLimit(30, 35_000)),
        paginate("rules", "Unused rules", table(row_macros.idle_rule, delta.idle_rules), PageLimit(30, 15_000)),
        paginate("identities", "The build's identity", identities, PageLimit(30, 10_000)),
        paginate("hosts", "Builds and hosts", table(row_macros.deployment, delta.deployments), PageLimit(30, 15_000)),
    ]
    others.append(paginate("cosmetic", "Cosmetic", cosmetic, PageLimit(50, 120_000)))
    room = _FIRST_PAGE_BYTES - sum(entry.size_bytes for each in others for entry in each.pages[0])
    return [paginate("issues", "Potential issues", issues, PageLimit(150, room)), *others]
