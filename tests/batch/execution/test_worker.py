import random
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import msgspec
import pytest
from msgspec.structs import replace

from neo.batch import plan
from neo.batch.execution import pair_limits, worker
from neo.batch.summary import tables
from neo.errors import NeoError
from tests.batch.pairing.test_match_calls import price, records, shop
from tests.batch.stores import compared, issues, put, sides, spots
from tests.support.processes import free_port, wait_until
from tests.support.records import START, a_response, an_id

PLUGIN = """
import os, signal, time
from pathlib import Path
from neo.comparators import Comparator

def compare(base, new):
    print("a comparator may print")
    if new == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    if new == "loop":
        while True:
            pass
    if new == "loop in C":
        sum(range(10**12))
    if new == "sleep":
        time.sleep(1000)
    if new.startswith("wait for "):
        gate = Path(new.removeprefix("wait for "))
        if not gate.exists():
            gate.with_suffix(".new").write_text(f"{os.getpid()} {os.getppid()}")
            gate.with_suffix(".new").rename(gate.with_suffix(".waiting"))
        while not gate.exists():
            time.sleep(0.05)
    return []

comparator = Comparator(["text/x-trap"], compare)
"""


def traffic(seed, count=150):
    """Some of everything: routes, noise, regressions, failures, calls, lone records."""
    chance, groups = random.Random(seed), []
    for number in range(count):
        at = START + timedelta(seconds=chance.randrange(170))
        path = chance.choice(
            [f"/items/{number}", f"/users/{chance.choice('abcdef')}{chance.choice('ghijk')}?k{number % 9}="]
        )
        bodies = [{"viewers": chance.randrange(3), f"k{chance.randrange(12)}": 1, "price": 5} for _ in range(3)]
        bodies[1]["price"] += chance.choice([0, 0, 1, 2, 3, 4])
        bodies[1] = chance.choice([bodies[1]] * 20 + [None, a_response(status=500)])
        group = sides(number, *bodies, path=path, at=at)
        groups.append(
            [replace(one, duration_ms=chance.uniform(1, 90), host=f"h{chance.randrange(30)}") for one in group]
        )
    for number in range(count, count + 10):
        groups += [records("BASE", shop(price(1)), number), records("NEW", shop(*[price(1)] * (number % 3)), number)]
    return groups


def scattered(folder, groups, uploads, seed):
    mixed = [record for group in groups for record in group]
    random.Random(seed).shuffle(mixed)
    for upload in range(uploads):
        put(folder, mixed[upload::uploads])
    return folder


def content(delta):
    """The ledger names the segments, so it alone may differ."""
    return msgspec.json.format(msgspec.json.encode(replace(delta, ledger=None))).decode().splitlines()


@pytest.fixture
def trap(tmp_path, monkeypatch):
    """Installs a comparator that misbehaves on request, and gives a function that makes such a pair."""
    info = tmp_path / "plugins" / "trap-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Name: trap\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[neo.comparators]\ntrap = trap:comparator\n")
    (info.parent / "trap.py").write_text(PLUGIN)
    monkeypatch.setattr(sys, "path", [*sys.path, str(info.parent)])
    monkeypatch.setenv("PYTHONPATH", str(info.parent))
    return lambda number, text: sides(
        number, *(a_response(body, content_type="text/x-trap") for body in ("fine", text))
    )


def test_the_delta_is_the_same_for_any_segments_and_number_of_workers(tmp_path, monkeypatch):
    monkeypatch.setattr(plan, "SMALLEST_SHARE", 1)
    expected = compared(put(tmp_path / "0", *traffic(1)))
    assert {"$.price", "status", "pricing GET /prices"} <= set(issues(expected))
    for uploads, workers in ((2, 1), (7, 4)):
        delta = compared(scattered(tmp_path / str(uploads), traffic(1), uploads, uploads), workers=workers)
        assert content(delta) == content(expected)
    monkeypatch.setattr("neo.batch.pairing.merge_segments.MOST_OPENED_AT_ONCE", 1)
    assert content(compared(tmp_path / "7")) == content(expected)


@pytest.mark.parametrize("limit", [3, 20, 10_000])
def test_summaries_merge_in_any_order_even_when_their_tables_overflow(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(tables, "LIMITS", dict.fromkeys(tables.LIMITS, limit))
    store = put(tmp_path, *traffic(limit))
    expected = compared(store)
    assert bool(spots(expected, "limit")) == (limit < 100)
    totals = expected.totals
    assert totals.pairs == totals.identical + totals.noise + totals.accepted + totals.issue + totals.uncompared
    assert totals.pairs == sum(route.pairs for route in expected.routes)
    for shares in (2, 5):

        def shuffled(units, workers, shares=shares):
            parts = [plan.replace(unit, share=share, shares=shares) for unit in units for share in range(shares)]
            return random.Random(shares).sample(parts, len(parts))

        monkeypatch.setattr("neo.batch.run.split", shuffled)
        assert content(compared(store)) == content(expected)


def test_a_delta_that_cuts_findings_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr("neo.batch.judging.build_delta.MOST_FINDINGS", 4)
    monkeypatch.setattr("neo.batch.judging.build_delta.MOST_WITH_AN_EXAMPLE", 3)
    delta = compared(put(tmp_path, *(sides(at, {name: 1}, {name: 2}) for at, name in enumerate("abcdef"))))
    assert [len(finding.examples) for finding in delta.findings] == [1, 1, 1, 0]
    assert [spot.count for spot in spots(delta, "limit")] == [2, 1]


def test_no_single_pair_can_crash_or_stall_a_run(tmp_path, trap, monkeypatch):
    store = put(
        tmp_path / "store",
        *(trap(number, text) for number, text in enumerate(["crash", "loop", "loop in C"], 1)),
        *(sides(number, {"a": 1}, {"a": 2}) for number in (0, 9)),
    )
    monkeypatch.setattr(pair_limits, "CPU_SECONDS", 0.5)
    delta = compared(store, workers=1)
    assert (delta.totals.pairs, delta.totals.uncompared, issues(delta)["$.a"].pairs) == (5, 3, 2)
    assert {spot.cause: spot.where for spot in spots(delta, "uncompared")} == {
        "Comparing crashed the worker (Killed).": [an_id(1)],
        "Comparing took more than 0.5 s.": [an_id(2), an_id(3)],
    }


def test_a_pair_that_waits_forever_ends_too(tmp_path, trap, monkeypatch):
    monkeypatch.setattr(pair_limits, "CPU_SECONDS", 0.2)
    assert compared(put(tmp_path / "store", trap(0, "sleep")), workers=1).totals.uncompared == 1


def test_a_worker_that_cannot_start_is_an_error_and_no_verdict(tmp_path, monkeypatch):
    monkeypatch.setattr(worker, "_SERVE", "raise SystemExit(9)")
    with pytest.raises(NeoError, match=r"keeps ending \(exit status 9\)"):
        compared(put(tmp_path, sides(0, "x", "x")), workers=1)


def test_a_dask_cluster_gives_the_same_delta_though_a_worker_is_killed_midway(tmp_path, trap, start):
    gate = tmp_path / "gate"
    store = put(tmp_path / "store", *traffic(2), trap(500, f"wait for {gate}"))
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    dask = [sys.executable, "-m", "dask"]
    quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    start([*dask, "scheduler", "--port", port, *quiet], port=port)
    options = ["--nthreads", 1, "--no-nanny", "--local-directory", tmp_path, *quiet]
    workers = {process.pid: process for process in (start([*dask, "worker", address, *options]) for _ in range(2))}
    wait_until(lambda: all("Registered to" in process.log for process in workers.values()), "both workers")

    with ThreadPoolExecutor() as threads:
        running = threads.submit(compared, store, scheduler=address, workers=None)
        try:
            wait_until(lambda: gate.with_suffix(".waiting").exists() or running.done(), "a worker to be midway")
            assert not running.done(), running.result().blind_spots
            workers[int(gate.with_suffix(".waiting").read_text().split()[1])].close()
        finally:
            gate.touch()
        delta = running.result()
    assert content(delta) == content(compared(store, workers=1))
    assert delta.totals.uncompared == 0
