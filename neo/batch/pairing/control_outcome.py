"""Decides what the control, a second copy of build N, says about a difference in one pair.

`judging/noise_significance.py` weighs these outcomes over all pairs.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum, auto
from typing import Any, NamedTuple

from neo.batch.bounded import stable_hash
from neo.difference import Difference, Piece

_FAR_OFF_TIMES_GAP = 10
_FAR_OFF_SHARE_OF_VALUE = 0.1
_SPOT_HASHES = 251

Change = tuple[Difference, Piece | None]
"""One piece of a text, or a difference that is judged whole."""
Spot = tuple[int, int]
"""Short hashes of the words before and after a piece, or 0 for none. Those words may be data, so they are not kept."""
WHOLE: Spot = (0, 0)


class ControlOutcome(StrEnum):
    """What the rules and the control say about one fingerprint in one pair."""

    ACCEPTED = auto()
    """An `[[accept]]` rule covers the difference."""
    BUILT_IN_NOISE = auto()
    """A built-in rule marks the difference as noise."""
    UNCHANGED_IN_CONTROL = auto()
    """A built-in rule guesses by the name that this is noise, but the control has the same value as N."""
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


POTENTIAL_ISSUE = frozenset(
    (ControlOutcome.NO_CONTROL, ControlOutcome.ODD_ONE_OUT, ControlOutcome.FAR_OFF, ControlOutcome.UNCHANGED_IN_CONTROL)
)
"""A difference with one of these outcomes is an issue, unless the noise test over all pairs excuses it."""


class CheckedDifference(NamedTuple):
    """A difference with its outcome. A pair has one for each fingerprint and spot."""

    fingerprint: str
    difference: Difference
    outcome: ControlOutcome
    changes: list[Change]
    """Every change in the pair that this stands for and that is not noise."""
    rule: int | str = ""
    """The index of the accept rule, or the reason of the built-in rule, that covers the difference."""
    shaped: bool = False
    spot: Spot = WHOLE
    is_repeat: bool = False
    """Whether the pair is already counted for this fingerprint, at another spot or under another accept rule."""


def changes_of(difference: Difference) -> list[Change]:
    return [(difference, piece) for piece in difference.pieces] or [(difference, None)]


def judged_part(change: Change) -> Difference | Piece:
    """Returns what holds the values, the shape and the noise of a change."""
    return change[1] or change[0]


def check_changes(fingerprint: str, ours: Sequence[Change], theirs: Sequence[Change]) -> Iterator[CheckedDifference]:
    """Yields the outcome of each spot of one fingerprint.

    `ours` are the changes between BASE and this side, and `theirs` those between BASE and the third side.
    NEW and CONTROL are treated alike, so without a regression each is the odd one out as often as the other.
    """
    their_groups = _by_shape_and_neighbours(theirs)
    for (shaped, before, after), changes in _by_shape_and_neighbours(ours).items():
        # Other words at a spot, or in the whole value, also excuse a change that keeps the shape.
        excusing = dict.fromkeys([(shaped, before, after), (False, before, after), (False, "", "")])
        outcome, shown = _find_outcome(changes, [one for group in excusing for one in their_groups.get(group, ())])
        unexcused = shown if outcome in POTENTIAL_ISSUE else []
        spot = (_spot_hash(before), _spot_hash(after))
        yield CheckedDifference(fingerprint, shown[0][0], outcome, unexcused, shaped=shaped, spot=spot)


def check_guesses(fingerprint: str, ours: Sequence[Change], theirs: Sequence[Change]) -> Iterator[CheckedDifference]:
    """Does the same for the changes that a built-in rule guesses to be noise."""
    their_groups = _by_neighbours(theirs)
    for (before, after), changes in _by_neighbours(ours).items():
        others = {_position(change) for change in their_groups.get((before, after), ())}
        alone = [one for one in changes if _position(one) not in others] if len(changes) > len(others) else []
        outcome = ControlOutcome.UNCHANGED_IN_CONTROL if alone else ControlOutcome.BUILT_IN_NOISE
        shown, spot = (alone or changes)[0], (_spot_hash(before), _spot_hash(after))
        yield CheckedDifference(fingerprint, shown[0], outcome, alone, judged_part(shown).noise or "", True, spot)


def _by_neighbours(changes: Iterable[Change]) -> dict[tuple[str, str], list[Change]]:
    groups = defaultdict(list)
    for difference, piece in changes:
        groups[(piece.before, piece.after) if piece else ("", "")].append((difference, piece))
    return groups


def _by_shape_and_neighbours(changes: Sequence[Change]) -> dict[tuple[bool, str, str], list[Change]]:
    return {
        (shaped, *neighbours): group
        for shaped in (False, True)
        for neighbours, group in _by_neighbours(one for one in changes if judged_part(one).shaped == shaped).items()
    }


def _spot_hash(words: str) -> int:
    return 1 + stable_hash(words) % _SPOT_HASHES if words else 0


def _find_outcome(ours: list[Change], theirs: list[Change]) -> tuple[ControlOutcome, list[Change]]:
    """Returns the outcome, and the changes that show it."""
    others = {_position(change): judged_part(change) for change in theirs}
    # The order of a set depends on the process, so one side may reorder more lists than the other in every pair.
    both_reorder = bool(theirs) and ours[0][0].kind == "reordered"
    if len(ours) > len(theirs) and not both_reorder:
        return ControlOutcome.ODD_ONE_OUT, [one for one in ours if _position(one) not in others] or ours
    in_both = [(one, judged_part(one), others[_position(one)]) for one in ours if _position(one) in others]
    if far_off := [change for change, one, other in in_both if _is_far_off(one.new, one.base, other.new)]:
        return ControlOutcome.FAR_OFF, far_off
    agree = in_both and all(one.new == other.new for _, one, other in in_both)
    return ControlOutcome.TWO_AGAINST_BASE if agree else ControlOutcome.THREE_VALUES, ours


def _position(change: Change) -> tuple[str, int]:
    difference, piece = change
    return "" if difference.comparator == "calls" else difference.location, piece.start if piece else 0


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
