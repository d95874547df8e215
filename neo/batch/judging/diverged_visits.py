"""Decides from a whole window's summary which visits diverged, and where."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from neo.batch.judging.noise.significance import NoiseTest
from neo.batch.pairing.divergence import Divergence, Reach
from neo.batch.summary.difference_stats import DifferenceKey
from neo.batch.summary.route_table import RouteTable
from neo.batch.summary.tables import Summary
from neo.delta import Delta, Ledger
from neo.routes import Routes

Divergences = dict[str, list[Divergence]]
"""The divergences of each visit, in order. Each reaches further than the one before."""


def inherited_divergences(previous: Delta | None) -> Divergences:
    """A visit may go on after its window. The earlier delta has shown the cause, so the rest is uncompared."""
    diverged = previous.ledger.diverged if previous and previous.ledger else {}
    return {visit: [Divergence(step, Reach(reach), "") for step, reach in steps] for visit, steps in diverged.items()}


def with_divergences(ledger: Ledger, diverged: Divergences) -> Ledger:
    return replace(
        ledger, diverged={visit: [(one.step, int(one.reach)) for one in found] for visit, found in diverged.items()}
    )


def settle_divergences(
    summary: Summary, surveyed: Routes, declared: Sequence[str], inherited: Divergences
) -> Divergences:
    """Return the visits that diverged in this window."""
    if not (summary.divergences or summary.lost_answers):
        return {}
    noise_test = NoiseTest(summary, RouteTable(declared, surveyed, summary.routes))
    steps: defaultdict[tuple[str, int], list[tuple[Reach, DifferenceKey]]] = defaultdict(list)
    for (step, visit, reach, _), key in summary.divergences.items():
        steps[visit, step].append((Reach(reach), key))
    settled: Divergences = {}
    for visit, step in sorted(steps.keys() | summary.lost_answers.keys()):
        earlier, found = settled.get(visit, inherited.get(visit, [])), steps[visit, step]
        if summary.lost_answers.get((visit, step), 0) > (earlier[-1].reach if earlier else 0):
            settled[visit] = [*earlier, Divergence(step, Reach(summary.lost_answers[visit, step]), "")]
        for reach, key in sorted(found, key=lambda one: (-one[0], noise_test.status_of(one[1]) != "issue", one[1][0])):
            status = noise_test.status_of(key)
            # A write that fails by chance leaves N+1 in another state all the same.
            if (status == "noise" and not key.is_status) or (earlier and earlier[-1].reach >= reach):
                continue
            fingerprint = key.fingerprint if status == "issue" else ""
            if earlier and key.is_status:  # This follows from the earlier one.
                fingerprint = earlier[0].fingerprint
            settled[visit] = [*earlier, Divergence(step, reach, fingerprint)]
            break
    return settled
