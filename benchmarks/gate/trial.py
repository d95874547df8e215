"""A trial: one build, broken or not, judged in some circumstances. A fault is a function that runs a trial."""

import shutil
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import NamedTuple

from benchmarks.gate.shop import Noise, Shop
from benchmarks.gate.traffic import Pair, Traffic, lose_records, minutes_ago, records_of
from benchmarks.gate.workspace import ISSUES, Verdict, Workspace

SHOP_PAIRS = 200
"""With this many healthy pairs beside it, a faulty route stays below the 5% of a pool that may be missing."""


class Circumstances(NamedTuple):
    noise: bool = False
    accept: bool = False
    loss: bool = False


CIRCUMSTANCES = {
    "plain": Circumstances(),
    "noise": Circumstances(noise=True),
    "accept": Circumstances(accept=True),
    "loss": Circumstances(loss=True),
    "all": Circumstances(noise=True, accept=True, loss=True),
}


class ShopRules:
    """The rules that `neo accept` writes for the shop's intended changes. They are made once, for all trials."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._lock = threading.Lock()

    def file(self) -> Path:
        with self._lock:
            if not self._workspace.rules.exists():
                requests = Shop(Noise.NONE, intended_changes=True).requests(SHOP_PAIRS, Random("earlier"))
                self._workspace.add(records_of(Traffic(seed="earlier", start=minutes_ago(300)).pairs(requests)))
                self._workspace.compare(expect=[ISSUES])
                self._workspace.accept_all(self._workspace.rules)
        return self._workspace.rules


@dataclass(frozen=True)
class Trial:
    workspace: Workspace
    seed: str
    circumstances: Circumstances
    broken: bool
    """False for the twin, which has the same seed and circumstances."""

    def start_with(self, rules: ShopRules) -> None:
        if self.circumstances.accept:
            shutil.copy(rules.file(), self.workspace.rules)

    @property
    def traffic(self) -> Traffic:
        """Traffic that is too old for any of its requests to be pending."""
        return Traffic(seed=self.seed, start=minutes_ago(40), broken=self.broken)

    @property
    def shop(self) -> Shop:
        """It has no rotating list. A false alarm there would stop a broken build whose fault was missed."""
        return Shop(Noise.VALUES if self.circumstances.noise else Noise.NONE, self.circumstances.accept)

    def store(self, pairs: Sequence[Pair], traffic: Traffic) -> None:
        """Store these pairs beside the shop's. Only the shop's are lost, so a loss never removes the fault itself."""
        requests = self.shop.requests(SHOP_PAIRS, Random(traffic.seed))
        shop_pairs = replace(traffic, control=self.circumstances.noise).pairs(requests)
        if self.circumstances.loss:
            self.workspace.report_lost(lose_records(shop_pairs, Random(self.seed)))
        self.workspace.add(records_of([*shop_pairs, *pairs]))

    def judge(self, pairs: Sequence[Pair] = ()) -> Verdict:
        self.store(pairs, self.traffic)
        return self.workspace.compare()

    def accept_earlier(self, pairs: Sequence[Pair], expect: Sequence[int] = (ISSUES,)) -> None:
        """Compare an earlier run in a store of its own, and add rules for all of its issues to the trial's."""
        earlier = self.workspace.below("earlier")
        earlier.add(records_of(pairs))
        if earlier.compare(expect=expect).exit_code == ISSUES:
            earlier.accept_all(self.workspace.rules)


Fault = Callable[[Trial], Verdict]
