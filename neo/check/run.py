"""Gives a replay its verdict."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace

from msgspec import structs

from neo.batch import CompareResult, WindowChoice, compare_store
from neo.check.repeats import repeat_rare, repeat_to_confirm
from neo.delta import Example
from neo.replay.other_causes import ANOTHER_CAUSE
from neo.replay.plan import Replay, ReplayResult, why_no_pass
from neo.replay.run import Replayer
from neo.replay.stored import Selection

Progress = Callable[[str], AbstractContextManager[Callable[[int, int], None]]]

_NUMBER = re.compile(r"\d+")
_ASKED_TWICE = (
    "N got each request twice, because it is also the control. If a changed number counts requests, as views do, "
    "start the control on its own copy of the data, or let all builds share one."
)


def judge_replay(
    plan: Replay,
    replayer: Replayer,
    counts: ReplayResult,
    *,
    repeats: int,
    workers: int | None,
    progress: Progress,
    say: Callable[[str], None],
) -> CompareResult:
    """The plan's store must hold this replay alone."""
    rules = plan.rules
    if isinstance(plan.source, Selection):  # The team's minimum is meant for an hour of traffic.
        rules = structs.replace(rules, criteria=structs.replace(rules.criteria, min_pairs=1))
        rules = structs.replace(rules, accept=(*rules.accept, *plan.source.choice.other_causes))

    def compare() -> CompareResult:
        with progress("Comparing") as advance:
            return compare_store(
                plan.store.address, WindowChoice(), rules, workers=workers, secret=plan.secret, on_progress=advance
            )

    result, reasons = compare(), why_no_pass(plan, counts)
    if isinstance(plan.source, Selection) and result.delta.verdict == "pass" and not reasons:
        result = repeat_to_confirm(result, replayer, plan.source.choice.needed_pairs, repeats, compare, say)
    result = _name_other_causes(repeat_rare(result, replayer, repeats, compare, say))
    if _may_count_its_control(plan, result):
        reasons.append(_ASKED_TWICE)
    if not reasons:
        return result
    delta = result.delta
    if delta.verdict == "issues":
        return replace(result, delta=structs.replace(delta, reasons=[*delta.reasons, *reasons]))
    reasons += delta.reasons if delta.verdict == "inconclusive" else []
    return replace(result, delta=structs.replace(delta, verdict="inconclusive", reasons=reasons))


def _may_count_its_control(plan: Replay, result: CompareResult) -> bool:
    if plan.targets.get("CONTROL") != plan.targets["BASE"] or result.delta.verdict != "issues":
        return False
    issues = (each for each in result.delta.findings if each.status == "issue" and each.comparator != "status")
    return any(each.examples and all(map(_is_higher_on_n, each.examples)) for each in issues)


def _is_higher_on_n(example: Example) -> bool:
    """Whether the two values differ only in their numbers, and N's are the higher."""
    base, new = str(example.base), str(example.new)
    base_numbers, new_numbers = ([(len(each), each) for each in _NUMBER.findall(text)] for text in (base, new))
    return _NUMBER.split(base) == _NUMBER.split(new) and base_numbers > new_numbers


def _name_other_causes(result: CompareResult) -> CompareResult:
    """Their rules are not the user's, so those that matched nothing are not listed."""
    delta = result.delta
    aside = {each.fingerprint for each in delta.findings if each.status == "accepted" and ANOTHER_CAUSE in each.reason}
    notes = [
        f"Another cause of the delta is still there, and counts as accepted here: {cause.title}"
        for cause in delta.causes
        if cause.status == "accepted" and not aside.isdisjoint(cause.fingerprints)
    ]
    idle_rules = [rule for rule in delta.idle_rules if rule.reason != ANOTHER_CAUSE]
    return replace(result, delta=structs.replace(delta, reasons=[*delta.reasons, *notes], idle_rules=idle_rules))
