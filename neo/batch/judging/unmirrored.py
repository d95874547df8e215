"""Reads from the entries' request counts what could not be mirrored, and what was picked but never arrived."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime

from neo.batch.plan import Plan
from neo.batch.summary.tables import FEW_REQUESTS, Summary
from neo.delta import MethodShare
from neo.loss import Loss, Outcome, RequestCount
from neo.record import Side


def list_method_shares(request_counts: Iterable[RequestCount]) -> list[MethodShare]:
    counts: defaultdict[tuple[str, str], Counter[Outcome]] = defaultdict(Counter)
    for one in request_counts:
        if one.outcome != "dropped":
            counts[one.pool, one.method][one.outcome] += one.count
    shares = []
    for (pool, method), outcomes in sorted(counts.items()):
        # Only sampled requests are checked against the rules, so they stand for the unsampled ones too.
        sampled = outcomes["excluded"] + outcomes["picked"]
        excluded = round(outcomes["excluded"] * (sampled + outcomes["unsampled"]) / max(sampled, 1))
        shares.append(
            MethodShare(
                pool=pool,
                method=method,
                requests=outcomes.total(),
                unmirrored=outcomes["method"] + excluded,
                picked=outcomes["picked"],
            )
        )
    return shares


def find_unaccounted(summary: Summary, plan: Plan) -> list[Loss]:
    """Returns a loss for each pool that picked more requests than its records and its losses explain.

    This finds what no process could count, such as the records of a killed proxy. It is a lower bound: only whole
    minutes count whose uploads are due, and every record and loss of the window is set against them.
    """
    picked: Counter[str] = Counter()
    last_minute: dict[str, datetime] = {}
    end = min(plan.times.until, plan.times.pending_since)
    for one in plan.request_counts:
        if one.outcome == "picked" and plan.times.since <= one.minute.timestamp() <= end - 60:
            picked[one.pool] += one.count
            last_minute[one.pool] = max(one.minute, last_minute.get(one.pool, one.minute))
    lost: Counter[tuple[str, Side | None]] = Counter()
    for loss in plan.losses:
        lost[loss.pool, loss.side] += loss.count
    losses = []
    for pool, count in sorted(picked.items()):
        # A request without any record has lost that of N, or was never copied.
        unexplained = count - summary.entries[pool, "seen"] - lost[pool, None] - lost[pool, "BASE"]
        if unexplained >= FEW_REQUESTS:
            losses.append(Loss(minute=last_minute[pool], pool=pool, host="", cause="unaccounted", count=unexplained))
    return losses
