"""The statistical test that separates a regression from noise, by comparing N+1 with the control over all pairs.

Without a regression, NEW is the odd one out as often as CONTROL is. A one-sided sign test looks for an excess on NEW.
Its significance level is divided by the number of tests (the Bonferroni correction).
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from neo.batch.pairing.control_outcome import BUILT_IN_NOISE_OUTCOMES, POTENTIAL_ISSUE, ControlOutcome
from neo.batch.summary.difference_stats import DifferenceKey
from neo.batch.summary.route_table import RouteTable
from neo.batch.summary.tables import Summary

_SIGNIFICANCE = 0.01
_MIN_PAIRS_ON_NOISE_FREE_ROUTE = 3
_DECIDED_BY_RULE = BUILT_IN_NOISE_OUTCOMES | {ControlOutcome.ACCEPTED}

_PairCounts = Counter[tuple[bool, ControlOutcome, str]]
"""The pairs of one fingerprint, counted by `shaped`, outcome and reported route."""


class NoiseTest:
    """Decides, for each fingerprint, in which of its pairs it is an issue."""

    def __init__(self, summary: Summary, routes: RouteTable) -> None:
        self._routes = routes
        self._new = self._count_by_fingerprint((key, stats.pairs) for key, stats in summary.differences.items())
        self._control = self._count_by_fingerprint(summary.control_differences.items())
        self._threshold = _SIGNIFICANCE / max(1, len(self._new.keys() & self._control.keys()))
        self._reshaped_by_control = {
            fingerprint for fingerprint, counts in self._control.items() if not all(shaped for shaped, _, _ in counts)
        }
        self._significant: dict[tuple[str, bool, ControlOutcome], frozenset[str]] = {}

    def is_issue(self, key: DifferenceKey) -> bool:
        if key.outcome not in POTENTIAL_ISSUE:
            return False
        if not self.control_shows(key):
            return True
        outcome = ControlOutcome.FAR_OFF if key.outcome is ControlOutcome.FAR_OFF else ControlOutcome.ODD_ONE_OUT
        test = (key.fingerprint, key.shaped, outcome)
        if test not in self._significant:
            self._significant[test] = self._significant_routes(key.pool, *test)
        return self._routes.reported_name(key.pool, key.route) in self._significant[test]

    def control_shows(self, key: DifferenceKey) -> bool:
        """Returns True if the control ever differs from N in this way.

        A control that changes a value's shape also excuses a change that keeps the shape, but not the reverse.
        """
        return key.fingerprint in (self._control if key.shaped else self._reshaped_by_control)

    def count_pairs(
        self, fingerprint: str, shaped: bool, outcome: ControlOutcome, routes: Iterable[str]
    ) -> tuple[int, int]:
        """Counts the pairs of these routes in which NEW has this outcome, and those in which CONTROL has it."""
        keys = [(shaped, outcome, route) for route in routes]
        new, control = (counts.get(fingerprint, Counter()) for counts in (self._new, self._control))
        return sum(new[key] for key in keys), sum(control[key] for key in keys)

    def _count_by_fingerprint(self, pairs_by_key: Iterable[tuple[DifferenceKey, int]]) -> dict[str, _PairCounts]:
        counts: defaultdict[str, _PairCounts] = defaultdict(Counter)
        for key, pairs in pairs_by_key:
            if key.outcome not in _DECIDED_BY_RULE:
                counts[key.fingerprint][key.shaped, key.outcome, self._routes.reported_name(key.pool, key.route)] += (
                    pairs
                )
        return dict(counts)

    def _significant_routes(self, pool: str, fingerprint: str, shaped: bool, outcome: ControlOutcome) -> frozenset[str]:
        by_route: defaultdict[str, list[int]] = defaultdict(lambda: [0, 0])
        for side, counts in enumerate((self._new, self._control)):
            for (its_shaped, its_outcome, route), pairs in counts.get(fingerprint, Counter()).items():
                if (its_shaped, its_outcome) == (shaped, outcome):
                    by_route[route][side] += pairs
        # Each route is also tested alone, so that noise on a busy route cannot hide a bug on a rare one.
        alone = {
            route
            for route, (new, control) in by_route.items()
            if sign_test(new, control) < self._threshold / len(by_route)
        }
        alone |= self._significant_noise_free_routes(pool, fingerprint, by_route)
        rest = [pairs for route, pairs in by_route.items() if route not in alone]
        together = sign_test(sum(new for new, _ in rest), sum(control for _, control in rest)) < self._threshold
        return frozenset(by_route if together else alone)

    def _significant_noise_free_routes(
        self, pool: str, fingerprint: str, by_route: Mapping[str, list[int]]
    ) -> set[str]:
        """Returns the routes where the control never differs, and NEW differs more than the noise elsewhere explains.

        The sign test needs eight pairs or more, so by itself it would excuse a rare route that fails every time.
        """

        def all_pairs(route: str) -> int:
            counts = self._routes.counts.get((pool, route))
            return counts.pairs if counts else 0

        noisy = {route for _, _, route in self._control[fingerprint]}
        noisy_pairs = sum(control for _, control in by_route.values())
        rate = (noisy_pairs + 1) / (max(noisy_pairs, sum(map(all_pairs, noisy))) + 2)
        return {
            route
            for route, (new, _) in by_route.items()
            if route not in noisy
            and new >= _MIN_PAIRS_ON_NOISE_FREE_ROUTE
            and _binomial_tail(new, max(new, all_pairs(route)), rate) < self._threshold / len(by_route)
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
