"""Writes the sentences that say why a finding has its status, and why noise may still hide a change."""

from collections import Counter

from neo.batch.judging.findings import StatsByFinding, finding_key
from neo.batch.judging.noise.constant_values import Constant
from neo.batch.judging.noise.significance import NoiseTest
from neo.batch.pairing.accept_rules import AcceptRules
from neo.batch.pairing.control_outcome import ControlOutcome
from neo.batch.summary.difference_stats import DifferenceKey, DifferenceStats
from neo.batch.summary.route_table import RouteTable
from neo.comparators import TIMING
from neo.delta import Finding, Status
from neo.text.formatting import count, short_list, shorten

_NEARLY_ALL = 0.9
_MAX_UNDECIDED_REASONS = 3
_MIN_PAIRS_FOR_A_PATTERN = 10
DRIFT = "N+1 and the control agree here and N differs: their data has drifted, so refresh both snapshots"


def explain_status(
    status: Status,
    all_stats: list[DifferenceStats],
    routes: RouteTable,
    noise_test: NoiseTest,
    accept_rules: AcceptRules,
) -> str:
    """Explains the status of a finding by its stats with the most pairs."""
    key = min(all_stats, key=lambda stats: (-stats.pairs, stats.key.sort_key())).key
    final_routes = {routes.reported_name(key.pool, stats.key.route) for stats in all_stats}

    def count_pairs(outcome: ControlOutcome) -> tuple[int, int]:
        return noise_test.count_pairs(key, outcome, final_routes)

    if isinstance(key.rule, int):
        return accept_rules.rules[key.rule].reason
    if key.rule and status == "noise":
        return f"A built-in noise rule matches: {key.rule}."
    if constant := noise_test.constant(key):
        return _explain_constant(key, constant)
    if reason := noise_test.behaviour_reason(key):
        return reason
    if status == "undecided":
        return _explain_undecided(key, final_routes, noise_test)
    if key.rule:
        new, control = count_pairs(key.outcome)
        return (
            f"This looks like {key.rule}, but only N+1 differs in {count(new, 'pair')}, "
            f"and only the control in {control:,}."
        )
    if status == "noise" and not noise_test.control_shows(key) and noise_test.is_rare_reversal(key):
        return "This is rare, and the control differs from N in the reverse way at least as often."
    if status == "noise" and noise_test.is_drift(key):
        return "This is drift: N+1 and the control agree, and their data lacks the writes that only N got."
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
            f"This varies, but N+1 is far from the other two in {count(new, 'pair')}, and the control in {control:,}."
        )
    if key.outcome is ControlOutcome.NO_CONTROL:
        rates = noise_test.rates(key, final_routes)
        return (
            f"This varies, but N+1 differs in {rates.new:,} of {count(rates.without_control, 'pair')} without a "
            f"control, and the control in {rates.control:,} of the other {rates.with_control:,}."
        )
    new, control = count_pairs(ControlOutcome.ODD_ONE_OUT)
    return f"This varies, but only N+1 differs in {count(new, 'pair')}, and only the control in {control:,}."


def _explain_constant(key: DifferenceKey, constant: Constant) -> str:
    pairs = count(constant.pairs, "pair")
    if key.rule == TIMING:
        return f"This looks like {key.rule}, but each build has one value in all {pairs}."
    reason = f"N has many values here, but N+1 has the same one in all {pairs} that differ."
    if constant.pairs_to_settle:
        reason += f" About {count(constant.pairs_to_settle, 'pair')} on these routes would settle it."
    return reason


def _explain_undecided(key: DifferenceKey, routes: set[str], noise_test: NoiseTest) -> str:
    needed = count(noise_test.pairs_to_settle(key), "pair")
    if key.outcome is ControlOutcome.NO_CONTROL:
        return f"This varies, but these pairs have no control. About {needed} with a control would settle it."
    new, control = noise_test.count_pairs(key, key.outcome, routes)
    return (
        f"Only N+1 differs in {count(new, 'pair')}, and only the control in {control:,}, which is too few to tell. "
        f"About {needed} on these routes would settle it."
    )


def describe_undecided(findings: list[Finding]) -> list[str]:
    """Returns the reasons that the undecided findings give for an inconclusive verdict."""
    undecided = [finding for finding in findings if finding.status == "undecided"]
    reasons = [
        f"The change of {shorten(one.path, 140)} on {short_list(one.routes)} is undecided. {one.reason}"
        for one in undecided[:_MAX_UNDECIDED_REASONS]
    ]
    if more := len(undecided) - len(reasons):
        reasons.append(f"{count(more, 'more finding is', 'more findings are')} undecided.")
    return reasons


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
    if ControlOutcome.TWO_AGAINST_BASE in nearly_always and any(noise_test.is_drift(one.key) for one in all_stats):
        return DRIFT
    if ControlOutcome.TWO_AGAINST_BASE in nearly_always:
        return (
            "N+1 and the control agree here and N differs: check whether the control runs N+1, "
            "or both are configured differently from N"
        )
    return None
