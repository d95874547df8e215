"""Measures how `neo compare` scales with the number of pairs, and what a site of 350 million requests a day needs.

    python -m benchmarks.scale

The pairs are those of `benchmarks.comparing`: pages and JSON of 20 to 100 KB, all noisy, every tenth with a changed
price. They are masked and stored in a folder, over six minutes. The larger store repeats them under new ids in the
same minutes, so that each minute is ten times as full. Stored bytes are counted on the smaller one, where no body
repeats; its words come from a short list, so real pages may compress less well.

Each run is the whole command with its default workers. CPU time is that of all its processes, and memory is the peak
of the largest. A run on six pairs gives the cost of starting, which is taken off before rates are computed. The peer,
a plain DeepDiff and Beautiful Soup script, only compares: it reads no store and judges nothing. It takes a turn on 20
pairs after each run, so that both meet the same machine.
"""

import contextlib
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple

import psutil
from msgspec.structs import replace

from benchmarks.comparing import catalogue, cpu_seconds, peer, reply, repriced
from neo.delta import read_delta
from neo.masking import Masker
from neo.record import SIDES, Record, Request
from neo.rules import Rules
from neo.secret import MaskKey
from neo.storage import list_segments, open_store, write_records
from tests.support.processes import NEO
from tests.support.records import START, an_id

PAIRS = 480
MINUTES = 6
REQUESTS_A_DAY = 350_000_000
SECRET = "a secret for the benchmark"


class Run(NamedTuple):
    cpu: float
    wall: float
    megabytes: float


def exchanges() -> list[list[Record]]:
    """Returns the BASE, NEW and CONTROL records of each request."""
    rng, masker = Random(1), Masker(Rules().mask, MaskKey.from_secret(SECRET.encode()))
    made = []
    for number in range(PAIRS):
        kind, bytes_per_item = (("HTML", 450), ("JSON", 275))[number % 2]
        items = catalogue(rng.randrange(20_000, 100_000) // bytes_per_item, rng)
        shown = (items, repriced(items, len(items)) if number % 20 < 2 else items, items)
        headers = [("Host", "shop.test"), ("Accept", "*/*"), ("User-Agent", "Firefox/130"), ("Accept-Language", "en")]
        request = Request(method="GET", url=f"http://shop.test/{kind.lower()}/{number}?page=1", headers=headers)
        made.append(
            [
                masker.mask(
                    replace(reply(kind, side_items, rng), side=side, request=request, duration_ms=rng.uniform(20, 90))
                )
                for side, side_items in zip(SIDES, shown, strict=True)
            ]
        )
    return made


def fill(store: Path, made: list[list[Record]], pairs: int, sides: int) -> float:
    """Fills a store, and returns the stored bytes per request."""

    def records() -> Iterator[Record]:
        for number in range(pairs):
            mirror_id = an_id(number, START + timedelta(minutes=number * MINUTES // pairs))
            yield from (replace(record, id=mirror_id) for record in made[number % len(made)][:sides])

    write_records(open_store(store), records())
    return sum(segment.size for segment in list_segments(open_store(store))) / pairs


def run(store: Path, pairs: int, *options: str) -> Run:
    output, started, before = store.with_suffix(".json"), time.monotonic(), os.times()
    command = [*NEO, "compare", str(store), "--all", "-o", str(output), *options]
    peak = 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | {"MIRROR_SECRET": SECRET}) as process:
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, *(one.memory_info().rss for one in (process, *process.children())))
            time.sleep(0.1)
    after, totals = os.times(), read_delta(output).totals
    if (totals.pairs, totals.issue) != (pairs, sum(number % 20 < 2 for number in range(pairs))):
        raise SystemExit(f"the run found something other than what was planted: {totals}")
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return Run(cpu, time.monotonic() - started, peak / 1e6)


def main() -> None:
    made = exchanges()
    sizes = {"start": (MINUTES, 2), "small": (PAIRS, 2), "large": (10 * PAIRS, 2), "control": (PAIRS, 3)}
    with tempfile.TemporaryDirectory() as folder:
        stored = {name: fill(Path(folder, name), made, *size) for name, size in sizes.items()}
        runs, peer_seconds = {}, []
        for name, (pairs, _) in sizes.items():
            runs[name] = run(Path(folder, name), pairs)
            peer_seconds += [cpu_seconds(partial(peer, base, new)) for base, new, _ in made[:20]]
    for name, (cpu, wall, megabytes) in runs.items():
        label = f"{sizes[name][0]:,} pairs" + (" with a control" if name == "control" else "")
        print(f"{label}: {cpu:.1f} CPU s, {wall:.1f} s on the clock, {megabytes:.0f} MB in the largest process")
    net = {name: one.cpu - runs["start"].cpu for name, one in runs.items()}
    print(
        f"Ten times the pairs: {net['large'] / net['small']:.1f} times the CPU, "
        f"{runs['large'].megabytes / runs['small'].megabytes:.2f} times the memory; "
        f"{runs['large'].cpu / runs['large'].wall:.1f} of {os.cpu_count()} cores were busy"
    )
    rates = {"small": 10 * PAIRS / net["large"]}
    rates["control"] = rates["small"] * net["small"] / net["control"]
    peer_rate = len(peer_seconds) / sum(peer_seconds)
    print(
        f"{rates['small']:.0f} pairs per CPU second, the peer {peer_rate:.1f}: {rates['small'] / peer_rate:.0f} times"
    )
    body = sum(len(sides[0].response.body or "") for sides in made if sides[0].response) / PAIRS
    print(f"A body has {body / 1000:.0f} KB on average, and a pair takes {stored['small'] / 1000:.1f} KB in the store")
    for name, label in (("small", "without"), ("control", "with")):
        for percent in (1, 100):
            pairs = REQUESTS_A_DAY * percent / 100
            print(
                f"{REQUESTS_A_DAY:,} requests a day at {percent}%, {label} a control: "
                f"{pairs / 86_400 / rates[name]:.2f} cores all day, {pairs * stored[name] / 1e9:,.0f} GB a day"
            )


if __name__ == "__main__":
    main()
