"""All that was not mirrored, stored, paired, compared or kept, with its cause."""

from collections.abc import Iterator, Sequence
from typing import get_args

from neo.batch.judging.findings import Draft
from neo.batch.pairing.call_tree import SIDE_NAMES
from neo.batch.plan import MOST_REMEMBERED
from neo.batch.summary.latency import PairedLatency
from neo.batch.summary.route_table import MOST_ROUTES, RouteTable
from neo.batch.summary.tables import LIMITS, Named, Summary
from neo.delta import BlindSpot, BlindSpotKind
from neo.loss import Loss
from neo.rules.judging import OTHER_ROUTE, Criteria

FEW_PAIRS = 5
_FEWEST_IN_A_TAIL = 5

# The causes whose name, which is also that of their metric, does not explain itself.
_LOSSES = {
    "breaker_open": "N+1 kept failing, so the proxy paused",
    "in_flight_cap": "too many copies were waiting for their reply",
    "memory_cap": "the proxy's memory for mirroring was full",
    "masking_behind": "masking could not keep up",
    "queue_full": "the writer could not keep up",
    "rate_cap": "max_per_second was reached",
    "spool_full": "the spool reached spool_limit_mb",
    "too_large": "the request was past capture_limit_mb",
}
_CUT = {
    "suspects": f"Past {LIMITS['sightings']:,} kinds of difference by route, these differences were not judged.",
    "sightings": f"Past {LIMITS['sightings']:,} kinds of difference by route, this noise is not listed.",
    "control": f"Past {LIMITS['control']:,} kinds of noise by route, the control's evidence was not kept.",
    "undecided": "These pairs differ in too many ways to count exactly. They count as issues if their pool has one.",
    "use_cases": f"Past {LIMITS['use_cases']:,} use cases, these pairs were not checked for coverage.",
    "gaps": f"Past {LIMITS['gaps']:,} causes, further blind spots are only counted.",
    "segments": f"The delta notes only {MOST_REMEMBERED:,} segments, so --after misses what is uploaded beside these.",
    "findings": "These findings, the least severe, did not fit in the delta.",
    "examples": "These findings, the least severe, have no example in the delta.",
}


def blind_spots(
    summary: Summary, routes: RouteTable, drafts: Sequence[Draft], losses: Sequence[Loss], criteria: Criteria
) -> list[BlindSpot]:
    spots: dict[tuple[BlindSpotKind, str, str], Named] = {}
    for kind, cause, pool, where, count in _occurrences(summary, routes, drafts, losses, criteria):
        spots.setdefault((kind, _sentence(cause), pool), Named()).add(where, count)
    order = get_args(BlindSpotKind)
    return [
        BlindSpot(kind=kind, cause=cause, pool=pool, count=spot.count, where=sorted(spot.names))
        for (kind, cause, pool), spot in sorted(
            spots.items(), key=lambda item: (order.index(item[0][0]), -item[1].count, item[0])
        )
    ]


def _occurrences(
    summary: Summary, routes: RouteTable, drafts: Sequence[Draft], losses: Sequence[Loss], criteria: Criteria
) -> Iterator[tuple[BlindSpotKind, str, str, str | None, int]]:
    for loss in losses:
        why = " by a limit that you set" if loss.by_choice else ""
        cause = f"{_LOSSES[loss.cause]} ({loss.cause})" if loss.cause in _LOSSES else loss.cause
        what = f"Records of {SIDE_NAMES[loss.side]}" if loss.side else "Copies"
        yield "dropped", f"{what} were dropped{why}: {cause}", loss.pool, loss.host, loss.count
    for (kind, cause, pool), gap in summary.gaps.items():
        yield kind, cause, pool, None, gap.count
        for place in gap.names:
            route, _, path = place.partition("\t")
            route = routes.final(pool, route) if (pool, route) in summary.routes else route
            yield kind, cause, pool, f"{route} {path}".strip(), 0
    for draft in drafts:
        if draft.doubt:
            yield "noisy", draft.doubt, draft.finding.pool, draft.finding.path, draft.finding.pairs
    for (pool, route), counts in routes.counts.items():
        if route == OTHER_ROUTE:
            cause = f"Past {MOST_ROUTES:,} routes, these pairs stand together as {OTHER_ROUTE}; declare their routes"
            yield "limit", cause, pool, None, counts.pairs
        elif counts.pairs < FEW_PAIRS:
            yield "few_pairs", f"These routes have fewer than {FEW_PAIRS} pairs each", pool, route, 1
        elif doubt := _latency_doubt(counts.timings, criteria):
            yield *doubt, pool, route, 1
    for table, count in summary.cut.items():
        if count:
            yield "limit", _CUT[table], "", None, count


def _latency_doubt(timings: PairedLatency, criteria: Criteria) -> tuple[BlindSpotKind, str] | None:
    if criteria.max_slowdown_percent is None:
        return None
    latency, limit = timings.latency(), 1 + criteria.max_slowdown_percent / 100
    if latency is None or latency.ratio_low is None:
        return "few_pairs", "These routes have too few timed pairs for max_slowdown_percent"
    slow_tail = latency.new_p95_ms > max(limit * latency.base_p95_ms, latency.base_p95_ms + criteria.min_slowdown_ms)
    if slow_tail and latency.ratio_low <= limit and timings.slower_than(limit) >= _FEWEST_IN_A_TAIL:
        return "limit", "On these routes the 95th percentile is past max_slowdown_percent, which judges only the median"
    return None


def _sentence(cause: str) -> str:
    return cause[:1].upper() + cause[1:].rstrip(".") + "."
