import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from neo.batch.execution import pair_limits, worker
from neo.errors import NeoError
from tests.batch.stores import blind_spots_of, compared, issues, sides, upload
from tests.batch.traffic import delta_lines, mixed_traffic
from tests.support.processes import free_port, wait_until
from tests.support.records import a_response, an_id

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


@pytest.fixture
def trap(tmp_path, monkeypatch):
    """Installs a comparator that misbehaves on request, and returns a function that makes such a pair."""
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


def test_no_single_pair_can_crash_or_stall_a_run(tmp_path, trap, monkeypatch):
    store = upload(
        tmp_path / "store",
        *(trap(number, text) for number, text in enumerate(["crash", "loop", "loop in C"], 1)),
        *(sides(number, {"a": 1}, {"a": 2}) for number in (0, 9)),
    )
    monkeypatch.setattr(pair_limits, "CPU_SECONDS", 0.5)
    delta = compared(store, workers=1)
    assert (delta.totals.pairs, delta.totals.uncompared, issues(delta)["$.a"].pairs) == (5, 3, 2)
    assert {spot.cause: spot.where for spot in blind_spots_of(delta, "uncompared")} == {
        "Comparing crashed the worker (Killed).": [an_id(1)],
        "Comparing took more than 0.5 s.": [an_id(2), an_id(3)],
    }


def test_a_pair_that_waits_forever_ends_too(tmp_path, trap, monkeypatch):
    monkeypatch.setattr(pair_limits, "CPU_SECONDS", 0.2)
    assert compared(upload(tmp_path / "store", trap(0, "sleep")), workers=1).totals.uncompared == 1


def test_a_worker_that_cannot_start_is_an_error_and_no_verdict(tmp_path, monkeypatch):
    monkeypatch.setattr(worker, "_SERVE", "raise SystemExit(9)")
    with pytest.raises(NeoError, match=r"keeps ending \(exit status 9\)"):
        compared(upload(tmp_path, sides(0, "x", "x")), workers=1)


def test_a_dask_cluster_gives_the_same_delta_though_a_worker_is_killed_midway(tmp_path, trap, start):
    gate = tmp_path / "gate"
    store = upload(tmp_path / "store", *mixed_traffic(2), trap(500, f"wait for {gate}"))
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
    assert delta_lines(delta) == delta_lines(compared(store, workers=1))
    assert delta.totals.uncompared == 0
