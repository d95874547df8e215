"""Lists the blind spots: all that was not mirrored, stored, paired, compared or kept, with the cause."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, get_args

from neo.batch.judging.finding_reasons import DRIFT
from neo.batch.pairing.mode_signs import Sign
from neo.batch.plan import MAX_LEDGER_SEGMENTS
from neo.batch.summary.latency import PairedLatency
from neo.batch.summary.route_table import MAX_ROUTES, RouteTable
from neo.batch.summary.tables import FEW_REQUESTS, LIMITS, CountWithNames, Summary
from neo.delta import BlindSpot, BlindSpotKind, Finding
from neo.loss import Loss
from neo.rules.judging import OTHER_ROUTE, Criteria
from neo.text.formatting import SIDE_NAMES

_MIN_PAIRS_IN_TAIL = 5
EXPIRED_ISSUES = "these earlier issues were never shown to be fixed, and unconfirmed_days has passed"

# These causes of a loss get a sentence, because their name (which is also that of their metric) is not clear.
_LOSS_CAUSES = {
    "breaker_open": "N+1 kept failing, so the proxy stopped sending copies for a while",
    "in_flight_cap": "too many copies were waiting for their reply",
    "memory_cap": "the proxy's memory for mirroring was full",
    "overloaded": "the proxy was short of CPU, and put production's traffic first",
    "visit_behind": "a step of a visit waited too long for its turn",
    "unfollowed": "the control had missed an earlier step of the visit",
    "masking_behind": "masking could not keep up",
    "queue_full": "the queue to the masking process was full",
    "writer_died": "the masking process died",
    "shutdown": "the proxy was stopped before it had finished them",
    "unaccounted": "the proxy picked these requests, but neither a record nor a cause reached the store",
    "upload_cut": "the client's request body ended early",
    "other_addon": "another mitmproxy addon blocked, answered or redirected the request",
    "one_time_credential": "a logout, a callback or a one-time credential must not be sent twice",
    "signed": "the request's signature covers a header or a URL that a rule would change on the copy",
    "filter": "a [mirror] rule left the request out by its body or its GraphQL operation",
    "upgrade": "a WebSocket or another upgraded connection is never copied",
    "event_stream": "an event stream never ends",
    "rate_cap": "max_per_second was reached",
    "spool_full": "the spool reached spool_limit_mb",
    "too_large": "the body was too large to capture",
}
_DIFFERENCES_LIMIT = f"The limit of {LIMITS['differences']:,} distinct differences was reached"
_LIMIT_MESSAGES = {
    "potential_issues": f"{_DIFFERENCES_LIMIT}, so these differences were not judged.",
    "noise": f"{_DIFFERENCES_LIMIT}, so this noise is not listed.",
    "control_differences": (
        f"The limit of {LIMITS['control_differences']:,} distinct differences between N and the control was reached, "
        "so these were not kept."
    ),
    "awaiting_test": (
        "These pairs have too many differences to be counted one by one. "
        "They count as pairs with an issue if their pool has any issue."
    ),
    "grouped_routes": "There are too many routes to tell whether these missing requests leave one untested.",
    "use_cases": f"The limit of {LIMITS['use_cases']:,} use cases was reached, so these pairs have no coverage check.",
    "blind_spots": f"The limit of {LIMITS['blind_spots']:,} causes was reached, so further ones are only counted.",
    "divergences": "Too many visits diverged, so what followed from these differences may be listed by itself.",
    "mapped_ids": "The visits had too many ids, so one that N+1 made differently may show as a change in a call.",
    "segments": (
        f"A delta tracks at most {MAX_LEDGER_SEGMENTS:,} segments, "
        "so --after will not find records that are uploaded late for these older minutes."
    ),
    "findings": "These findings, the least severe, did not fit in the delta.",
    "examples": "These findings, the least severe, have no example in the delta.",
}
_LIMIT_UNITS = {
    "potential_issues": "difference",
    "noise": "difference",
    "control_differences": "difference",
    "divergences": "difference",
    "mapped_ids": "id",
    "grouped_routes": "request",
    "blind_spots": "occurrence",
    "segments": "segment",
    "findings": "finding",
    "examples": "finding",
}


class _Occurrence(NamedTuple):
    kind: BlindSpotKind
    cause: str
    pool: str
    where: str | None
    amount: int
    unit: str = ""
    """It is empty for the usual unit of the kind."""


def list_blind_spots(
    summary: Summary,
    routes: RouteTable,
    noise_warnings: Sequence[tuple[Finding, str]],
    losses: Sequence[Loss],
    criteria: Criteria,
) -> list[BlindSpot]:
    spots: dict[tuple[BlindSpotKind, str, str, str], CountWithNames] = {}
    occurrences = [
        *map(_of_loss, losses),
        *_of_pairs(summary, routes),
        *(
            _Occurrence("drift" if warning == DRIFT else "noisy", warning, finding.pool, finding.path, finding.pairs)
            for finding, warning in noise_warnings
        ),
        *_of_routes(routes, criteria),
        *(
            _Occurrence("limit", _LIMIT_MESSAGES[table], "", None, count, _LIMIT_UNITS.get(table, ""))
            for table, count in summary.overflow.items()
            if count
        ),
    ]
    for kind, cause, pool, where, count, unit in occurrences:
        spots.setdefault((kind, _as_sentence(cause), pool, unit), CountWithNames()).add(where, count)
    order = get_args(BlindSpotKind)
    return [
        BlindSpot(kind=kind, cause=cause, pool=pool, count=spot.count, unit=unit, where=sorted(spot.names))
        for (kind, cause, pool, unit), spot in sorted(
            spots.items(), key=lambda item: (order.index(item[0][0]), -item[1].count, item[0])
        )
    ]


def _of_loss(loss: Loss) -> _Occurrence:
    why = " by a limit that you set" if loss.cause == "rate_cap" else " on purpose" if loss.by_choice else ""
    cause = f"{_LOSS_CAUSES[loss.cause]} ({loss.cause})" if loss.cause in _LOSS_CAUSES else loss.cause
    what, unit = (f"Records of {SIDE_NAMES[loss.side]}", "record") if loss.side else ("Copies", "")
    return _Occurrence("dropped", f"{what} were dropped{why}: {cause}", loss.pool, loss.host, loss.count, unit)


def _of_pairs(summary: Summary, routes: RouteTable) -> Iterator[_Occurrence]:
    """Yields the count of each blind spot of the summary, and then its places under their routes' final names."""
    for (kind, cause, pool), spot in summary.blind_spots.items():
        unit = "pair" if kind == "noisy" else "finding" if cause == EXPIRED_ISSUES else ""
        yield _Occurrence(kind, cause, pool, None, spot.count, unit)
        for place in spot.names:
            route, _, path = place.partition("\t")
            route = routes.reported_name(pool, route) if (pool, route) in summary.routes else route
            yield _Occurrence(kind, cause, pool, f"{route} {path}".strip(), 0, unit)


def _of_routes(routes: RouteTable, criteria: Criteria) -> Iterator[_Occurrence]:
    for (pool, route), counts in routes.counts.items():
        if failed_alone := min(counts.signs[Sign.FAILED_ALONE], counts.pair_statuses["behind_noise"]):
            cause = "N alone answered with a 5xx, so the content was not compared"
            yield _Occurrence("uncompared", cause, pool, route, failed_alone)
        if behind_noise := counts.pair_statuses["behind_noise"] - failed_alone:
            cause = "The status or the format differs as noise, so the content was not compared"
            yield _Occurrence("uncompared", cause, pool, route, behind_noise)
        if route == OTHER_ROUTE:
            cause = f"There are over {MAX_ROUTES:,} routes, so these pairs are grouped as {OTHER_ROUTE}: declare routes"
            yield _Occurrence("limit", cause, pool, None, counts.pairs)
        elif counts.pairs < FEW_REQUESTS:
            yield _Occurrence("few_pairs", f"These routes have fewer than {FEW_REQUESTS} pairs each", pool, route, 1)
        elif latency_spot := _latency_blind_spot(counts.timings, criteria):
            yield _Occurrence(*latency_spot, pool, route, 1, "route")


def _latency_blind_spot(timings: PairedLatency, criteria: Criteria) -> tuple[BlindSpotKind, str] | None:
    if (limit := criteria.max_latency_ratio) is None:
        return None
    latency = timings.latency()
    if latency is None or latency.ratio_low is None:
        return "few_pairs", "These routes have too few timed pairs for max_slowdown_percent"
    slow_tail = latency.new_p95_ms > max(limit * latency.base_p95_ms, latency.base_p95_ms + criteria.min_slowdown_ms)
    if slow_tail and latency.ratio_low <= limit and timings.count_slower_than(limit) >= _MIN_PAIRS_IN_TAIL:
        return "limit", "On these routes the 95th percentile is past max_slowdown_percent, which judges only the median"
    return None


def _as_sentence(cause: str) -> str:
    return cause[:1].upper() + cause[1:].rstrip(".") + "."
