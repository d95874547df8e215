import asyncio
import errno
import subprocess
import threading

import pytest

from neo.capture import metrics
from neo.http.target import parse_target
from neo.mirroring.reload import ConfigWatcher
from neo.mirroring.runtime import MirrorRuntime
from neo.mirroring.shared_memory import SharedMemory
from neo.mirroring.visits import Door
from tests.mirroring.test_settings import ENTRY


def test_a_worker_counts_all_that_the_one_before_it_had_begun():
    shared = SharedMemory.create(1)
    counters = shared.worker_counters(0)
    for metric, count in [
        (metrics.REQUESTS_SEEN, 6),
        (metrics.REQUESTS_SAMPLED, 5),
        (metrics.COPIES_SENT, 3),
        (metrics.RECORDS_CAPTURED, 3),
    ]:
        counters.add(metric, count=count)

    async def succeed():
        await MirrorRuntime(ConfigWatcher(None), shared, 0, b"spare", parse_target("127.0.0.1:1")).close()

    asyncio.run(succeed())
    assert [
        counters.get(metric, "worker_died")
        for metric in (metrics.REQUESTS_PASSED, metrics.COPIES_DROPPED, metrics.RECORDS_DROPPED)
    ] == [1, 2, 3]


@pytest.fixture
def disk_answers(monkeypatch, tmp_path):
    """An entry's settings, on a host where starting a program hangs until this event is set, and then fails."""
    answers = threading.Event()

    def hang(*arguments, **options):
        assert answers.wait(60), "the event loop waited for the disk"
        raise OSError(errno.EIO, "the disk failed")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(subprocess, "Popen", hang)
    for name, value in ENTRY.items():
        monkeypatch.setenv(name, value)
    return answers


def test_traffic_does_not_wait_for_the_masking_process_to_start(disk_answers):
    async def start():
        runtime = MirrorRuntime(ConfigWatcher(None), SharedMemory.create(1), 0, b"spare", parse_target("127.0.0.1:1"))
        await asyncio.sleep(0)
        policy = runtime.capture.policy
        disk_answers.set()
        await runtime.close()
        return policy

    assert asyncio.run(start()).is_entry


def test_a_worker_that_replaces_another_can_take_captures_before_it_serves(disk_answers, monkeypatch):
    monkeypatch.setenv("MIRROR_MODE", "sandbox")
    monkeypatch.setenv("MIRROR_SECRET", "one-secret-for-all-hosts")
    monkeypatch.setattr("neo.mirroring.runtime._CAPTURE_LISTENER_SECONDS", 60)
    disk_answers.set()

    async def start():
        shared, upstream = SharedMemory.create(1), parse_target("127.0.0.1:1")
        runtime = MirrorRuntime(ConfigWatcher(None), shared, 0, b"spare", upstream, door=Door.create())
        await runtime.wait_until_ready(checks_store=False)
        policy = runtime.capture.policy
        await runtime.close()
        return policy

    assert asyncio.run(start()).in_sandbox
