"""Says in a few words what triggers an issue, for the terminal, Markdown and JUnit."""

from neo.delta import Finding
from neo.reports.causes import Issue
from neo.text.formatting import shorten
from neo.text.printable import readable_url

_MAX_NAMED_URLS = 3
_MIN_PAIRS = 3


def describe_trigger(issue: Issue) -> tuple[str, str] | None:
    """Return a few words and the captured text that follows them, if all findings of the issue have one trigger."""
    triggers = set(map(_short_trigger, issue.findings))
    return triggers.pop() if len(triggers) == 1 else None


def _short_trigger(finding: Finding) -> tuple[str, str] | None:
    if finding.trait:
        return "only when", shorten(finding.trait, 200)
    trigger = finding.trigger
    if not trigger or not trigger.unaffected or len(trigger.affected) > _MAX_NAMED_URLS:
        return None
    if sum(one.pairs for one in trigger.affected) == finding.pairs >= _MIN_PAIRS:
        return "seen only on", ", ".join(sorted(shorten(readable_url(one.url), 80) for one in trigger.affected))
    return None
