"""Measures how `neo compare` scales with pairs and visitors, and what a site of 350 million requests a day needs.

    python -m benchmarks.scale [PAIRS]

The pairs are the generated ones of `benchmarks.comparing`, half pages and half JSON, and no body repeats. They are
masked and stored in a folder, over six minutes. The larger store has ten times as many in the same minutes. Their words
come from a short list, so real pages may compress less well.

Each visitor puts an item into a new cart, pays, and sees a page with the order's number. Each build issues its own ids
for the cart and the order, and sends the second to a payment service before any reply shows it. So every visit needs
the second pass. Every twentieth visit diverges, as N+1 fails to make its cart.

Each run is the whole command with its default workers. CPU time is that of all its processes, and memory is the peak
of the largest. A run on six pairs gives the cost of starting, which is taken off before rates are computed. The peer
takes a turn on 20 pairs after each run, so that both meet the same machine.
"""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import timedelta
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.comparing import KINDS, SECRET, generated, peer_seconds
from neo.delta import Totals, read_delta
from neo.http.heads import RequestHead
from neo.masking import Masker
from neo.record import Record, Request
from neo.rules import Rules
from neo.secret import MaskKey
from neo.storage import list_segments, open_store, write_records
from neo.visits import ValueMap
from tests.support.processes import NEO
from tests.support.records import START, a_record, a_response, an_id

PAIRS = 480
MINUTES = 6
REQUESTS_A_DAY = 350_000_000
KEY = MaskKey.from_secret(SECRET.encode())


class Run(NamedTuple):
    cpu: float
    wall: float
    megabytes: float
    stored_bytes: int
    totals: Totals

    def __str__(self) -> str:
        return f"{self.cpu:.1f} CPU s, {self.wall:.1f} s on the clock, {self.megabytes:.0f} MB in the largest process"


def run(records: Iterator[Record]) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        store, output = Path(folder, "store"), Path(folder, "delta.json")
        write_records(open_store(store), records)
        command = [*NEO, "compare", str(store), "--all", "-o", str(output)]
        started, before, peak = time.monotonic(), os.times(), 0
        with psutil.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | {"MIRROR_SECRET": SECRET}) as process:
            while process.poll() is None:
                with contextlib.suppress(psutil.Error):
                    peak = max(peak, *(one.memory_info().rss for one in (process, *process.children())))
                time.sleep(0.05)
        after, wall = os.times(), time.monotonic() - started
        cpu = after.children_user + after.children_system - before.children_user - before.children_system
        stored = sum(segment.size for segment in list_segments(open_store(store)))
        return Run(cpu, wall, peak / 1e6, stored, read_delta(output).totals)


def run_pairs(pairs: int, sides: int = 2) -> Run:
    ids = (an_id(number, START + timedelta(minutes=number * MINUTES // pairs)) for number in range(pairs))
    result = run(chain.from_iterable(generated(list(KINDS), ids, sides)))
    if (result.totals.pairs, result.totals.issue) != (pairs, sum(number % 20 < 2 for number in range(pairs))):
        raise SystemExit(f"the run found something other than what was planted: {result.totals}")
    print(f"{pairs:,} pairs{' with a control' * (sides > 2)}: {result}", flush=True)
    return result


def visit(number: int) -> Iterator[Record]:
    """Yield what the entry and the recorder of payments store. The steps are a minute apart."""
    values, carts = ValueMap(Rules().visits), (3_000_000 + number, 4_000_000 + number)
    orders = 5_000_000 + number, 6_000_000 + number
    made = [a_response({"id": cart}, 201) for cart in carts]
    steps = {
        "POST /carts": [made[0], made[1] if number % 20 else a_response({"error": "no"}, 500)],
        f"POST /carts/{carts[0]}/pay": [a_response("", 302, headers=[("Location", "/thank-you")])] * 2,
        "GET /thank-you": [a_response(f"<p>Your order number is {order}</p>") for order in orders],
    }
    for step, (line, replies) in enumerate(steps.items(), 1):
        mirror_id, (method, path) = an_id(number, START + timedelta(minutes=number % 3 + step)), line.split()
        head, _ = values.rewrite(RequestHead(method.encode(), path.encode(), []), b"")
        entry = {"visit": f"{number:016x}", "step": step, "role": "entry", "target": "new"}
        base, new = (
            a_record(side, mirror_id, response=reply, request=Request(method=method, url=url), exchange=side, **entry)
            for side, reply, url in zip(("BASE", "NEW"), replies, (path, head.path.decode()), strict=True)
        )
        yield from (base, values.follow(base, new, KEY))
        for side, order in zip(("BASE", "NEW"), orders if path.endswith("/pay") else (), strict=False):
            body, headers = json.dumps({"description": f"Order {order}"}), [("Content-Type", "application/json")]
            charge = Request(method="POST", url="/charges", headers=headers, body=body)
            yield a_record(side, mirror_id, request=charge, pool="pay", role="recorder", parent=side)


def run_visits(visitors: int) -> Run:
    result = run(map(Masker(Rules().mask, KEY).mask, chain.from_iterable(map(visit, range(visitors)))))
    if (result.totals.pairs, result.totals.issue) != (4 * visitors, len(range(0, visitors, 20))):
        raise SystemExit(f"the run found something other than what was planted: {result.totals}")
    print(f"{visitors:,} visitors: {result}", flush=True)
    return result


def print_growth(name: str, start: Run, small: Run, large: Run) -> None:
    print(
        f"Ten times the {name}: {(large.cpu - start.cpu) / (small.cpu - start.cpu):.1f} times the CPU, "
        f"{large.megabytes / small.megabytes:.2f} times the memory; "
        f"{large.cpu / large.wall:.1f} of {os.cpu_count()} cores were busy"
    )


def main(pairs: int) -> None:
    sample = list(generated(list(KINDS), map(an_id, range(20))))
    runs, turns = [], []
    for size in ((MINUTES, 2), (pairs, 2), (10 * pairs, 2), (5 * pairs, 3)):
        runs.append(run_pairs(*size))
        turns.append(peer_seconds(sample))
    start, small, large, control = runs
    print_growth("pairs", start, small, large)
    print_growth("visitors", start, run_visits(4 * pairs), run_visits(40 * pairs))
    rate, peer_rate = 10 * pairs / (large.cpu - start.cpu), len(turns) * len(sample) / sum(turns)
    print(f"{rate:.0f} pairs per CPU second, the peer {peer_rate:.1f}: {rate / peer_rate:.0f} times")
    print(f"A pair takes {small.stored_bytes / pairs / 1000:.1f} KB in the store")
    for label, one in (("without", large), ("with", control)):
        seconds, stored = (one.cpu - start.cpu) / one.totals.pairs, one.stored_bytes / one.totals.pairs
        for percent in (1, 100):
            a_day = REQUESTS_A_DAY * percent / 100
            print(
                f"{REQUESTS_A_DAY:,} requests a day at {percent}%, {label} a control: "
                f"{a_day * seconds / 86_400:.2f} cores all day, {a_day * stored / 1e9:,.0f} GB a day"
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else PAIRS)
