"""Gives each difference of one pair its outcome: first by the accept and noise rules, and then by the control."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from neo.batch.pairing.accept_rules import AcceptRules
from neo.batch.pairing.control_outcome import (
    POTENTIAL_ISSUE,
    Change,
    CheckedDifference,
    ControlOutcome,
    changes_of,
    check_changes,
    check_guesses,
    judged_part,
    values_of,
)
from neo.comparators import DISTINCT_NOISE, GUESSED_NOISE
from neo.difference import Difference
from neo.routes import RoutePattern

WasExamined = Callable[[Difference], bool]
"""Says whether the place of a difference was compared with both other sides."""


@dataclass(slots=True)
class SortedChanges:
    """The changes of one fingerprint in one comparison, by the rule that covers them."""

    accepted: dict[int, list[Change]] = field(default_factory=dict)
    noise: list[Change] = field(default_factory=list)
    guesses: list[Change] = field(default_factory=list)
    uncovered: list[Change] = field(default_factory=list)
    growth: int = 0
    """The items that were added at the fingerprint's path, less those that were removed."""


def sort_changes(
    rules: AcceptRules, pool: str, request: RoutePattern, differences: Iterable[Difference]
) -> dict[str, SortedChanges]:
    by_fingerprint: defaultdict[str, SortedChanges] = defaultdict(SortedChanges)
    for difference in differences:
        fingerprint = difference.fingerprint(pool)
        changes = by_fingerprint[fingerprint]
        for change in changes_of(difference):
            if (rule := rules.find_rule(pool, request, fingerprint, difference, piece=change[1])) is not None:
                changes.accepted.setdefault(rule, []).append(change)
            elif noise := judged_part(change).noise:
                (changes.guesses if noise in GUESSED_NOISE else changes.noise).append(change)
            else:
                changes.uncovered.append(change)
    _set_growth(by_fingerprint.values())
    return by_fingerprint


def check_new(
    new: dict[str, SortedChanges],
    control: dict[str, SortedChanges],
    was_examined: WasExamined,
    mark: Callable[[CheckedDifference], CheckedDifference],
) -> list[CheckedDifference]:
    """For each fingerprint, the worst outcome comes first. `mark` adds what else the pair shows of a difference."""
    outcomes = []
    for fingerprint, changes in new.items():
        checked = list(map(mark, _check(fingerprint, changes, control.get(fingerprint), was_examined)))
        noise = [one for one in checked if one.outcome not in POTENTIAL_ISSUE]
        if not_noise := [one for one in checked if one.outcome in POTENTIAL_ISSUE] + _accepted(fingerprint, changes):
            outcomes += not_noise + [one._replace(is_repeat=True) for one in noise]
        else:
            outcomes += noise or [_noise(fingerprint, changes)]
    return outcomes


def check_control(
    control: dict[str, SortedChanges], new: dict[str, SortedChanges], was_examined: WasExamined
) -> list[CheckedDifference]:
    return [
        checked
        for fingerprint, changes in control.items()
        for checked in _check(fingerprint, changes, new.get(fingerprint), was_examined)
    ]


def _set_growth(all_changes: Iterable[SortedChanges]) -> None:
    """Sets the growth of the fingerprints that add or remove. An accepted change at the path makes it unknown."""
    growth: Counter[str] = Counter()
    unknown, resized = set(), []
    for changes in all_changes:
        unknown |= {accepted[0][0].path for accepted in changes.accepted.values()}
        if changes.uncovered and (first := changes.uncovered[0][0]).kind in ("added", "removed"):
            size = sum(difference.size for difference, _ in changes.uncovered)
            growth[first.path] += size if first.kind == "added" else -size
            resized.append((first.path, changes))
    for path, changes in resized:
        changes.growth = 0 if path in unknown else growth[path]


def _check(
    fingerprint: str, ours: SortedChanges, theirs: SortedChanges | None, was_examined: WasExamined
) -> list[CheckedDifference]:
    """Checks guessed noise, and the changes that no rule covers, against the third side. The worst comes first."""
    if not (changes := ours.uncovered or ours.guesses):
        return []
    if was_examined(changes[0][0]):
        theirs = theirs or SortedChanges()
        checked = list(check_guesses(fingerprint, ours.guesses, theirs.guesses + theirs.uncovered))
        if ours.uncovered:
            checked += check_changes(fingerprint, ours.uncovered, theirs.uncovered, (ours.growth, theirs.growth))
    else:
        alone = check_changes(fingerprint, ours.uncovered, ()) if ours.uncovered else ()
        checked = [one._replace(outcome=ControlOutcome.NO_CONTROL) for one in alone]
        checked += check_guesses(fingerprint, ours.guesses, None)
    checked.sort(key=lambda one: (one.outcome not in POTENTIAL_ISSUE, bool(one.rule), one.shaped))
    return checked[:1] + [one._replace(is_repeat=True) for one in checked[1:]]


def _accepted(fingerprint: str, ours: SortedChanges) -> list[CheckedDifference]:
    checked: list[CheckedDifference] = []
    for rule, changes in ours.accepted.items():
        not_noise = [change for change in changes if not judged_part(change).noise]
        not_noise = not_noise or [change for change in changes if judged_part(change).noise in GUESSED_NOISE]
        shown = (not_noise or changes)[0][0]
        checked.append(
            CheckedDifference(fingerprint, shown, ControlOutcome.ACCEPTED, not_noise, rule, is_repeat=bool(checked))
        )
    return checked


def _noise(fingerprint: str, ours: SortedChanges) -> CheckedDifference:
    distinct = [change for change in ours.noise if judged_part(change).noise in DISTINCT_NOISE]
    change = (distinct or ours.noise)[0]
    rule = judged_part(change).noise or ""
    return CheckedDifference(
        fingerprint, change[0], ControlOutcome.BUILT_IN_NOISE, distinct, rule, values=values_of(distinct)
    )
