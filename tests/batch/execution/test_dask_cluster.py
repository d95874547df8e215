"""Tests a result that Dask loses after its task has ended and before it is fetched."""

import sys

import distributed
import pytest

from neo.batch.execution import dask_cluster
from neo.errors import NeoError
from tests.support.processes import free_port, wait_until


def test_a_result_that_does_not_come_is_an_error_and_neither_skipped_nor_awaited_forever(tmp_path, start, monkeypatch):
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    dask = [sys.executable, "-m", "dask"]
    quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    start([*dask, "scheduler", "--port", port, *quiet], port=port)
    worker = start([*dask, "worker", address, "--nthreads", 1, "--no-nanny", "--local-directory", tmp_path, *quiet])
    monkeypatch.setattr(dask_cluster, "_RemoteTask", lambda task: task)
    wait = distributed.wait

    def time_out():
        raise TimeoutError("the disk did not answer")

    def wait_and_lose_the_worker(futures, *arguments, **options):
        waited = wait(futures, *arguments, **options)
        worker.close()
        wait_until(lambda: futures[0].status != "finished", "the result to be lost")
        monkeypatch.setattr(dask_cluster, "SECONDS_WITHOUT_WORKERS", 0.2)
        return waited

    with dask_cluster.connect(address) as connected:
        with pytest.raises(NeoError, match="gave up: the disk did not answer"):
            list(connected.run([time_out]))
        monkeypatch.setattr(distributed, "wait", wait_and_lose_the_worker)
        with pytest.raises(NeoError, match="has had no worker"):
            list(connected.run([lambda: 1]))
