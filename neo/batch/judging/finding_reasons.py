"""Writes the sentences that say why a finding has its status, and why noise may still hide a change."""

from collections import Counter

from neo.batch.judging.findings import StatsByFinding, finding_key
from neo.batch.judging.noise_significance import NoiseTest
from neo.batch.pairing.accept_rules import AcceptRules
from neo.batch.pairing.control_outcome import BUILT_IN_NOISE_OUTCOMES, ControlOutcome
from neo.batch.summary.difference_stats import DifferenceStats
from neo.batch.summary.route_table import RouteTable
from neo.delta import Finding, Status
from neo.text.formatting import count

_NEARLY_ALL = 0.9
_MIN_PAIRS_FOR_A_PATTERN = 10


def explain_status(
    status: Status,
    all_stats: list[DifferenceStats],
    routes: RouteTable,
    noise_test: NoiseTest,
    accept_rules: AcceptRules,
) -> str:
    """Explains the status of a finding by its stats with the most pairs."""
    key = min(all_stats, key=lambda stats: (-stats.pairs, stats.key.sort_key())).key

    def count_pairs(outcome: ControlOutcome) -> tuple[int, int]:
        final_routes = {routes.reported_name(key.pool, stats.key.route) for stats in all_stats}
        return noise_test.count_pairs(key, outcome, final_routes)

    if isinstance(key.rule, int):
        return accept_rules.rules[key.rule].reason
    if key.outcome in BUILT_IN_NOISE_OUTCOMES:
        return f"A built-in noise rule matches: {key.rule}."
    if status == "noise":
        reason = "N differs from its own control in the same way."
        if any(
            stats.key.shaped == key.shaped and stats.key.outcome is ControlOutcome.ODD_ONE_OUT for stats in all_stats
        ):
            new, control = count_pairs(ControlOutcome.ODD_ONE_OUT)
            reason += (
                f" N+1 alone differs in {count(new, 'pair')} and the control alone in {control:,}, which may be chance."
            )
        return reason
    if not noise_test.control_shows(key):
        had_control = any(stats.key.outcome is not ControlOutcome.NO_CONTROL for stats in all_stats)
        return "N never differs from its own control in this way." if had_control else "No noise rule matches."
    if key.outcome is ControlOutcome.FAR_OFF:
        new, control = count_pairs(ControlOutcome.FAR_OFF)
        return (
            f"The number varies, but N+1 is far from the other two in {count(new, 'pair')}, "
            f"and the control in {control:,}."
        )
    new, control = count_pairs(ControlOutcome.ODD_ONE_OUT)
    return f"This varies, but only N+1 differs in {count(new, 'pair')}, and only the control in {control:,}."


def find_noise_warnings(
    findings: list[Finding], stats: StatsByFinding, noise_test: NoiseTest
) -> list[tuple[Finding, str]]:
    """Returns each noise finding that may hide a real change, with the reason."""
    return [
        (finding, warning)
        for finding in findings
        if finding.status == "noise" and (warning := _noise_warning(finding, stats[finding_key(finding)], noise_test))
    ]


def _noise_warning(finding: Finding, all_stats: list[DifferenceStats], noise_test: NoiseTest) -> str | None:
    outcomes: Counter[ControlOutcome] = Counter()
    for stats in all_stats:
        outcomes[stats.key.outcome] += stats.pairs
    nearly_always = {outcome for outcome, pairs in outcomes.items() if pairs >= _NEARLY_ALL * finding.pairs}
    if ControlOutcome.THREE_VALUES in nearly_always and finding.base_type != "number":
        return "N, N+1 and the control all give different values here, so a change in numbers or ids would not show"
    if finding.comparator == "status":
        new, control = noise_test.count_pairs(all_stats[0].key, ControlOutcome.ODD_ONE_OUT, finding.routes)
        if new > control:
            return "N+1 gave another status more often than the control, but too seldom to rule out chance"
    if finding.pairs < _MIN_PAIRS_FOR_A_PATTERN:
        return None
    if ControlOutcome.TWO_AGAINST_BASE in nearly_always:
        return (
            "N+1 and the control agree here and N differs: check whether the control runs N+1, "
            "or both are configured differently from N"
        )
    if outcomes[ControlOutcome.UNCHANGED_IN_CONTROL] == finding.pairs:
        return (
            "a built-in rule expects a new value in every reply, but the control has the same value as N, "
            "so the change may be real"
        )
    return None
