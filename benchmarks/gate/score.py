"""Decides whether each build got the verdict that it should, and whether each target is met."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from benchmarks.gate.workspace import INCONCLUSIVE, ISSUES, PASS, Verdict, Workspace

_WORDS = {PASS: "passed", ISSUES: "had issues", INCONCLUSIVE: "inconclusive", None: "not judged"}
_LINES_OF_A_MISS = 6


class Target(NamedTuple):
    title: str
    exit_codes: tuple[int, ...]
    percent: int
    """This share of the builds must exit with one of the codes."""


class Build(NamedTuple):
    name: str
    target: Target
    judge: Callable[[Workspace], Verdict]


class Outcome(NamedTuple):
    build: Build
    exit_code: int | None
    """None if a step failed before the verdict."""
    output: str

    @property
    def is_miss(self) -> bool:
        return self.exit_code not in self.build.target.exit_codes

    def describe(self) -> str:
        lines = [line.strip() for line in self.output.split("\nWindow ")[0].splitlines() if line.strip()]
        details = [] if self.exit_code == PASS else lines[:_LINES_OF_A_MISS]
        return "\n    ".join([f"MISS {self.build.name}: {_WORDS[self.exit_code]}", *details])


def score(target: Target, outcomes: Sequence[Outcome]) -> tuple[bool, str]:
    """Return whether the target is met, and a line that says so. A build that was not judged always misses it."""
    own = [outcome for outcome in outcomes if outcome.build.target == target]
    hits = sum(not outcome.is_miss for outcome in own)
    codes = Counter(outcome.exit_code for outcome in own)
    is_met = 100 * hits >= target.percent * len(own) and None not in codes
    counts = ", ".join(f"{codes[code]} {words}" for code, words in _WORDS.items() if code in codes)
    result = "met" if is_met else "MISSED"
    return is_met, f"{target.title}: {hits} of {len(own)} ({counts}). The target of {target.percent}% is {result}."
