"""The statistical test that separates a regression from noise, by comparing N+1 with the control over all pairs.

Without a regression, NEW is the odd one out as often as CONTROL is. A one-sided sign test looks for an excess on NEW.
Its significance level is divided by the number of tests (the Bonferroni correction).
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable

from neo.batch.pairing.control_outcome import BUILT_IN_NOISE_OUTCOMES, POTENTIAL_ISSUE, WHOLE, ControlOutcome, Spot
from neo.batch.summary.difference_stats import DifferenceKey
from neo.batch.summary.route_table import RouteTable
from neo.batch.summary.tables import Summary

_SIGNIFICANCE = 0.01
_MIN_PAIRS_ON_NOISE_FREE_ROUTE = 3
_DECIDED_BY_RULE = BUILT_IN_NOISE_OUTCOMES | {ControlOutcome.ACCEPTED}

_MAX_FIXED_SPOTS = 3

_Subject = tuple[str, bool, ControlOutcome]
"""A fingerprint, whether the shape was kept, and an outcome."""
_PairsByRoute = dict[str, list[int]]
"""The pairs of NEW and of CONTROL on each reported route."""


class NoiseTest:
    """Decides, for each fingerprint, in which of its pairs it is an issue."""

    def __init__(self, summary: Summary, routes: RouteTable) -> None:
        self._routes = routes
        self._counts: defaultdict[_Subject, list[tuple[DifferenceKey, int, int]]] = defaultdict(list)
        self._control_spots: defaultdict[tuple[str, bool], set[Spot]] = defaultdict(set)
        self._noisy_routes: defaultdict[str, set[str]] = defaultdict(set)
        for key, stats in summary.differences.items():
            if key.outcome not in _DECIDED_BY_RULE:
                self._counts[key.fingerprint, key.shaped, key.outcome].append((key, 0, stats.pairs))
        noisy = {fingerprint for fingerprint, _, _ in self._counts}
        for key, pairs in summary.control_differences.items():
            self._counts[key.fingerprint, key.shaped, key.outcome].append((key, 1, pairs))
            self._noisy_routes[key.fingerprint].add(self._route_of(key))
            # A control that changes a value's shape also excuses a change that keeps the shape, but not the reverse.
            for shaped in (key.shaped, True):
                self._control_spots[key.fingerprint, shaped].add(key.spot)
        self._threshold = _SIGNIFICANCE / max(1, len(noisy & self._noisy_routes.keys()))
        self._significant: dict[_Subject, set[tuple[Spot | None, str]]] = {}

    def is_issue(self, key: DifferenceKey) -> bool:
        if key.outcome not in POTENTIAL_ISSUE:
            return False
        if not self.control_shows(key):
            return True
        outcome = ControlOutcome.FAR_OFF if key.outcome is ControlOutcome.FAR_OFF else ControlOutcome.ODD_ONE_OUT
        subject = (key.fingerprint, key.shaped, outcome)
        if subject not in self._significant:
            self._significant[subject] = self._test_spots(key.pool, subject)
        return any((spot, self._route_of(key)) in self._significant[subject] for spot in (key.spot, None))

    def control_shows(self, key: DifferenceKey) -> bool:
        """Returns True if the control ever differs from N in this way, at this spot or at one like it.

        The words around a piece may be data, such as a product's name. The control then differs at many spots, or at
        one that has the same word on the other side.
        """
        spots = self._control_spots.get((key.fingerprint, key.shaped), set())
        return (
            key.spot in spots
            or len(spots) > _MAX_FIXED_SPOTS
            or WHOLE in self._control_spots.get((key.fingerprint, False), ())
            or any(0 != own == other for spot in spots for own, other in zip(key.spot, spot, strict=True))
        )

    def count_pairs(self, key: DifferenceKey, outcome: ControlOutcome, routes: Collection[str]) -> tuple[int, int]:
        """Counts the pairs of these routes in which NEW has this outcome at the key's spot, and those of CONTROL."""
        counts = self._counts.get((key.fingerprint, key.shaped, outcome), ())
        by_route = self._by_route(one for one in counts if one[0].spot == key.spot)
        new, control = (sum(pairs[side] for route, pairs in by_route.items() if route in routes) for side in (0, 1))
        return new, control

    def _route_of(self, key: DifferenceKey) -> str:
        return self._routes.reported_name(key.pool, key.route)

    def _by_route(self, counts: Iterable[tuple[DifferenceKey, int, int]]) -> _PairsByRoute:
        by_route: _PairsByRoute = {}
        for key, side, pairs in counts:
            by_route.setdefault(self._route_of(key), [0, 0])[side] += pairs
        return by_route

    def _test_spots(self, pool: str, subject: _Subject) -> set[tuple[Spot | None, str]]:
        """Tests each spot alone, and then the others together, under the spot None."""
        by_spot = defaultdict(list)
        for one in self._counts.get(subject, ()):
            if self.control_shows(one[0]):
                by_spot[one[0].spot].append(one)
        found: set[tuple[Spot | None, str]] = set()
        rest = []
        for spot, counts in by_spot.items():
            routes = self._significant_routes(pool, subject[0], self._by_route(counts), self._threshold / len(by_spot))
            found.update((spot, route) for route in routes)
            rest += [one for one in counts if not one[0].is_repeat and self._route_of(one[0]) not in routes]
        if len(by_spot) > 1:
            routes = self._significant_routes(pool, subject[0], self._by_route(rest), self._threshold)
            found.update((None, route) for route in routes)
        return found

    def _significant_routes(self, pool: str, fingerprint: str, by_route: _PairsByRoute, threshold: float) -> set[str]:
        # Each route is also tested alone, so that noise on a busy route cannot hide a bug on a rare one.
        alone = {route for route, pairs in by_route.items() if sign_test(*pairs) < threshold / len(by_route)}
        alone |= self._significant_noise_free_routes(pool, fingerprint, by_route, threshold)
        rest = [pairs for route, pairs in by_route.items() if route not in alone]
        together = sign_test(sum(new for new, _ in rest), sum(control for _, control in rest)) < threshold
        return set(by_route) if together else alone

    def _significant_noise_free_routes(
        self, pool: str, fingerprint: str, by_route: _PairsByRoute, threshold: float
    ) -> set[str]:
        """Returns the routes where the control never differs, and NEW differs more than the noise elsewhere explains.

        The sign test needs eight pairs or more, so by itself it would excuse a rare route that fails every time.
        """

        def all_pairs(route: str) -> int:
            counts = self._routes.counts.get((pool, route))
            return counts.pairs if counts else 0

        noisy = self._noisy_routes[fingerprint]
        noisy_pairs = sum(control for _, control in by_route.values())
        rate = (noisy_pairs + 1) / (max(noisy_pairs, sum(map(all_pairs, noisy))) + 2)
        return {
            route
            for route, (new, _) in by_route.items()
            if route not in noisy
            and new >= _MIN_PAIRS_ON_NOISE_FREE_ROUTE
            and _binomial_tail(new, max(new, all_pairs(route)), rate) < threshold / len(by_route)
        }


def sign_test(new: int, control: int) -> float:
    """Returns the probability that a fair coin gives NEW this many pairs or more, or 1 if NEW has at most half."""
    return _binomial_tail(new, new + control, 0.5)


def _binomial_tail(hits: int, total: int, rate: float) -> float:
    """Returns the probability of this many hits or more, or 1 if there are no more hits than expected."""
    if hits <= total * rate:
        return 1.0
    misses = total - hits
    ways = math.lgamma(total + 1) - math.lgamma(hits + 1) - math.lgamma(misses + 1)
    term = math.exp(ways + hits * math.log(rate) + misses * math.log1p(-rate))
    probability = 0.0
    for heads in range(hits, total + 1):
        probability += term
        term *= (total - heads) / (heads + 1) * rate / (1 - rate)
        if term <= probability * 1e-12:
            break
    return probability
