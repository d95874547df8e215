"""Decides the verdict, and writes the sentences that explain it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from neo.batch.pairing.sandbox.compare_calls import SANDBOX_CAUSE
from neo.batch.summary.route_table import RouteTable
from neo.batch.summary.tables import FEW_REQUESTS, Summary
from neo.delta import Finding, Verdict
from neo.loss import Loss
from neo.record import Side
from neo.rules.judging import Criteria
from neo.text.formatting import count, short_list
from neo.text.traffic import Traffic, all_pairs, pairs_with_issues

_NEARLY_ALL = 0.9
_MAX_SANDBOX_CAUSES = 3
_MIN_PAIRS_FOR_ERROR_CHECK = 20
_MIN_MISSING_CALLS = 15
"""A downstream pool may get few calls, of which a handful of lost ones would already be too large a share."""


def find_inconclusive_reasons(
    summary: Summary,
    routes: RouteTable,
    totals: Mapping[str, Counter[str]],
    entry_pools: Sequence[str],
    losses: Sequence[Loss],
    criteria: Criteria,
) -> list[str]:
    """Lists the reasons why a window without issues would not be a pass. `totals` has the counts of each pool."""
    reasons = []
    if damaged := sum(spot.count for (kind, _, _), spot in summary.blind_spots.items() if kind == "damaged"):
        reasons.append(f"{count(damaged, 'segment is', 'segments are')} damaged, so some records were not compared.")
    if summary.overflow["potential_issues"]:
        reasons.append("There were too many kinds of difference, so some were not judged: compare a shorter window.")
    if not entry_pools:
        reasons.append("No pairs were found in this window.")
    lost: defaultdict[str, Counter[Side | None]] = defaultdict(Counter)
    for loss in losses:
        if not loss.by_choice:
            lost[loss.pool][loss.side] += loss.count
    for pool in entry_pools:
        reasons += _entry_pool_reasons(pool, summary, routes, totals.get(pool, Counter()), lost[pool], criteria)
    for pool in sorted({*lost, *(pool for pool, _ in routes.counts)}.difference(entry_pools, summary.call_pools)):
        reasons += _other_pool_reasons(pool, routes, lost[pool], criteria)
    reasons += _untested_route_reasons(summary, routes)
    return [*_sandbox_reasons(summary), *reasons] if reasons else []


def decide_verdict(
    findings: Sequence[Finding], traffic: list[Traffic], inconclusive: list[str]
) -> tuple[Verdict, list[str]]:
    issues = [finding for finding in findings if finding.status == "issue"]
    if not issues:
        passed = f"{all_pairs(traffic)} showed no difference other than noise and accepted changes."
        return ("inconclusive", inconclusive) if inconclusive else ("pass", [passed])
    reasons = []
    if any(finding.comparator != "latency" for finding in issues):
        reasons.append(f"N+1 differs from N in {pairs_with_issues(traffic)}, beyond noise and accepted changes.")
    if any(finding.comparator == "latency" for finding in issues):
        reasons.append("N+1 is slower than max_slowdown_percent allows.")
    return "issues", reasons + inconclusive


def has_same_build(summary: Summary, pool: str) -> bool:
    return 2 * summary.entries[pool, "same_build"] > summary.entries[pool, "pairs"]


def _entry_pool_reasons(
    pool: str,
    summary: Summary,
    routes: RouteTable,
    totals: Counter[str],
    lost: Counter[Side | None],
    criteria: Criteria,
) -> Iterator[str]:
    pairs = summary.entries[pool, "pairs"]
    uncompared = totals["uncompared"] - sum(one.undecided for (name, _), one in routes.counts.items() if name == pool)
    compared = pairs - uncompared
    if compared < criteria.min_pairs:
        pending = (
            f"; {count(totals['pending'], 'request is', 'requests are')} still pending" if totals["pending"] else ""
        )
        minimum = f", and min_pairs is {criteria.min_pairs:,}" if criteria.min_pairs > 1 else ""
        yield f"The pool {pool} has {count(max(compared, 0), 'compared pair')}{minimum}{pending}."

    # Under live traffic the last few requests of a window are always pending.
    waiting = totals["pending"] if totals["pending"] >= min(FEW_REQUESTS, compared) else 0
    # A record that was lost leaves its partner unpaired or pending, so the two counts overlap.
    absent = lost[None] + max(totals["unpaired"] + waiting, lost["BASE"], lost["NEW"])
    behind_noise = _pairs_behind_noise(pool, routes)
    # Visits that are older than mirroring were never in the sample, so they are no loss.
    began_before = summary.entries[pool, "began_before"]
    missing, expected = absent + uncompared - behind_noise - began_before, absent + pairs - began_before
    if missing * 100 > criteria.max_missing_percent * expected:
        advice = f" {count(waiting, 'is', 'are')} pending: compare again in ten minutes." if waiting else ""
        yield _too_many_missing(pool, missing, expected, criteria) + advice

    of_pairs = f"of {count(pairs, 'pair')}"
    if 2 * (failed := summary.entries[pool, "both_failed"]) > pairs:
        yield f"In the pool {pool}, {failed:,} {of_pairs} failed on both N and N+1."
    elif pairs >= _MIN_PAIRS_FOR_ERROR_CHECK and (errors := summary.entries[pool, "both_errors"]) > _NEARLY_ALL * pairs:
        yield (
            f"In the pool {pool}, both N and N+1 answer {errors:,} {of_pairs} with an error, such as 401 or 404: "
            "check the addresses and the credentials."
        )
    redirects = max((number for (name, _), number in summary.redirects.items() if name == pool), default=0)
    if pairs >= _MIN_PAIRS_FOR_ERROR_CHECK and redirects > _NEARLY_ALL * pairs:
        yield (
            f"In the pool {pool}, both N and N+1 answer {redirects:,} {of_pairs} with a redirect to one address, "
            "such as a login page: check the addresses and the credentials."
        )
    if 2 * began_before > pairs:
        yield f"In the pool {pool}, {began_before:,} {of_pairs} are of visits that began before mirroring."
    if has_same_build(summary, pool):
        same = summary.entries[pool, "same_build"]
        yield f"In the pool {pool}, N and N+1 name the same build in {same:,} {of_pairs}."
    if 2 * behind_noise > pairs:
        yield (
            f"In the pool {pool}, both N+1 and the control answer {behind_noise:,} {of_pairs} with another status or "
            "format than N, so their content was not compared."
        )


def _sandbox_reasons(summary: Summary) -> Iterator[str]:
    """Names the most frequent causes of uncompared pairs in the sandbox mode, since each has its own remedy."""
    spots = [(-spot.count, cause, pool) for (_, cause, pool), spot in summary.blind_spots.items()]
    for pairs, cause, pool in sorted(spot for spot in spots if spot[1].startswith(SANDBOX_CAUSE))[:_MAX_SANDBOX_CAUSES]:
        words = cause.removeprefix(SANDBOX_CAUSE)
        yield f"In the pool {pool}, {count(-pairs, 'request was', 'requests were')} not compared: {words}."


def _pairs_behind_noise(pool: str, routes: RouteTable) -> int:
    """A flaky status hits both builds alike, so `max_missing_percent` does not count these pairs."""
    return sum(counts.pair_statuses["behind_noise"] for (name, _), counts in routes.counts.items() if name == pool)


def _other_pool_reasons(pool: str, routes: RouteTable, lost: Counter[Side | None], criteria: Criteria) -> Iterator[str]:
    """Judges a downstream pool, or a pool of which nothing but its losses was stored."""
    of_pool = [counts for (name, _), counts in routes.counts.items() if name == pool]
    pairs, compared = sum(one.pairs for one in of_pool), sum(one.compared + one.undecided for one in of_pool)
    lost_calls = max(lost["BASE"], lost["NEW"])
    expected = pairs + max(sum(one.unpaired for one in of_pool), lost_calls)
    missing = expected - compared - _pairs_behind_noise(pool, routes)
    if lost_calls and not compared:
        yield f"The pool {pool} has 0 compared pairs, and lost {count(lost['BASE'] + lost['NEW'], 'record')}."
    elif missing >= _MIN_MISSING_CALLS and missing * 100 > criteria.max_missing_percent * expected:
        yield _too_many_missing(pool, missing, expected, criteria)


def _too_many_missing(pool: str, missing: int, expected: int, criteria: Criteria) -> str:
    return (
        f"In the pool {pool}, {missing:,} of {count(expected, 'request')} "
        f"({100 * missing / expected:.3g}%) are unpaired, lost or uncompared; "
        f"at most {criteria.max_missing_percent:g}% may be."
    )


def _untested_route_reasons(summary: Summary, routes: RouteTable) -> Iterator[str]:
    untested: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    gaps = summary.grouped_routes | {key: counts.gaps for key, counts in routes.counts.items()}
    for (pool, route), counts in sorted(gaps.items(), key=lambda item: (-item[1].requests, item[0])):
        if counts.is_untested and counts.compared:
            share = f"{counts.requests - counts.compared:,} of {counts.requests:,}"
            untested[pool, "most requests were not compared"].append(f"{route} ({share})")
        elif counts.is_untested:
            untested[pool, "no request was compared"].append(f"{route} ({count(counts.requests, 'request')})")
    for (pool, gap), names in sorted(untested.items()):
        yield f"In the pool {pool}, {gap} on {short_list(names)}."
