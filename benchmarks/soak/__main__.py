"""Runs the proxy and the collector under load with faults, and checks that every request is accounted for.

    python -m benchmarks.soak [DURATION] [--mode requests|visits|sandbox] [--rate N] [--seed N]

Visitors ask an entry with two workers, which mirrors everything and sends its records to a collector. The run is a
series of rounds. Each has one fault, and ends once nothing is under way, so that the counts of one fault cannot cover
for the losses of another. Every fault of the mode comes once before any comes again.

It exits 1 unless all the checks of `audit.py` hold. The sandbox needs PostgreSQL and `make venvs`.
"""

import argparse
import contextlib
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil

from benchmarks.soak.audit import Round, audit
from benchmarks.soak.sites import SITES, Site
from benchmarks.soak.visitors import Visitors
from neo.text.quantities import parse_duration
from tests.support.processes import processes

SECONDS_BEFORE_FAULT, SECONDS_AFTER_FAULT = 1.5, 3


class CpuMeter:
    """Adds up the CPU of this process and all below it. Each is read now and then, since a fault may kill it."""

    def __init__(self) -> None:
        self._seconds: dict[psutil.Process, float] = {}

    def read(self) -> float:
        for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
            with contextlib.suppress(psutil.NoSuchProcess):
                self._seconds[process] = sum(process.cpu_times()[:2])
        return sum(self._seconds.values())


def run(site: Site, seconds: float, rate: float, chance: random.Random) -> list[Round]:
    faults, pending, rounds, sizes, cpu = site.faults(), [], [], [], CpuMeter()
    visitors = Visitors(site.entry.port, site.visit, rate)
    began_at, cpu_before, counted = time.monotonic(), cpu.read(), site.settle()
    while time.monotonic() - began_at < seconds or len(rounds) < len(faults):
        pending = pending or chance.sample(list(faults), len(faults))
        name = pending.pop()
        with visitors.asking() as outcome:
            time.sleep(SECONDS_BEFORE_FAULT)
            cpu.read()
            faults[name]()
            time.sleep(SECONDS_AFTER_FAULT)
        before, counted = counted, site.settle()
        rounds.append(Round(name, outcome.answered, outcome.failures, counted - before))
        sizes.append(site.megabytes())
    took, answered = time.monotonic() - began_at, sum(len(each.answered) for each in rounds)
    drawn = Counter(each.fault for each in rounds)
    print("faults:", ", ".join(f"{name} x{count}" for name, count in sorted(drawn.items())))
    print(f"{took:.0f} s, {answered / took:.1f} requests a second, {(cpu.read() - cpu_before) / took:.2f} cores")
    print(f"the entry's memory: {sizes[0]:.0f} MB at first, {max(sizes):.0f} at most, {sizes[-1]:.0f} at the end")
    return rounds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("duration", nargs="?", type=parse_duration, default="10m")
    parser.add_argument("--mode", choices=SITES, default="requests")
    parser.add_argument("--rate", type=int, choices=range(1, 161), default=12, metavar="N", help="requests a second")
    parser.add_argument("--seed", type=int, default=1, help="it draws the order of the faults")
    options = parser.parse_args()
    chance = random.Random(options.seed)
    folder = Path(tempfile.mkdtemp(prefix="neo-soak-"))
    with contextlib.ExitStack() as stack:
        site = SITES[options.mode](stack, stack.enter_context(processes()), folder, chance)
        problems = audit(site, run(site, options.duration, options.rate, chance))
    if problems:
        sys.exit("\n".join([*problems[:20], f"the store is kept in {folder}"]))
    shutil.rmtree(folder)
    print("every request is accounted for")


if __name__ == "__main__":
    main()
