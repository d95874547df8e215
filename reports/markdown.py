"""Renders `summary.md`, for a pull request or a chat.

Text from the delta goes in code spans, the only place where no renderer turns it into a link, a mention or an image.
Lists are used instead of tables, which most chat tools do not render.
"""

import re

from neo.causes.describe import Code, SentenceParts, Title
from neo.delta import BroadRule, Delta, SetupWarning, UseCase
from neo.reports import blind_spots, causes, overview
from neo.reports.example_summary import summarize_issue
from neo.reports.sentences import SentenceBuilder, describe_broad_rule, describe_warned_pairs, title
from neo.reports.shell import DEFAULT_DELTA_NAME, renewal_command
from neo.reports.trigger import describe_trigger
from neo.reports.unmirrored import describe_unmirrored
from neo.text.formatting import count, percent, period, short_list, shorten
from neo.text.printable import printable

_MAX_ISSUES = 15
_MAX_OTHER_ITEMS = 5
_ICONS = {"pass": "✅", "issues": "❌", "inconclusive": "⚠️"}
_SAFE_WORD = re.compile(r"""[("']?(N\+1|[A-Za-z]+(['-][a-z]+)*|\d[\d,]*(\.\d+)?%?)[)"']?[.,:;]?""")


def markdown(delta: Delta, delta_name: str = DEFAULT_DELTA_NAME) -> str:
    sentences = SentenceBuilder(delta)
    facts = [f"**Window:** {period(delta.window)}"]
    for side in overview.sides(delta):
        names = [_code_span(short_list(names)) for names in (side.builds, side.hosts) if names]
        facts += [f"**{side.name}:** {' on '.join(names)}"] if names else []
    facts.append(f"**Evidence:** {overview.evidence(delta)}")
    if left_out := describe_unmirrored(delta):
        facts.append(f"**Left out:** {_escape_sentence(left_out)}")
    if unjudged := overview.describe_unjudged(delta):
        facts.append(f"**Not judged:** {_escape_sentence(' '.join(unjudged))}")
    if history := causes.describe_history(delta):
        facts.append(f"**Issues:** {history}")
    issues = causes.issues_by_cause(delta)
    shown = [_issue(issue, sentences) for issue in issues[:_MAX_ISSUES]]
    spots = [_escape_sentence(spot) for spot in blind_spots.describe_blind_spots(delta, _MAX_OTHER_ITEMS)]
    use_cases = [_use_case(case) for case in delta.uncovered[:_MAX_OTHER_ITEMS]]
    blocks = [
        f"## {_ICONS[delta.verdict]} Neo: {overview.headline(delta)}",
        *map(_escape_sentence, overview.reasons(delta)),
        *map(_warning, delta.warnings),
        _list(facts, len(facts)),
        *(["### Potential issues", _list(shown, len(issues))] if issues else []),
        *_earlier_issues("Unconfirmed issues", causes.group_as_issues(delta.unconfirmed)),
        *_earlier_issues("Fixed issues", causes.fixed_causes(delta)),
        *(["### Blind spots", _list(spots, len(delta.blind_spots))] if spots else []),
        *(["### Test coverage", f"{overview.describe_coverage(delta)}."] if delta.coverage or use_cases else []),
        _list(use_cases, len(delta.uncovered)),
        _accepted_and_noise(delta),
        *(_broad_rule(rule, delta_name) for rule in delta.broad_rules[:_MAX_OTHER_ITEMS]),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _warning(warning: SetupWarning) -> str:
    heading, evidence, remedy = map(_escape_sentence, (warning.title, warning.evidence, warning.remedy))
    return f"> ⚠️ **Warning: {heading}.** {evidence} {_words(describe_warned_pairs(warning))} {remedy}"


def _issue(issue: causes.Issue, sentences: SentenceBuilder) -> str:
    words = _words(sentences.issue_sentence(issue))
    values = ""
    if summary := summarize_issue(issue):
        values = (
            f": {summary.prefix} {_code_span(summary.base or summary.new)}"
            if summary.prefix
            else f": {_code_span(summary.base)} → {_code_span(summary.new)}"
        )
    if trigger := describe_trigger(issue):
        values += f", {trigger[0]} {_code_span(trigger[1])}"
    labels = f"{_escape_sentence(issue.cause.severity)}{', new' if issue.is_new else ''}"
    return f"**{labels}** {words}{values} ({_code_span(issue.name)})"


def _earlier_issues(heading: str, issues: list[causes.Issue]) -> list[str]:
    items = [
        f"{_words(title(issue))} on {_code_span(short_list(issue.cause.routes, 2))} "
        f"({_code_span(issue.earlier_name)})"
        + (f": {causes.describe_progress(*issue.findings)}" if issue.findings[0].rechecks else "")
        for issue in issues[:_MAX_OTHER_ITEMS]
    ]
    return [f"### {heading}", _list(items, len(issues))] if issues else []


def _words(parts: SentenceParts) -> str:
    return "".join(
        _code_span(part) if isinstance(part, Code) else _escape_sentence(part) if isinstance(part, Title) else part
        for part in parts
    )


def _use_case(case: UseCase) -> str:
    facts = [f"{_code_span(shorten(case.route, 200))} answered {_code_span(shorten(case.status, 24))}"]
    facts += [f"query {_code_span(short_list(case.query_keys, 8))}"] if case.query_keys else []
    facts += [_code_span(shorten(f"{name} = {value}", 120)) for name, value in case.dimensions.items()]
    return f"{percent(case.share)} of the traffic: {', '.join(facts)}"


def _broad_rule(rule: BroadRule, delta_name: str) -> str:
    return f"{_escape_sentence(describe_broad_rule(rule))} {_code_span(renewal_command(rule, delta_name))}"


def _accepted_and_noise(delta: Delta) -> str:
    accepted, noise = len(causes.with_status(delta, "accepted")), len(causes.with_status(delta, "noise"))
    parts = [count(accepted, "accepted finding")] if accepted else []
    parts += [count(noise, "noise finding")] if noise else []
    return f"Not counted as issues: {' and '.join(parts)}." if parts else ""


def _list(items: list[str], total: int) -> str:
    more = [f"and {total - len(items):,} more in the HTML report"] if total > len(items) else []
    return "\n".join(f"- {item}" for item in items + more)


def _escape_sentence(text: str) -> str:
    """Put all but ordinary words and numbers in code spans, because the sentence may quote captured text."""
    return " ".join(map(_escape_word, printable(text).split()))


def _escape_word(word: str) -> str:
    """The sentence's comma or full stop stays outside the span, so that a setting can be copied from it."""
    if _SAFE_WORD.fullmatch(word):
        return word
    return _code_span(word[:-1]) + word[-1] if word[1:].endswith((",", ".")) else _code_span(word)


def _code_span(text: str) -> str:
    text = printable(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if len(fence) > 1 or not text else ""
    return f"{fence}{padding}{text}{padding}{fence}"
