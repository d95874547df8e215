"""`summary.md`, for a pull request or a chat.

Text from the delta stands in code spans, the one place where no renderer makes a link, a mention or an image of it.
Lists stand in for tables, which most chats do not draw.
"""

import re

from neo.delta import Delta, Finding, UseCase
from neo.reports import overview
from neo.reports.example_summary import glance
from neo.reports.sentences import Code, Narrator
from neo.text.formatting import count, percent, period, shorten, some
from neo.text.printable import printable

_MOST_ISSUES = 15
_MOST_OTHERS = 5
_ICONS = {"pass": "✅", "issues": "❌", "inconclusive": "⚠️"}
_HARMLESS_WORD = re.compile(r"""[("']?(N\+1|[A-Za-z]+(['-][a-z]+)*|\d[\d,]*(\.\d+)?%?)[)"']?[.,:;]?""")


def markdown(delta: Delta) -> str:
    narrator = Narrator(delta)
    facts = [f"**Window:** {period(delta.window)}"]
    for side in overview.sides(delta):
        names = [_code(some(names)) for names in (side.builds, side.hosts) if names]
        facts += [f"**{side.name}:** {' on '.join(names)}"] if names else []
    facts.append(f"**Evidence:** {overview.evidence(delta.totals)}")
    issues = [finding for group in overview.together(overview.with_status(delta, "issue")) for finding in group]
    worst = set(map(id, overview.with_status(delta, "issue")[:_MOST_ISSUES]))
    shown = [_issue(finding, narrator) for finding in issues if id(finding) in worst]
    spots = [_prose(overview.blind_spot(spot)) for spot in delta.blind_spots[:_MOST_OTHERS]]
    use_cases = [_use_case(case) for case in delta.uncovered[:_MOST_OTHERS]]
    blocks = [
        f"## {_ICONS[delta.verdict]} Neo: {overview.headline(delta)}",
        *map(_prose, overview.reasons(delta)),
        _list(facts, len(facts)),
        *(["### Potential issues", _list(shown, len(issues))] if issues else []),
        *(["### Blind spots", _list(spots, len(delta.blind_spots))] if spots else []),
        *(["### Test coverage", f"{overview.coverage(delta)}."] if delta.coverage or use_cases else []),
        _list(use_cases, len(delta.uncovered)),
        _set_aside(delta),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _issue(finding: Finding, narrator: Narrator) -> str:
    words = "".join(_code(part) if isinstance(part, Code) else part for part in narrator.sentence(finding))
    values = ""
    if seen := glance(finding):
        values = (
            f": {seen.lead} {_code(seen.base or seen.new)}"
            if seen.lead
            else f": {_code(seen.base)} → {_code(seen.new)}"
        )
    marks = f"{_prose(finding.severity)}{', new' if finding.is_new else ''}"
    return f"**{marks}** {words}{values} ({_code(finding.fingerprint)})"


def _use_case(case: UseCase) -> str:
    facts = [f"{_code(shorten(case.route, 200))} answered {_code(shorten(case.status, 24))}"]
    facts += [f"query {_code(some(case.query_keys, 8))}"] if case.query_keys else []
    facts += [_code(shorten(f"{name} = {value}", 120)) for name, value in case.dimensions.items()]
    return f"{percent(case.share)} of the traffic: {', '.join(facts)}"


def _set_aside(delta: Delta) -> str:
    accepted, noise = len(overview.with_status(delta, "accepted")), len(overview.with_status(delta, "noise"))
    parts = [count(accepted, "accepted finding")] * bool(accepted) + [f"{count(noise, 'finding')} of noise"] * bool(
        noise
    )
    return f"Set aside: {' and '.join(parts)}." if parts else ""


def _list(items: list[str], total: int) -> str:
    more = [f"and {total - len(items):,} more in the HTML report"] if total > len(items) else []
    return "\n".join(f"- {item}" for item in items + more)


def _prose(text: str) -> str:
    """A sentence that may quote captured text: all but its ordinary words and numbers become code."""
    return " ".join(word if _HARMLESS_WORD.fullmatch(word) else _code(word) for word in printable(text).split())


def _code(text: str) -> str:
    text = printable(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if len(fence) > 1 or not text else ""
    return f"{fence}{padding}{text}{padding}{fence}"
