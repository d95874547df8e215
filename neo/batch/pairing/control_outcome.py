"""Decides what the control, a second copy of build N, says about a difference in one pair.

`judging/noise_significance.py` weighs these outcomes over all pairs.
"""

import math
from collections.abc import Iterable, Sequence
from enum import StrEnum, auto
from typing import Any, NamedTuple

from neo.difference import Difference

_FAR_OFF_TIMES_GAP = 10
_FAR_OFF_SHARE_OF_VALUE = 0.1


class ControlOutcome(StrEnum):
    """What the rules and the control say about one fingerprint in one pair."""

    ACCEPTED = auto()
    """An `[[accept]]` rule covers the difference."""
    BUILT_IN_NOISE = auto()
    """A built-in rule marks the difference as noise."""
    UNCHANGED_IN_CONTROL = auto()
    """A built-in rule expects a new value in every reply, but the control has the same value as N."""
    NO_CONTROL = auto()
    """The pair has no control that could be compared here."""
    ODD_ONE_OUT = auto()
    """Only this side differs: the other two agree."""
    FAR_OFF = auto()
    """All three numbers differ, and this one is far from the other two."""
    TWO_AGAINST_BASE = auto()
    """NEW and CONTROL agree, and BASE differs."""
    THREE_VALUES = auto()
    """All three sides differ."""


POTENTIAL_ISSUE = frozenset((ControlOutcome.NO_CONTROL, ControlOutcome.ODD_ONE_OUT, ControlOutcome.FAR_OFF))
"""A difference with one of these outcomes is an issue, unless the noise test over all pairs excuses it."""
BUILT_IN_NOISE_OUTCOMES = frozenset((ControlOutcome.BUILT_IN_NOISE, ControlOutcome.UNCHANGED_IN_CONTROL))


class CheckedDifference(NamedTuple):
    """A difference with its outcome. A pair has one for each fingerprint."""

    fingerprint: str
    difference: Difference
    outcome: ControlOutcome
    rule: int | str = ""
    """The index of the accept rule, or the reason of the built-in rule, that covers the difference."""


def find_outcome(ours: Sequence[Difference], theirs: Sequence[Difference]) -> tuple[Difference, ControlOutcome]:
    """Returns the outcome of one fingerprint, and the difference that shows it best.

    `ours` are the differences between BASE and this side, and `theirs` those between BASE and the third side.
    NEW and CONTROL are treated alike, so without a regression each is the odd one out as often as the other.
    """
    if reshaped := [difference for difference in ours if not difference.shaped]:
        ours, theirs = reshaped, [difference for difference in theirs if not difference.shaped]
    others = {_place(difference): difference for difference in theirs}
    if len(ours) > len(theirs):
        return next((one for one in ours if _place(one) not in others), ours[0]), ControlOutcome.ODD_ONE_OUT
    at_same_place = [(one, others[_place(one)]) for one in ours if _place(one) in others]
    for one, other in at_same_place:
        if _is_far_off(one.new, one.base, other.new):
            return one, ControlOutcome.FAR_OFF
    agree = at_same_place and all(one.new == other.new for one, other in at_same_place)
    return ours[0], ControlOutcome.TWO_AGAINST_BASE if agree else ControlOutcome.THREE_VALUES


def _place(difference: Difference) -> str:
    return "" if difference.comparator == "calls" else difference.location


def _is_far_off(value: Any, *others: Any) -> bool:
    numbers = list(_numbers((value, *others)))
    if len(numbers) < 3:
        return False
    number, one, other = numbers
    distance = min(abs(number - one), abs(number - other))
    return distance > max(_FAR_OFF_TIMES_GAP * abs(one - other), _FAR_OFF_SHARE_OF_VALUE * abs(one))


def _numbers(values: Iterable[Any]) -> Iterable[float]:
    for value in values:
        try:
            number = float(value)
        except (TypeError, ValueError, OverflowError):
            return
        if math.isfinite(number) and not isinstance(value, bool):
            yield number
