"""Warns where N alone answered with a 5xx, since its own copy may be what made it fail."""

from collections import Counter, defaultdict

from neo.batch.pairing.mode_signs import Sign
from neo.batch.summary.route_table import RouteTable
from neo.delta import SetupWarning
from neo.text.formatting import count

MAX_ROUTES = 20


def find_production_errors(routes: RouteTable) -> list[SetupWarning]:
    by_pool: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for (pool, route), counts in sorted(routes.counts.items()):
        if pairs := counts.signs[Sign.FAILED_ALONE]:
            by_pool[pool][route] = pairs
    return [
        SetupWarning(
            kind="production_errors",
            pool=pool,
            title="Mirroring may be hurting production",
            evidence=f"N answered {count(failed.total(), 'request')} with a 5xx, and no copy of them got one.",
            remedy=(
                "A copy can race its original for a row, a lock or a file, even with a GET. Check that N+1 and the "
                "control write to no database, cache, queue or folder of production's, and set MIRROR_ENABLED=false "
                "until you know. If N fails as often without mirroring, this is its own fault."
            ),
            routes=[route for route, _ in failed.most_common(MAX_ROUTES)],
            example_id=routes.counts[pool, failed.most_common(1)[0][0]].failed_alone_id,
        )
        for pool, failed in by_pool.items()
    ]
