"""What a second copy of build N says about a difference: in one pair, and then over all of them."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from neo.difference import Difference

SIGNIFICANCE = 0.01
_FEWEST_ON_A_QUIET_ROUTE = 3
_FAR_TIMES_THE_GAP = 10
_FAR_SHARE_OF_VALUE = 0.1


class Standing(StrEnum):
    """Of one fingerprint in one pair."""

    ACCEPTED = "accepted"
    KNOWN_NOISE = "known noise"
    LONE = "lone"
    """The pair has no control."""
    ODD = "odd"
    """The other two sides agree."""
    FAR = "far"
    """All three numbers differ, and this one is far from the other two."""
    SHARED = "shared"
    """BASE is the odd one out."""
    SCATTERED = "scattered"
    """All three differ."""
    STEADY = "steady"
    """A built-in rule takes the value for a fresh one, yet the control repeats N's."""


SUSPECT = frozenset((Standing.LONE, Standing.ODD, Standing.FAR))
"""These may turn out to be issues."""
BUILT_IN = frozenset((Standing.KNOWN_NOISE, Standing.STEADY))
"""These are noise by a built-in rule."""


class Observation(NamedTuple):
    fingerprint: str
    difference: Difference
    standing: Standing
    detail: int | str = ""
    """The accept rule's position, or the built-in rule's reason."""


def standing_against(ours: Sequence[Difference], theirs: Sequence[Difference]) -> tuple[Difference, Standing]:
    """Given one fingerprint's differences from BASE on this side and on the other: the telling one, and its standing.

    NEW and CONTROL are treated alike, so without a regression each is odd as often as the other.
    """
    if reshaped := [difference for difference in ours if not difference.shaped]:
        ours, theirs = reshaped, [difference for difference in theirs if not difference.shaped]
    others = {_place(difference): difference for difference in theirs}
    if len(ours) > len(theirs):
        return next((one for one in ours if _place(one) not in others), ours[0]), Standing.ODD
    beside = [(one, others[_place(one)]) for one in ours if _place(one) in others]
    for one, other in beside:
        if _is_far(one.new, one.base, other.new):
            return one, Standing.FAR
    alike = beside and all(one.new == other.new for one, other in beside)
    return ours[0], Standing.SHARED if alike else Standing.SCATTERED


Votes = Counter[tuple[bool, Standing, str]]
"""Pairs, by whether the value kept its shape, standing and route."""


class Jury:
    """Decides, for each fingerprint, in which of its pairs it is an issue."""

    def __init__(self, new: dict[str, Votes], control: dict[str, Votes], pairs: dict[str, Mapping[str, int]]) -> None:
        """`pairs` has for each fingerprint the pairs of its pool, by route."""
        self._pairs = pairs
        self._new = new
        self._control = control
        self._threshold = SIGNIFICANCE / max(1, len(new.keys() & control.keys()))
        self._reshaped_by_control = {key for key, votes in control.items() if not all(shaped for shaped, _, _ in votes)}
        self._guilty: dict[tuple[str, bool, Standing], frozenset[str]] = {}

    def is_issue(self, fingerprint: str, shaped: bool, standing: Standing, route: str) -> bool:
        if standing not in SUSPECT:
            return False
        if not self.control_shows(fingerprint, shaped):
            return True
        key = (fingerprint, shaped, Standing.FAR if standing is Standing.FAR else Standing.ODD)
        if key not in self._guilty:
            self._guilty[key] = self._guilty_routes(*key)
        return route in self._guilty[key]

    def control_shows(self, fingerprint: str, shaped: bool) -> bool:
        """A control that changes a value's shape excuses a lesser change too, but not the other way round."""
        return fingerprint in (self._control if shaped else self._reshaped_by_control)

    def tally(self, fingerprint: str, shaped: bool, standing: Standing, routes: Iterable[str]) -> tuple[int, int]:
        """The pairs of these routes with this standing on NEW, and on CONTROL."""
        keys = [(shaped, standing, route) for route in routes]
        new, control = (votes.get(fingerprint, Counter()) for votes in (self._new, self._control))
        return sum(new[key] for key in keys), sum(control[key] for key in keys)

    def _guilty_routes(self, fingerprint: str, shaped: bool, standing: Standing) -> frozenset[str]:
        by_route: defaultdict[str, list[int]] = defaultdict(lambda: [0, 0])
        for side, votes in enumerate((self._new, self._control)):
            for (its_shape, its_standing, route), count in votes.get(fingerprint, Counter()).items():
                if (its_shape, its_standing) == (shaped, standing):
                    by_route[route][side] += count
        # Each route is tested alone too, so that noise on a busy route cannot drown a bug on a quiet one.
        alone = {
            route
            for route, (new, control) in by_route.items()
            if sign_test(new, control) < self._threshold / len(by_route)
        }
        alone |= self._apart_from_the_noise(fingerprint, by_route)
        rest = [votes for route, votes in by_route.items() if route not in alone]
        together = sign_test(sum(new for new, _ in rest), sum(control for _, control in rest)) < self._threshold
        return frozenset(by_route if together else alone)

    def _apart_from_the_noise(self, fingerprint: str, by_route: Mapping[str, list[int]]) -> set[str]:
        """The routes on which the control is steady, and NEW is odd far more often than the noise elsewhere explains.

        The sign test needs eight votes or more, so alone it would excuse a rare route that fails every time.
        """
        pairs = self._pairs[fingerprint]
        noisy = {route for _, _, route in self._control[fingerprint]}
        odd = sum(control for _, control in by_route.values())
        rate = (odd + 1) / (max(odd, sum(pairs.get(route, 0) for route in noisy)) + 2)
        return {
            route
            for route, (new, _) in by_route.items()
            if route not in noisy
            and new >= _FEWEST_ON_A_QUIET_ROUTE
            and _binomial_tail(new, max(new, pairs.get(route, 0)), rate) < self._threshold / len(by_route)
        }


def sign_test(new: int, control: int) -> float:
    """The chance that a fair coin gives NEW this many of the votes or more; 1 if it has no more than half."""
    return _binomial_tail(new, new + control, 0.5)


def _binomial_tail(hits: int, total: int, rate: float) -> float:
    """The chance of this many hits or more; 1 if they are no more than expected."""
    if hits <= total * rate:
        return 1.0
    misses = total - hits
    ways = math.lgamma(total + 1) - math.lgamma(hits + 1) - math.lgamma(misses + 1)
    term = math.exp(ways + hits * math.log(rate) + misses * math.log1p(-rate))
    chance = 0.0
    for heads in range(hits, total + 1):
        chance += term
        term *= (total - heads) / (heads + 1) * rate / (1 - rate)
        if term <= chance * 1e-12:
            break
    return chance


def _place(difference: Difference) -> str:
    return "" if difference.comparator == "calls" else difference.location


def _is_far(value: Any, *others: Any) -> bool:
    numbers = list(_numbers((value, *others)))
    if len(numbers) < 3:
        return False
    number, one, other = numbers
    distance = min(abs(number - one), abs(number - other))
    return distance > max(_FAR_TIMES_THE_GAP * abs(one - other), _FAR_SHARE_OF_VALUE * abs(one))


def _numbers(values: Iterable[Any]) -> Iterable[float]:
    for value in values:
        try:
            number = float(value)
        except (TypeError, ValueError, OverflowError):
            return
        if math.isfinite(number) and not isinstance(value, bool):
            yield number
