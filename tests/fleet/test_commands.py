import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from itertools import combinations
from pathlib import Path
from threading import Condition, current_thread, main_thread

import msgspec
import pytest

from neo.fleet.leases import Heartbeat, heartbeat_key
from neo.fleet.pick import stop
from neo.storage import open_store
from tests.storage.contents import run
from tests.support.processes import NEO


def write_heartbeats(store, *hosts, pool="shop", gone_for=-600, **fields):
    gone_at = datetime.now(UTC) - timedelta(seconds=gone_for)
    defaults = {"sickness": None, "targets": ("http://new-1:8080",), "percentage": 5, "mirroring": False}
    for host in hosts:
        heartbeat = Heartbeat(pool=pool, host=host, at=datetime.now(UTC), gone_at=gone_at, **defaults | fields)
        open_store(store).put(heartbeat_key(pool, host), msgspec.json.encode(heartbeat))


def pick(store, *flags):
    return set(json.loads(run("fleet", "pick", store, "--json", *flags).stdout)["hosts"])


def leased(store):
    pools = json.loads(run("fleet", "status", store, "--json").stdout)
    return {host["host"] for pool in pools for host in pool["hosts"] if host["picked"]}


def test_a_pick_keeps_healthy_hosts_and_replaces_the_sick_and_the_gone(minio_store):
    write_heartbeats(minio_store, *"abcde")
    kept, sick, gone = first = pick(minio_store, "--count", 3)
    assert pick(minio_store, "--count", 3) == first
    write_heartbeats(minio_store, sick, sickness="it answers 500")
    write_heartbeats(minio_store, gone, gone_for=1)

    result = run("fleet", "pick", minio_store, "--count", 3)

    assert leased(minio_store) == set("abcde") - {sick, gone}
    assert f"{kept}  kept" in result.stdout
    assert f"{sick} is released: its upstream is sick: it answers 500" in result.stderr
    assert f"{gone} is released: it has left" in result.stderr


def test_rotation_moves_to_other_hosts_at_random(tmp_path):
    write_heartbeats(tmp_path, *"abcde")
    picks = [pick(tmp_path, "--count", 2, "--rotate") for _ in range(40)]

    assert all(picks[turn].isdisjoint(picks[turn + 1]) for turn in range(39))
    assert len(set(map(frozenset, picks))) > 5


def test_too_few_hosts_exit_1_and_none_exits_2_leaving_the_lease(tmp_path):
    write_heartbeats(tmp_path, "a")
    write_heartbeats(tmp_path, "b", percentage=None)

    few = run("fleet", "pick", tmp_path, "--count", 2)
    none = run("fleet", "pick", tmp_path, "--target", "elsewhere")

    assert (few.exit_code, none.exit_code, leased(tmp_path)) == (1, 2, {"a"})
    assert "b was skipped: it has no MIRROR_PERCENTAGE" in few.stderr
    assert "allows only http://new-1:8080" in none.stderr
    assert pick(tmp_path, "--count", 2, "--percentage", "10%", "--target", "NEW-1, new-2") == {"a", "b"}


def test_a_stop_ends_every_pool_and_no_scheduled_pick_undoes_it(tmp_path):
    for pool in ("shop", "cart"):
        write_heartbeats(tmp_path, f"{pool}-1", pool=pool)
        pick(tmp_path, "--pool", pool, "--unless-stopped")
    assert "choose one with --pool" in run("fleet", "pick", tmp_path).stderr

    assert run("fleet", "stop", tmp_path, env={"MIRROR_POOL": "shop"}).exit_code == 0
    assert run("fleet", "pick", tmp_path, "--pool", "shop", "--unless-stopped").exit_code == 1
    assert leased(tmp_path) == set()

    assert pick(tmp_path, "--pool", "shop") == pick(tmp_path, "--pool", "shop", "--unless-stopped") == {"shop-1"}


def test_a_stop_ends_every_pool_though_its_output_cannot_be_written(tmp_path):
    for pool in ("cart", "shop"):
        write_heartbeats(tmp_path, f"{pool}-1", pool=pool)
        pick(tmp_path, "--pool", pool)
    with Path("/dev/full").open("w") as full:
        subprocess.run([*NEO, "fleet", "stop", tmp_path], stdout=full, stderr=full, timeout=150)
    pools = json.loads(run("fleet", "status", tmp_path, "--json").stdout)
    assert [pool["pool"] for pool in pools if pool["stopped_at"]] == ["cart", "shop"]


@pytest.mark.parametrize("stop_turns", list(combinations(range(7), 3)), ids=str)
def test_a_stop_stands_however_its_steps_fall_among_those_of_a_scheduled_pick(tmp_path, monkeypatch, stop_turns):
    write_heartbeats(tmp_path, "a")
    store, changed, ended = open_store(str(tmp_path)), Condition(), set()
    turns = ["stop" if turn in stop_turns else "pick" for turn in range(7)]

    def in_turn(step):
        def take_turn(self, key, *data):
            if not key.endswith("lease.json"):
                return step(self, key, *data)
            me = "pick" if current_thread() is main_thread() else "stop"
            with changed:
                assert changed.wait_for(lambda: not turns or turns[0] == me or ended, 60)
                del turns[:1]
                changed.notify_all()
                return step(self, key, *data)

        return take_turn

    def end(who):
        with changed:
            ended.add(who)
            changed.notify_all()

    for name in ("get", "put"):
        monkeypatch.setattr(type(store), name, in_turn(getattr(type(store), name)))
    with ThreadPoolExecutor(1) as thread:
        stopping = thread.submit(stop, store, "shop", datetime.now(UTC))
        stopping.add_done_callback(end)
        result = run("fleet", "pick", tmp_path, "--unless-stopped")
        end("pick")
    assert (stopping.exception(), leased(tmp_path)) == (None, set())
    assert (result.exit_code, "the pool shop was stopped" in result.stderr) in ((0, False), (1, True))


def test_a_stop_that_reaches_no_fleet_is_an_error(tmp_path):
    assert run("fleet", "stop", tmp_path).exit_code == 2
    write_heartbeats(tmp_path, "a")

    result = run("fleet", "stop", tmp_path, "--pool", "shpo")

    assert result.exit_code == 2
    assert "NO pool is stopped" in result.stderr
    assert "it has shop" in result.stderr


def test_status_lists_each_host_as_text_and_a_pick_forgets_those_long_gone(tmp_path):
    write_heartbeats(tmp_path, "web-1")
    write_heartbeats(tmp_path, "web-2", sickness="\x1b[2Jdown")
    write_heartbeats(tmp_path, "web-3", gone_for=60)
    write_heartbeats(tmp_path, "web-4", gone_for=2 * 86400)
    pick(tmp_path)

    rows = [line.split() for line in run("fleet", "status", tmp_path).stdout.splitlines()[2:]]

    assert [row[:3] for row in rows] == [
        ["web-1", "healthy", "picked"],
        ["web-2", "sick", "idle"],
        ["web-3", "gone", "idle"],
    ]
    assert rows[1][-1] == "\\x1b[2Jdown"


def test_a_lease_needs_a_unit_so_that_2_is_not_two_seconds(tmp_path):
    result = run("fleet", "pick", tmp_path, "--for", 2)
    assert (result.exit_code, "name the unit" in result.stderr) == (2, True)
