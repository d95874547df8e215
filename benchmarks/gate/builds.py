"""Lists the builds of each part of the benchmark, with their names and targets."""

from collections.abc import Iterator, Sequence
from functools import partial

from benchmarks.gate.faults import FAULTS
from benchmarks.gate.score import Build, Target
from benchmarks.gate.trial import CIRCUMSTANCES, ShopRules, Trial
from benchmarks.gate.unchanged import Takes, judge_fresh_build
from benchmarks.gate.workspace import INCONCLUSIVE, ISSUES, PASS, Verdict, Workspace

BROKEN = Target("Broken builds stopped", (ISSUES, INCONCLUSIVE), 100)
TWINS = Target("Their unbroken twins passed", (PASS,), 99)
SMALL = Target("Unchanged builds of 200 pairs passed", (PASS,), 99)
LARGE = Target("Unchanged builds of 20,000 pairs passed", (PASS,), 99)
UNCHANGED_BUILDS = 100


def broken_builds(root: Workspace, seed: int, circumstances: Sequence[str]) -> Iterator[list[Build]]:
    """Yield each broken build together with its twin."""
    rules = ShopRules(root.below("shop-rules"))

    def judge(fault: str, circumstance: str, broken: bool, workspace: Workspace) -> Verdict:
        trial = Trial(workspace, f"{seed} {fault}", CIRCUMSTANCES[circumstance], broken)
        trial.start_with(rules)
        return FAULTS[fault](trial)

    for fault in FAULTS:
        for circumstance in circumstances:
            yield [
                Build(f"{fault}+{circumstance}", BROKEN, partial(judge, fault, circumstance, True)),
                Build(f"{fault}+{circumstance}+twin", TWINS, partial(judge, fault, circumstance, False)),
            ]


def small_builds(seed: int) -> Iterator[list[Build]]:
    for number in range(UNCHANGED_BUILDS):
        yield [Build(f"small/{number}", SMALL, partial(judge_fresh_build, seed=seed, number=number, pairs=200))]


def large_builds(root: Workspace, seed: int) -> Iterator[list[Build]]:
    takes = Takes(root.below("takes"), seed, 20_000)
    for number in range(UNCHANGED_BUILDS):
        yield [Build(f"large/{number}", LARGE, partial(takes.judge_build, number=number))]
