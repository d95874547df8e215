"""Unchanged builds, with noise and 1% loss. Every second one has a control, and the noise that needs one."""

import os
import threading
from collections import defaultdict
from pathlib import Path
from random import Random

from benchmarks.gate.shop import Noise, Shop
from benchmarks.gate.traffic import Traffic, lose_records, minutes_ago, records_of
from benchmarks.gate.workspace import Verdict, Workspace

_MINUTES = 40
_TAKES = 3


def _noise_of(number: int) -> Noise:
    return Noise.LISTS if number % 2 else Noise.BUILT_IN


def _record(workspace: Workspace, pairs: int, noise: Noise, traffic: Traffic) -> None:
    recorded = traffic.pairs(Shop(noise).requests(pairs, Random(traffic.seed)))
    lost = lose_records(recorded, Random(f"{traffic.seed} {traffic.take}"))
    workspace.add(records_of(recorded))
    workspace.report_lost(lost)


def judge_fresh_build(workspace: Workspace, seed: int, number: int, pairs: int) -> Verdict:
    """Judge a build that has requests, noise and losses of its own."""
    noise = _noise_of(number)
    traffic = Traffic(seed=f"{seed} {number}", start=minutes_ago(55), minutes=_MINUTES, control=noise is Noise.LISTS)
    _record(workspace, pairs, noise, traffic)
    return workspace.compare()


class Takes:
    """Makes large stores cheaply, since masking every record of every build would take longer than all else.

    The same requests are recorded a few times, each with other noise and losses. A build then takes each minute of each
    side from a take of its own choice. Each build is thus a fair sample, but the builds are not independent.
    """

    def __init__(self, workspace: Workspace, seed: int, pairs: int) -> None:
        self._workspace, self._seed, self._pairs = workspace, seed, pairs
        self._start = minutes_ago(55)
        self._stores: dict[tuple[Noise, int], Path] = {}
        self._locks = {(noise, take): threading.Lock() for noise in Noise for take in range(_TAKES)}

    def judge_build(self, workspace: Workspace, number: int) -> Verdict:
        self.make_store(workspace, number)
        return workspace.compare()

    def make_store(self, workspace: Workspace, number: int) -> Path:
        # Each build starts with another take, so that builds which run at once record different ones.
        stores = {
            take % _TAKES: self._store(_noise_of(number), take % _TAKES) for take in range(number, number + _TAKES)
        }
        for take, store in stores.items():
            for (side, minute), files in self._files_by_minute(store).items():
                if Random(f"{self._seed} {number} {side} {minute}").randrange(_TAKES) == take:
                    for file in files:
                        link = workspace.store / file.relative_to(store)
                        link.parent.mkdir(parents=True, exist_ok=True)
                        os.link(file, link)
        return workspace.store

    def _store(self, noise: Noise, take: int) -> Path:
        with self._locks[noise, take]:
            if (noise, take) not in self._stores:
                workspace = self._workspace.below(f"{noise.name.lower()}-{take}")
                traffic = Traffic(
                    seed=str(self._seed), start=self._start, minutes=_MINUTES, control=noise is Noise.LISTS, take=take
                )
                _record(workspace, self._pairs, noise, traffic)
                self._stores[noise, take] = workspace.store
            return self._stores[noise, take]

    def _files_by_minute(self, store: Path) -> dict[tuple[str, int], list[Path]]:
        """Group a store's files by side and by minutes since the start. The loss counts go with N+1's records."""
        files = defaultdict(list)
        for file in store.glob("*/*/*/*/*"):
            side = file.relative_to(store).parts[0].replace("LOSSES", "NEW")
            files[side, (int(file.name[:2]) - self._start.minute) % 60].append(file)
        return files
