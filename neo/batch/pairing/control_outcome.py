"""Decides what the control, a second copy of build N, says about a difference in one pair.

`judging/noise/significance.py` weighs these outcomes over all pairs.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum, auto
from typing import Any, NamedTuple

from neo.batch.bounded import stable_hash
from neo.comparators import TIMING, Swap, has_only_ticked
from neo.difference import CALL_COMPARATORS, Difference, Piece
from neo.edit.numbers import read_pair

_FAR_OFF_TIMES_GAP = 10
_FAR_OFF_SHARE_OF_VALUE = 0.1
_FINE_FRACTION = re.compile(r"\.\d\d")
_SPOT_HASHES = 251

Change = tuple[Difference, Piece | None]
"""One piece of a text, or a difference that is judged whole."""


class Spot(NamedTuple):
    """Short hashes of what stands around a change, or 0 for nothing. The words may be data, so they are not kept."""

    label: int = 0
    """What the page calls the value, such as the header of its column."""
    before: int = 0
    after: int = 0


class Values(NamedTuple):
    """The values of one change."""

    base: Any
    ours: Any
    third: Any = None
    """The value of the third side, if it differs from both."""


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
    """All three sides differ, and this one is far from the other two: in a number, or in a list's length or order."""
    TWO_AGAINST_BASE = auto()
    """NEW and CONTROL agree, and BASE differs."""
    THREE_VALUES = auto()
    """All three sides differ."""


POTENTIAL_ISSUE = frozenset(
    (ControlOutcome.NO_CONTROL, ControlOutcome.ODD_ONE_OUT, ControlOutcome.FAR_OFF, ControlOutcome.UNCHANGED_IN_CONTROL)
)
"""A difference with one of these outcomes is an issue, unless the noise test over all pairs excuses it."""


class Role(StrEnum):
    """What one pair shows of a random-looking value."""

    UNKNOWN = auto()
    RESOURCE = auto()
    """It stands where the id of a stored thing would: in a path, or under a name such as `id`."""
    ISSUED = auto()
    """This very reply issued it."""
    BUILD = auto()
    ACTION = auto()
    ASSET = auto()
    CLASS = auto()


BUILD_ROLES = (Role.BUILD, Role.ACTION, Role.ASSET, Role.CLASS)
"""Each build may make its own names for these."""
TICK = "tick"
"""In place of a role: a relative time is one hour or day further."""
CACHE_FILL = "cache_fill"
"""In place of a role: a sandboxed read that only one side made may have filled a cache."""


class Opaque(NamedTuple):
    """The random-looking values of a difference in which nothing else changed."""

    role: Role
    swaps: list[Swap]
    request: int | None
    """Equal for the same request, or None if that cannot be told."""
    is_repeated: bool
    is_redrawn: bool
    """Both are what the masker noted of the masked values."""


class CheckedDifference(NamedTuple):
    """A difference with its outcome. A pair has one for each fingerprint and spot."""

    fingerprint: str
    difference: Difference
    outcome: ControlOutcome
    changes: list[Change]
    """Every change in the pair that this stands for."""
    rule: int | str = ""
    """The index of the accept rule, or the reason of the built-in rule, that covers the difference."""
    shaped: bool = False
    spot: Spot = Spot()
    is_repeat: bool = False
    """Whether the pair is already counted for this fingerprint, at another spot or under another accept rule."""
    values: Sequence[Values] = ()
    """The values of every change at the spot, if they may show that noise became a constant."""
    opaque: Opaque | None = None
    reader: str | None = None
    """As in `CallDifference`."""

    @property
    def role(self) -> str:
        """Returns why the whole window may show this to be noise without a control, or an empty text."""
        if self.opaque:
            return self.opaque.role
        if self.difference.comparator in CALL_COMPARATORS:
            return "" if self.reader is None else CACHE_FILL
        if self.outcome not in POTENTIAL_ISSUE or self.difference.kind != "changed":
            return ""
        differences = {id(difference): difference for difference, _ in self.changes}.values()
        is_tick = all(not one.digest and has_only_ticked(str(one.base), str(one.new)) for one in differences)
        return TICK if is_tick else ""


def changes_of(difference: Difference) -> list[Change]:
    return [(difference, piece) for piece in difference.pieces] or [(difference, None)]


def judged_part(change: Change) -> Difference | Piece:
    """Returns what holds the values, the shape and the noise of a change."""
    return change[1] or change[0]


def check_changes(
    fingerprint: str, ours: Sequence[Change], theirs: Sequence[Change], growth: tuple[int, int] = (0, 0)
) -> Iterator[CheckedDifference]:
    """Yields the outcome of each spot of one fingerprint.

    `ours` are the changes between BASE and this side, and `theirs` those between BASE and the third side.
    `growth` is the number of items that each of the two gained at this path, less those that it lost.
    NEW and CONTROL are treated alike, so without a regression each is the odd one out as often as the other.
    """
    their_groups = _by_shape_and_spot(theirs)
    for (shaped, spot), changes in _by_shape_and_spot(ours).items():
        # Other words at a spot, or in the whole value, also excuse a change that keeps the shape.
        groups = dict.fromkeys([(shaped, spot), (False, spot), (False, Spot(spot.label))])
        excusing = [one for group in groups for one in their_groups.get(group, ())]
        outcome, shown = _find_outcome(changes, excusing, growth)
        yield CheckedDifference(
            fingerprint, shown[0][0], outcome, shown, "", shaped, spot, values=values_of(changes, excusing)
        )


def check_guesses(
    fingerprint: str, ours: Sequence[Change], theirs: Sequence[Change] | None
) -> Iterator[CheckedDifference]:
    """Does the same for the changes that a built-in rule guesses to be noise. `theirs` is None without a control."""
    their_groups = _by_spot(theirs or ())
    for spot, changes in _by_spot(ours).items():
        excusing = changes if theirs is None else their_groups.get(spot, [])
        others = set(map(_position, excusing))
        alone = [one for one in changes if _position(one) not in others] if len(changes) > len(others) else []
        outcome = ControlOutcome.UNCHANGED_IN_CONTROL if alone else ControlOutcome.BUILT_IN_NOISE
        shown = alone or changes
        rule, values = judged_part(shown[0]).noise or "", values_of(changes, their_groups.get(spot, ()))
        yield CheckedDifference(fingerprint, shown[0][0], outcome, shown, rule, True, spot, values=values)


def values_of(ours: Iterable[Change], theirs: Iterable[Change] = ()) -> list[Values]:
    others = {_position(change): judged_part(change).new for change in theirs}
    values = []
    for change in ours:
        part, third = judged_part(change), others.get(_position(change))
        if part.noise == TIMING and _FINE_FRACTION.search(str(part.base)):
            continue  # Only a clock gives so many digits, even if a cached page repeats them.
        values.append(Values(part.base, part.new, None if third == part.new else third))
    return values


def _by_spot(changes: Iterable[Change]) -> dict[Spot, list[Change]]:
    groups = defaultdict(list)
    for difference, piece in changes:
        words = (difference.place.label, piece.before, piece.after) if piece else (difference.place.label,)
        groups[Spot(*map(_spot_hash, words))].append((difference, piece))
    return groups


def _by_shape_and_spot(changes: Sequence[Change]) -> dict[tuple[bool, Spot], list[Change]]:
    return {
        (shaped, spot): group
        for shaped in (False, True)
        for spot, group in _by_spot(one for one in changes if judged_part(one).shaped == shaped).items()
    }


def _spot_hash(words: str) -> int:
    return 1 + stable_hash(words) % _SPOT_HASHES if words else 0


def _find_outcome(
    ours: list[Change], theirs: list[Change], growth: tuple[int, int]
) -> tuple[ControlOutcome, list[Change]]:
    """Returns the outcome, and the changes that show it."""
    others = {_position(change): judged_part(change) for change in theirs}
    # The order of a set depends on the process, so one side may reorder more lists than the other in every pair.
    both_reorder = bool(theirs) and ours[0][0].kind == "reordered"
    if len(ours) > len(theirs) and not both_reorder:
        return ControlOutcome.ODD_ONE_OUT, [one for one in ours if _position(one) not in others] or ours
    in_both = [(one, judged_part(one), others[_position(one)]) for one in ours if _position(one) in others]
    if far_off := [change for change, one, other in in_both if _is_far_off(one.base, one.new, other.new)]:
        return ControlOutcome.FAR_OFF, far_off
    if _is_far_larger(ours, theirs, growth):
        return ControlOutcome.FAR_OFF, ours
    agree = in_both and all(one.new == other.new for _, one, other in in_both)
    return ControlOutcome.TWO_AGAINST_BASE if agree else ControlOutcome.THREE_VALUES, ours


def _position(change: Change) -> tuple[str, int]:
    difference, piece = change
    return "" if difference.comparator == "calls" else difference.location, piece.start if piece else 0


def _is_far_larger(ours: list[Change], theirs: list[Change], growth: tuple[int, int]) -> bool:
    """Compares the sizes of two changes of a list. A list that is drawn again loses items, but gains as many."""
    match ours[0][0].kind:
        case "reordered":
            own, other = (max(difference.size for difference, _ in changes) for changes in (ours, theirs))
        case "added":
            own, other = growth
        case "removed":
            own, other = -growth[0], -growth[1]
        case _:
            return False
    return own > _FAR_OFF_TIMES_GAP * abs(other)


def _is_far_off(base: Any, ours: Any, theirs: Any) -> bool:
    if not (with_ours := _read_numbers(base, ours)) or not (with_theirs := _read_numbers(base, theirs)):
        return False
    number, (one, other) = with_ours[1], with_theirs
    distance = min(abs(number - one), abs(number - other))
    return distance > max(_FAR_OFF_TIMES_GAP * abs(one - other), _FAR_OFF_SHARE_OF_VALUE * abs(one))


def _read_numbers(base: Any, other: Any) -> tuple[float, float] | None:
    """Reads two numbers as a program writes them, or else as people do: `1,500`."""
    if isinstance(base, bool):
        return None
    try:
        numbers = float(base), float(other)
    except (TypeError, OverflowError):
        return None
    except ValueError:
        written = read_pair(str(base), str(other))
        return (float(written[0]), float(written[1])) if written else None
    return numbers if all(map(math.isfinite, numbers)) else None
