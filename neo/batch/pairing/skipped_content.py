"""Decides what a pair counts as when another status or format kept its bodies from being compared.

The difference in front is no evidence about what lies behind it, whether it is accepted or turns out to be noise.
"""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from neo.batch.pairing.control_outcome import CheckedDifference, ControlOutcome
from neo.comparators import has_content
from neo.record import Record

Gap = Literal["uncompared", "harmless", "behind_noise"]
"""How a pair without an issue is uncompared. A sound build leaves `harmless` gaps too, such as a renamed asset."""

_SKIPPED_PART = {
    "status": "the reply behind an accepted change of status",
    "content-type": "the body behind an accepted change of format",
}


class SkippedContent(NamedTuple):
    uncompared: str | None = None
    """Why the pair is uncompared: both builds sent content, and only the difference in front of it was accepted."""
    blind_spot: str | None = None
    """What an accepted difference skipped where a build sent no content, as on a retired route. The pair counts."""
    is_unaccepted: bool = False
    """True if no rule accepts the difference in front. The pair is then an issue, or else uncompared."""


def judge_skipped_content(
    stopped_at: str | None, base: Record, new: Record, checked: Iterable[CheckedDifference]
) -> SkippedContent:
    if stopped_at is None:
        return SkippedContent()
    if not any(one.outcome is ControlOutcome.ACCEPTED and _is_at(one, stopped_at) for one in checked):
        return SkippedContent(is_unaccepted=True)
    cause = f"{_SKIPPED_PART[stopped_at]} was not compared"
    if has_content(base) and has_content(new):
        advice = "exclude the route in [mirror] until N answers in the same way; that holds only for new traffic"
        return SkippedContent(uncompared=f"{cause}: {advice}")
    return SkippedContent(blind_spot=cause)


def _is_at(checked: CheckedDifference, path: str) -> bool:
    difference = checked.difference
    return difference.part == "response" and difference.comparator in ("status", "header") and difference.path == path
