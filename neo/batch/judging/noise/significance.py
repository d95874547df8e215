"""The statistical test that separates a regression from noise, by comparing N+1 with the control over all pairs.

Without a regression, NEW is the odd one out as often as CONTROL is. A one-sided sign test looks for an excess on NEW.
Its significance level is divided by the number of tests (the Bonferroni correction). An excess that is not significant
is undecided if it is a large share of the pairs, because then the pairs are too few, and otherwise it is noise.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from neo.batch.judging.noise.build_identity import find_identities
from neo.batch.judging.noise.cache_fills import find_cache_fills
from neo.batch.judging.noise.constant_values import Constant, find_constants
from neo.batch.judging.noise.fresh_values import Freshness, find_fresh_values
from neo.batch.judging.noise.probability import (
    MIN_PAIRS_AGAINST_COINCIDENCE,
    MOST_PAIRS,
    SUSPICION,
    binomial_tail,
    fisher_test,
    pairs_to_settle,
    sign_test,
)
from neo.batch.judging.noise.rare_noise import find_rare_reversals, find_rare_ticks
from neo.batch.judging.noise.redrawn_lists import find_redrawn
from neo.batch.pairing.control_outcome import POTENTIAL_ISSUE, ControlOutcome, Spot
from neo.batch.summary.difference_stats import DifferenceKey
from neo.batch.summary.route_table import RouteTable
from neo.batch.summary.tables import Summary
from neo.comparators import COINCIDING_NOISE
from neo.delta import Status

_SIGNIFICANCE = 0.005
_MIN_PAIRS_ON_NOISE_FREE_ROUTE = 3
_MIN_CONTROL_SHARE_FOR_A_GUESS = 0.2
_ENOUGH_CONTROL_PAIRS = 5
_MAX_FIXED_SPOTS = 3

_Subject = tuple[str, bool, ControlOutcome]
"""A fingerprint, whether the shape was kept, and an outcome."""
_PairsByRoute = dict[str, list[int]]
"""The pairs of NEW and of CONTROL on each reported route."""
_OutcomesByRoute = defaultdict[str, Counter[tuple[int, ControlOutcome]]]
"""The pairs of each side and outcome on each reported route. NEW is side 0, and CONTROL is side 1."""
_ALONE = (ControlOutcome.ODD_ONE_OUT, ControlOutcome.FAR_OFF)
_COMPARED = (*_ALONE, ControlOutcome.TWO_AGAINST_BASE, ControlOutcome.THREE_VALUES)


class _Count(NamedTuple):
    key: DifferenceKey
    side: int
    """0 for NEW, and 1 for CONTROL."""
    pairs: int


class _Result(NamedTuple):
    status: Status
    pairs_to_settle: int = 0


class Rates(NamedTuple):
    """How often NEW differs from BASE in the pairs without a control, and how often CONTROL does in the others."""

    new: int
    without_control: int
    control: int
    with_control: int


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
        self._outcomes: defaultdict[tuple[str, bool, Spot], _OutcomesByRoute] = defaultdict(
            lambda: defaultdict(Counter)
        )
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
        self._redrawn = find_redrawn(summary, self._control_pairs.keys())
        self._constants = find_constants(summary, routes, self._threshold)
        self._reversals = find_rare_reversals(summary, self._control_pairs)
        self._ticks = find_rare_ticks(summary, routes)
        self._cache_fills = find_cache_fills(summary, routes)
        self._fresh = find_fresh_values(summary, routes)
        self.identities = find_identities(summary)
        self._has_visits = any(name == "in_visit" for _, name in summary.entries)

    def is_drift(self, key: DifferenceKey) -> bool:
        """In visits, N+1 and the control have their own data, which lacks the writes that were not mirrored."""
        return self._has_visits and key.outcome is ControlOutcome.TWO_AGAINST_BASE

    def status_of(self, key: DifferenceKey) -> Status:
        return "accepted" if key.outcome is ControlOutcome.ACCEPTED else self._result(key).status

    def pairs_to_settle(self, key: DifferenceKey) -> int:
        """Returns how many pairs would make an undecided difference an issue, if it stays as frequent as it is."""
        return self._result(key).pairs_to_settle

    def control_shows(self, key: DifferenceKey) -> bool:
        """Returns True if the control ever differs from N in this way, at this spot or at one like it.

        A label or the words around a piece may be data, such as a product's name. The control then differs at many
        spots, or at one that has the same label and the same word on the other side.
        """
        spots, own = self._control_spots.get((key.fingerprint, key.shaped), set()), key.spot
        return (
            own in spots
            or key.fingerprint in self._redrawn.draws
            or len(spots) > _MAX_FIXED_SPOTS
            or Spot(own.label) in self._control_spots.get((key.fingerprint, False), ())
            or any(
                spot.label == own.label and (0 != own.before == spot.before or 0 != own.after == spot.after)
                for spot in spots
            )
        )

    def is_rare_reversal(self, key: DifferenceKey) -> bool:
        """Returns True if N+1 does in a pair or two the reverse of what the control does elsewhere at this place."""
        return key.fingerprint in self._reversals and key.outcome is ControlOutcome.ODD_ONE_OUT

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

    def constant(self, key: DifferenceKey) -> Constant | None:
        """Returns the evidence if the difference owes its status to N+1 having one value only."""
        constant = self._constants.get(key)
        return constant if constant and self._result(key) != self._result_by_counts(key) else None

    def behaviour_reason(self, key: DifferenceKey) -> str | None:
        """Returns the evidence if the difference owes its status to how its values behave over all pairs."""
        if not self._result_by_behaviour(key) or self._result(key) == self._result_by_control(key):
            return None
        if role := self.identities.roles.get(key):
            return f"One opaque value is always swapped for one other. It names the {role}, which each build does anew."
        if key in self._cache_fills:
            return "A process makes this read no more often than it would to fill a cache."
        if key in self._ticks:
            return "A relative time is one step further, in no more pairs than the passing of time explains."
        return self._fresh[key].value

    def rates(self, key: DifferenceKey, routes: Iterable[str]) -> Rates:
        """Counts the pairs of these routes in which each side differs at the key's spot."""
        new = control = without_control = with_control = 0
        for route in routes:
            outcomes = self._outcomes[key.fingerprint, key.shaped, key.spot].get(route, Counter())
            # Where a limit ended both comparisons, the control's differences still offset those of NEW.
            new += max(0, outcomes[0, ControlOutcome.NO_CONTROL] - outcomes[1, ControlOutcome.NO_CONTROL])
            control += sum(outcomes[1, outcome] for outcome in _COMPARED)
            if counts := self._routes.counts.get((key.pool, route)):
                with_control += counts.with_control
                without_control += counts.pairs - counts.with_control
        return Rates(new, max(new, without_control), control, max(control, with_control))

    def _add_count(self, count: _Count) -> None:
        key = count.key
        self._counts[key.fingerprint, key.shaped, key.outcome].append(count)
        if not key.rule:
            by_route = self._outcomes[key.fingerprint, key.shaped, key.spot]
            by_route[self._route_of(key)][count.side, key.outcome] += count.pairs

    def _add_new(self, key: DifferenceKey, pairs: int) -> None:
        self._add_count(_Count(key, 0, pairs))
        if key.outcome is ControlOutcome.UNCHANGED_IN_CONTROL:
            self._overruled_guesses[key.fingerprint, key.spot] += pairs
        elif key.outcome is ControlOutcome.NO_CONTROL and not key.is_repeat:
            self._pairs_without_control[key.fingerprint, self._route_of(key)] += pairs

    def _add_control(self, key: DifferenceKey, pairs: int) -> None:
        self._add_count(_Count(key, 1, pairs))
        if key.rule:
            self._confirmed_guesses[key.fingerprint, key.spot] += pairs
            return
        self._control_pairs[key.fingerprint][self._route_of(key)] += 0 if key.is_repeat else pairs
        # A control that changes a value's shape also excuses a change that keeps the shape, but not the reverse.
        for shaped in (key.shaped, True):
            self._control_spots[key.fingerprint, shaped].add(key.spot)

    def _result(self, key: DifferenceKey) -> _Result:
        result = self._result_by_counts(key)
        if result == _ISSUE or (constant := self._constants.get(key)) is None:
            return result
        if not constant.pairs_to_settle:
            return _ISSUE
        return _Result("undecided", constant.pairs_to_settle) if result == _NOISE else result

    def _result_by_counts(self, key: DifferenceKey) -> _Result:
        result, learned = self._result_by_control(key), self._result_by_behaviour(key)
        if learned == _NOISE or (learned and result == _ISSUE and not self.control_shows(key)):
            return learned
        return result

    def _result_by_behaviour(self, key: DifferenceKey) -> _Result | None:
        if key in self.identities.roles or key in self._ticks or key in self._cache_fills:
            return _NOISE
        if key not in self._fresh:
            return None
        return _Result("undecided") if self._fresh[key] is Freshness.UNDECIDED else _NOISE

    def _result_by_control(self, key: DifferenceKey) -> _Result:
        if key.outcome not in POTENTIAL_ISSUE:
            return _NOISE
        if result := self._result_without_test(key):
            return result
        subject = (key.fingerprint, key.shaped, _tested_outcome(key))
        if subject not in self._results:
            self._results[subject] = self._test_spots(key.pool, subject)
        results = [self._results[subject].get((spot, self._route_of(key)), _NOISE) for spot in (key.spot, None)]
        if self.lacks_control(key):
            results.append(_Result("undecided", pairs_to_settle(1, 0, 1, self._threshold)))
        if not key.rule:
            results.append(
                self._test_rates(key) if key.outcome is ControlOutcome.NO_CONTROL else self._test_streak(key)
            )
        return _ISSUE if _ISSUE in results else max(results, key=lambda result: result.pairs_to_settle)

    def _test_rates(self, key: DifferenceKey) -> _Result:
        """Tests whether NEW differs more often in the pairs without a control than the control does in the others."""
        routes = self._outcomes[key.fingerprint, key.shaped, key.spot]
        tests = len(routes) * self._count_spots(key)
        own = self.rates(key, [self._route_of(key)])
        if fisher_test(*own) < self._threshold / tests:
            return _ISSUE
        is_most = own.new >= max(MIN_PAIRS_AGAINST_COINCIDENCE, MOST_PAIRS * own.without_control)
        if is_most and fisher_test(*own) * tests < SUSPICION:
            return _Result("undecided", pairs_to_settle(1, 0, 1, self._threshold / tests))
        return _NOISE

    def _test_streak(self, key: DifferenceKey) -> _Result:
        """Tests a route on which NEW never once agrees with another side, while the control mostly stays close to N.

        It is at least undecided if NEW stands alone more often than the control's rate on all routes explains.
        """
        if key.fingerprint in self._redrawn.members:
            return _NOISE
        routes, route = self._outcomes[key.fingerprint, key.shaped, key.spot], self._route_of(key)
        outcomes, pairs = routes[route], self._routes.pairs_on(key.pool, [route])
        alone = sum(outcomes[0, outcome] for outcome in _ALONE)
        differing = alone + outcomes[0, ControlOutcome.THREE_VALUES] + outcomes[0, ControlOutcome.NO_CONTROL]
        control_strays = sum(outcomes[1, outcome] for outcome in _COMPARED) - outcomes[0, ControlOutcome.FAR_OFF]
        if not alone or differing < max(pairs, MIN_PAIRS_AGAINST_COINCIDENCE) or 2 * control_strays > pairs:
            return _NOISE
        control_alone = sum(one[1, outcome] for one in routes.values() for outcome in _ALONE)
        rate = (control_alone + 1) / (max(control_alone, self._routes.pairs_on(key.pool, routes)) + 2)
        tests = len(routes) * self._count_spots(key)
        if binomial_tail(alone, differing, rate) * tests >= SUSPICION:
            return _NOISE
        if sign_test(alone, 0) < self._threshold / tests:
            return _ISSUE
        return _Result("undecided", pairs_to_settle(alone, 0, pairs, self._threshold / tests))

    def _count_spots(self, key: DifferenceKey) -> int:
        return max(1, len(self._control_spots.get((key.fingerprint, key.shaped), ())))

    def _result_without_test(self, key: DifferenceKey) -> _Result | None:
        """Returns None if only a statistical test can decide."""
        if not key.rule:
            if self.control_shows(key):
                return None
            return _NOISE if self.is_rare_reversal(key) else _ISSUE
        # A built-in rule's guess stands if the control often differs too, since N+1's host may be slower every time.
        confirmed, overruled = (
            counts[key.fingerprint, key.spot] for counts in (self._confirmed_guesses, self._overruled_guesses)
        )
        if confirmed > _MIN_CONTROL_SHARE_FOR_A_GUESS * overruled:
            return _NOISE
        if confirmed:
            return None
        if key.rule not in COINCIDING_NOISE or overruled >= MIN_PAIRS_AGAINST_COINCIDENCE:
            return _ISSUE
        return _ISSUE if overruled >= self._pool_pairs[key.pool] else _NOISE

    def _route_of(self, key: DifferenceKey) -> str:
        return self._routes.reported_name(key.pool, key.route)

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
        # A small excess is undecided only at a very low chance. Otherwise ordinary noise would often be undecided.
        pairs, excess = self._routes.pairs_on(pool, routes), new - control
        share_of_pool = excess / max(self._pool_pairs[pool], new, 1)
        if (excess >= MOST_PAIRS * pairs and chance * tests < SUSPICION) or chance * tests < share_of_pool**3:
            return _Result("undecided", pairs_to_settle(new, control, pairs, threshold))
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
        rate = (noisy_pairs + 1) / (max(noisy_pairs, self._routes.pairs_on(pool, noisy)) + 2)
        pairs, threshold = max(new, self._routes.pairs_on(pool, [route])), self._threshold / tests
        if binomial_tail(new, pairs, rate) >= threshold:
            return None
        if route not in noisy:
            return _ISSUE
        is_plain = new - control >= MOST_PAIRS * pairs and sign_test(new, control) < SUSPICION
        return _Result("undecided", pairs_to_settle(new, control, pairs, threshold)) if is_plain else None


def _tested_outcome(key: DifferenceKey) -> ControlOutcome:
    """A pair without a control is at least as bad as the pairs in which NEW is the odd one out."""
    return ControlOutcome.ODD_ONE_OUT if key.outcome is ControlOutcome.NO_CONTROL else key.outcome


def _totals(by_route: Iterable[list[int]]) -> tuple[int, int]:
    counts = list(by_route)
    return sum(new for new, _ in counts), sum(control for _, control in counts)
