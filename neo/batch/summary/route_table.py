"""Infers the final routes of a window from the counts of all its pairs."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from neo.batch.summary.tables import RouteCounts
from neo.delta import Route
from neo.record import Request
from neo.routes import Routes, concrete_route
from neo.rules.judging import OTHER_ROUTE

MAX_ROUTES = 1_000


class RouteTable:
    def __init__(self, declared: Sequence[str], surveyed: Routes, counted: dict[tuple[str, str], RouteCounts]) -> None:
        self._surveyed = surveyed
        self._inferred = Routes(declared, {key: counts.requests for key, counts in counted.items()})
        widened = {(pool, route): self._inferred.widen(pool, route) for pool, route in counted}
        sums: defaultdict[tuple[str, str], RouteCounts] = defaultdict(RouteCounts)
        for (pool, route), wide in widened.items():
            sums[pool, wide].merge(counted[pool, route])
        # An untested route keeps its name, because the compared pairs of `(other)` would hide it.
        self._rare = set(
            sorted(sums, key=lambda key: (not sums[key].gaps.is_untested, -sums[key].requests, key))[MAX_ROUTES:]
        )
        self._final = {key: OTHER_ROUTE if (key[0], wide) in self._rare else wide for key, wide in widened.items()}
        self.counts: dict[tuple[str, str], RouteCounts] = {}
        for (pool, route), counts in counted.items():
            self.counts.setdefault((pool, self._final[pool, route]), RouteCounts()).merge(counts)

    def reported_name(self, pool: str, route: str) -> str:
        """Translates a route of the summary to its name in the delta."""
        return self._final.get((pool, route), OTHER_ROUTE)

    def pairs_on(self, pool: str, routes: Iterable[str]) -> int:
        """Counts the pairs of these reported routes."""
        return sum(counts.pairs for route in set(routes) if (counts := self.counts.get((pool, route))))

    def route_of(self, pool: str, request: Request) -> str:
        route = self._inferred.widen(pool, self._surveyed.name_of(pool, concrete_route(request)))
        return OTHER_ROUTE if (pool, route) in self._rare else route

    def list_routes(self) -> list[Route]:
        """Returns the routes as the delta has them. The busiest comes first."""
        return [
            Route(
                pool=pool,
                route=route,
                pairs=counts.pairs,
                issue=counts.pair_statuses["issue"],
                uncompared=counts.uncompared,
                unpaired=counts.unpaired,
                base_statuses=dict(sorted(counts.base_statuses.items())),
                new_statuses=dict(sorted(counts.new_statuses.items())),
                latency=counts.timings.latency(),
            )
            for (pool, route), counts in sorted(self.counts.items(), key=lambda item: (-item[1].pairs, item[0]))
        ]
