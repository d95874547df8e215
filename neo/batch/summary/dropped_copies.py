"""Adds the copies that the entries dropped to their routes. The totals have them already, as losses."""

from collections import Counter

from neo.batch.plan import Plan
from neo.batch.summary.tables import Summary
from neo.masking import Masker
from neo.record import Request
from neo.routes import Routes, concrete_route


def add_dropped_copies(summary: Summary, plan: Plan, routes: Routes, masker: Masker) -> None:
    dropped: Counter[tuple[str, str, str]] = Counter()
    for one in plan.request_counts:
        was_reported = plan.previous is not None and one.minute < plan.window.since
        if one.outcome == "dropped" and not was_reported:
            dropped[one.pool, one.method, one.path] += one.count
    # A path does not tell which GraphQL operation was dropped.
    with_operations = {(pool, route.partition("#")[0]) for pool, route in summary.routes if "#" in route}
    for (pool, method, path), count in dropped.items():
        masked = masker.mask_path(Request(method=method, url=path))
        route = routes.name_of(pool, concrete_route(Request(method=method, url=masked)))
        if (pool, route) not in with_operations:
            summary.route_counts(pool, route).unpaired += count
    summary.trim(routes.known)
