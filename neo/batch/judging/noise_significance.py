"""The statistical test that separates a regression from noise, by comparing N+1 with the control over all pairs.

Without a regression, NEW is the odd one out as often as CONTROL is. A one-sided sign test looks for an excess on NEW.
Its significance level is divided by the number of tests (the Bonferroni correction). An excess that is not significant
is undecided if it is a large share of the pairs, because then the pairs are too few, and otherwise it is noise.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from neo.batch.pairing.control_outcome import POTENTIAL_ISSUE, WHOLE, ControlOutcome, Spot
from neo.batch.summary.difference_stats import DifferenceKey
from neo.batch.summary.route_table import RouteTable
from neo.batch.summary.tables import Summary
from neo.comparators import COINCIDING_NOISE
from neo.delta import Status

_SIGNIFICANCE = 0.005
_SUSPICION = 0.05
_MOST_PAIRS = 0.75
_MIN_PAIRS_ON_NOISE_FREE_ROUTE = 3
_MIN_PAIRS_AGAINST_COINCIDENCE = 4
_MIN_CONTROL_SHARE_FOR_A_GUESS = 0.2
_ENOUGH_CONTROL_PAIRS = 5
_MAX_FIXED_SPOTS = 3

_Subject = tuple[str, bool, ControlOutcome]
"""A fingerprint, whether the shape was kept, and an outcome."""
_PairsByRoute = dict[str, list[int]]
"""The pairs of NEW and of CONTROL on each reported route."""


class _Count(NamedTuple):
    key: DifferenceKey
    side: int
    """0 for NEW, and 1 for CONTROL."""
    pairs: int


class _Result(NamedTuple):
    status: Status
    pairs_to_settle: int = 0


_ISSUE, _NOISE = _Result("issue"), _Result("noise")


class NoiseTest:
    """Gives each counted difference its status."""

    def __init__(self, summary: Summary, routes: RouteTable) -> None:
        self._routes = routes
        self._counts: defaultdict[_Subject, list[_Count]] = defaultdict(list)
        self._control_spots: defaultdict[tuple[str, bool], set[Spot]] = defaultdict(set)
        self._control_pairs: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._confirmed_guesses: Counter[tuple[str, Spot]] = Counter()
        self._overruled_guesses: Counter[tuple[str, Spot]] = Counter()
        self._pairs_without_control: Counter[tuple[str, str]] = Counter()
        self._pool_pairs: Counter[str] = Counter()
        for (pool, _), counts in routes.counts.items():
            self._pool_pairs[pool] += counts.pairs
        for key, stats in summary.differences.items():
            self._add_new(key, stats.pairs)
        for key, pairs in summary.control_differences.items():
            self._add_control(key, pairs)
        noisy = {key.fingerprint for key in summary.differences if not key.rule} & self._control_pairs.keys()
        self._threshold = _SIGNIFICANCE / max(1, len(noisy))
        self._results: dict[_Subject, dict[tuple[Spot | None, str], _Result]] = {}

    def status_of(self, key: DifferenceKey) -> Status:
        return "accepted" if key.outcome is ControlOutcome.ACCEPTED else self._result(key).status

    def pairs_to_settle(self, key: DifferenceKey) -> int:
        """Returns how many pairs would make an undecided difference an issue, if it stays as frequent as it is."""
        return self._result(key).pairs_to_settle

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

    def lacks_control(self, key: DifferenceKey) -> bool:
        """Returns True if the control says too little about this route to excuse the pairs that have no control."""
        route = self._route_of(key)
        shown = self._control_pairs.get(key.fingerprint, Counter())[route]
        too_many = self._pairs_without_control[key.fingerprint, route] >= 2 * shown + _MIN_PAIRS_ON_NOISE_FREE_ROUTE
        return key.outcome is ControlOutcome.NO_CONTROL and shown < _ENOUGH_CONTROL_PAIRS and too_many

    def count_pairs(self, key: DifferenceKey, outcome: ControlOutcome, routes: Collection[str]) -> tuple[int, int]:
        """Counts the pairs of these routes in which NEW has this outcome at the key's spot, and those of CONTROL."""
        counts = self._counts.get((key.fingerprint, key.shaped, outcome), ())
        by_route = self._by_route(one for one in counts if one.key.spot == key.spot)
        return _totals(pairs for route, pairs in by_route.items() if route in routes)

    def _add_new(self, key: DifferenceKey, pairs: int) -> None:
        self._counts[key.fingerprint, key.shaped, key.outcome].append(_Count(key, 0, pairs))
        if key.outcome is ControlOutcome.UNCHANGED_IN_CONTROL:
            self._overruled_guesses[key.fingerprint, key.spot] += pairs
        elif key.outcome is ControlOutcome.NO_CONTROL and not key.is_repeat:
            self._pairs_without_control[key.fingerprint, self._route_of(key)] += pairs

    def _add_control(self, key: DifferenceKey, pairs: int) -> None:
        self._counts[key.fingerprint, key.shaped, key.outcome].append(_Count(key, 1, pairs))
        if key.rule:
            self._confirmed_guesses[key.fingerprint, key.spot] += pairs
            return
        self._control_pairs[key.fingerprint][self._route_of(key)] += 0 if key.is_repeat else pairs
        # A control that changes a value's shape also excuses a change that keeps the shape, but not the reverse.
        for shaped in (key.shaped, True):
            self._control_spots[key.fingerprint, shaped].add(key.spot)

    def _result(self, key: DifferenceKey) -> _Result:
        if key.outcome not in POTENTIAL_ISSUE:
            return _NOISE
        if result := self._result_without_test(key):
            return result
        subject = (key.fingerprint, key.shaped, tested_outcome(key))
        if subject not in self._results:
            self._results[subject] = self._test_spots(key.pool, subject)
        results = [self._results[subject].get((spot, self._route_of(key)), _NOISE) for spot in (key.spot, None)]
        if self.lacks_control(key):
            results.append(_Result("undecided", _pairs_to_settle(1, 0, 1, self._threshold)))
        return _ISSUE if _ISSUE in results else max(results, key=lambda result: result.pairs_to_settle)

    def _result_without_test(self, key: DifferenceKey) -> _Result | None:
        if not key.rule:
            return None if self.control_shows(key) else _ISSUE
        # A guess stands if the control often differs too. N+1's host may well be slower every time.
        confirmed, overruled = (
            counts[key.fingerprint, key.spot] for counts in (self._confirmed_guesses, self._overruled_guesses)
        )
        if confirmed > _MIN_CONTROL_SHARE_FOR_A_GUESS * overruled:
            return _NOISE
        if confirmed:
            return None
        if key.rule not in COINCIDING_NOISE or overruled >= _MIN_PAIRS_AGAINST_COINCIDENCE:
            return _ISSUE
        return _ISSUE if overruled >= self._pool_pairs[key.pool] else _NOISE

    def _route_of(self, key: DifferenceKey) -> str:
        return self._routes.reported_name(key.pool, key.route)

    def _pairs_on(self, pool: str, routes: Iterable[str]) -> int:
        return sum(counts.pairs for route in set(routes) if (counts := self._routes.counts.get((pool, route))))

    def _by_route(self, counts: Iterable[_Count]) -> _PairsByRoute:
        by_route: _PairsByRoute = {}
        for key, side, pairs in counts:
            by_route.setdefault(self._route_of(key), [0, 0])[side] += pairs
        return by_route

    def _test_spots(self, pool: str, subject: _Subject) -> dict[tuple[Spot | None, str], _Result]:
        """Tests each spot alone, and then the others together, under the spot None."""
        by_spot = defaultdict(list)
        for one in self._counts.get(subject, ()):
            if self._result_without_test(one.key) is None:
                by_spot[one.key.spot].append(one)
        found: dict[tuple[Spot | None, str], _Result] = {}
        rest = []
        for spot, counts in by_spot.items():
            results = self._test_routes(pool, subject[0], self._by_route(counts), len(by_spot))
            found |= {(spot, route): result for route, result in results.items()}
            rest += [one for one in counts if not one.key.is_repeat and self._route_of(one.key) not in results]
        if len(by_spot) > 1:
            results = self._test_routes(pool, subject[0], self._by_route(rest), 1)
            found |= {(None, route): result for route, result in results.items()}
        return found

    def _test_routes(self, pool: str, fingerprint: str, by_route: _PairsByRoute, spots: int) -> dict[str, _Result]:
        """Returns the routes on which the difference is not noise."""
        # Each route is also tested alone, so that noise on a busy route cannot hide a bug on a rare one.
        results = {}
        for route, (new, control) in by_route.items():
            tests = spots * len(by_route)
            result = self._test(pool, [route], new, control, tests)
            if result != _ISSUE and new >= _MIN_PAIRS_ON_NOISE_FREE_ROUTE:
                result = self._test_against_other_routes(pool, fingerprint, route, by_route, tests) or result
            if result != _NOISE:
                results[route] = result
        rest = [route for route in by_route if results.get(route) != _ISSUE]
        together = self._test(pool, rest, *_totals(by_route[route] for route in rest), spots)
        return results if together == _NOISE else results | dict.fromkeys(rest, together)

    def _test(self, pool: str, routes: list[str], new: int, control: int, tests: int) -> _Result:
        """`tests` is the number of tests like this one that the fingerprint has."""
        chance, threshold = sign_test(new, control), self._threshold / tests
        if chance < threshold:
            return _ISSUE
        # The smaller the excess, the surer it must be. Otherwise ordinary noise would often be undecided.
        pairs, excess = self._pairs_on(pool, routes), new - control
        share_of_pool = excess / max(self._pool_pairs[pool], new, 1)
        if (excess >= _MOST_PAIRS * pairs and chance * tests < _SUSPICION) or chance * tests < share_of_pool**3:
            return _Result("undecided", _pairs_to_settle(new, control, pairs, threshold))
        return _NOISE

    def _test_against_other_routes(
        self, pool: str, fingerprint: str, route: str, by_route: _PairsByRoute, tests: int
    ) -> _Result | None:
        """Tests whether NEW differs on this route more than the control's noise on all routes explains.

        The sign test needs eight pairs or more, so by itself it would excuse a rare route that fails every time.
        """
        noisy = self._control_pairs.get(fingerprint, Counter())
        if not noisy:
            return None
        (new, control), noisy_pairs = by_route[route], _totals(by_route.values())[1]
        rate = (noisy_pairs + 1) / (max(noisy_pairs, self._pairs_on(pool, noisy)) + 2)
        pairs, threshold = max(new, self._pairs_on(pool, [route])), self._threshold / tests
        if _binomial_tail(new, pairs, rate) >= threshold:
            return None
        if route not in noisy:
            return _ISSUE
        is_plain = new - control >= _MOST_PAIRS * pairs and sign_test(new, control) < _SUSPICION
        return _Result("undecided", _pairs_to_settle(new, control, pairs, threshold)) if is_plain else None


def tested_outcome(key: DifferenceKey) -> ControlOutcome:
    """A pair without a control gets the status of the pairs in which NEW is the odd one out."""
    return ControlOutcome.ODD_ONE_OUT if key.outcome is ControlOutcome.NO_CONTROL else key.outcome


def _totals(by_route: Iterable[list[int]]) -> tuple[int, int]:
    counts = list(by_route)
    return sum(new for new, _ in counts), sum(control for _, control in counts)


def _pairs_to_settle(new: int, control: int, pairs: int, threshold: float) -> int:
    """Returns the number of pairs at which the same rates would be significant. `new` must exceed `control`."""
    more = new + 1
    while sign_test(more, math.ceil(more * control / new)) >= threshold:
        more += 1 + more // 100
    return math.ceil(max(pairs, new) * more / new)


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
