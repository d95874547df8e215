import itertools
import os
import random
import stat
import sys
import threading

import pytest

from neo.http.compression import ZSTD_MAGIC
from neo.loss import Loss
from neo.record import Sandboxed
from neo.storage import Spool, StoreError
from neo.storage.backends.folder import FolderStore
from neo.storage.spool import writer
from tests.storage.contents import files_in, losses_in, records_in
from tests.support.processes import free_port, wait_until
from tests.support.programs import ROOT
from tests.support.records import START, a_record, a_response, an_id
from tests.support.s3 import s3_client, start_minio

LIMIT = 100_000_000


@pytest.fixture
def open_spool(tmp_path, monkeypatch):
    for name, seconds in {"FLUSH": 0.02, "FIRST_JOURNAL": 0.05, "POLL": 0.05, "MAX_RETRY": 0.1}.items():
        monkeypatch.setattr(writer, f"_{name}_SECONDS", seconds)
    monkeypatch.setattr(writer, "_MAX_JOURNAL_SECONDS", 0.2)
    opened = []

    def open_spool(store=tmp_path / "store", limit=LIMIT):
        opened.append(Spool(tmp_path / "spool", str(store), limit))
        return opened[-1]

    yield open_spool
    for each in opened:
        each.close(30)


@pytest.fixture
def end_outage(tmp_path):
    """The store fails until this is called."""
    (tmp_path / "store").touch()
    return (tmp_path / "store").unlink


def add(spool, numbers, size=10):
    for number in numbers:
        spool.add(a_record(id=an_id(number), response=a_response(random.Random(number).randbytes(size).hex())))


def add_durably(spool, numbers, size=10):
    def handled():
        return spool.counts().spooled + sum(spool.counts().dropped.values())

    before = handled()
    add(spool, numbers, size)
    wait_until(lambda: handled() == before + len(numbers))


def ids_in(store):
    return sorted(record.id for record in records_in(store))


def ids(count):
    return [an_id(number) for number in range(count)]


def test_records_and_losses_reach_the_store_while_the_spool_is_open(open_spool, tmp_path):
    spool = open_spool()
    add(spool, range(500))
    for _ in range(3000):
        spool.add_loss(Loss(minute=START, pool="shop", host="web-1", cause="breaker_open", count=1))

    wait_until(lambda: spool.counts().stored == 500 and losses_in(tmp_path / "store") == {"breaker_open": 3000})
    assert ids_in(tmp_path / "store") == ids(500)
    wait_until(lambda: files_in(tmp_path / "spool") == [])


def test_what_waited_through_an_outage_arrives_once_in_few_segments(end_outage, open_spool, tmp_path):
    spool = open_spool()
    add(spool, [0])
    assert "is not a folder" in wait_until(lambda: spool.counts().store_error)
    for number in range(1, 20):
        add_durably(spool, [number])
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.glob("spool/**/*")} == {0o600, 0o700}

    end_outage()

    wait_until(lambda: spool.counts().stored == 20 and spool.counts().store_error is None)
    assert ids_in(tmp_path / "store") == ids(20)
    assert len(files_in(tmp_path / "store")) <= 3


def test_records_outlast_a_killed_s3_server(open_spool, start, tmp_path, monkeypatch):
    port = free_port()
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
    server = start_minio(start, tmp_path / "minio", port)
    s3_client(os.environ["AWS_ENDPOINT_URL"]).create_bucket(Bucket="neo")
    spool = open_spool("s3://neo/mirror/BASE")
    add(spool, range(100))
    wait_until(lambda: spool.counts().stored)

    server.kill()
    server.wait()
    add(spool, range(100, 200))
    wait_until(lambda: spool.counts().store_error)
    start_minio(start, tmp_path / "minio", port)

    wait_until(lambda: spool.counts().stored == 200)
    assert ids_in("s3://neo/mirror") == ids(200)


def test_an_upload_whose_answer_was_lost_is_stored_once(open_spool, tmp_path, monkeypatch):
    put, answers_lost = FolderStore.put, [True, True]

    def put_and_lose_the_answer(*arguments):
        put(*arguments)
        if answers_lost and answers_lost.pop():
            raise StoreError("no answer")

    monkeypatch.setattr(FolderStore, "put", put_and_lose_the_answer)
    spool = open_spool()
    add(spool, range(10))

    wait_until(lambda: spool.counts().stored == 10)
    assert (answers_lost, ids_in(tmp_path / "store")) == ([], ids(10))


def test_a_long_journal_gets_through_a_store_that_fails_again_and_again(open_spool, tmp_path, monkeypatch):
    put, attempts = FolderStore.put, itertools.count(1)

    def put_two_in_three(*arguments):
        if next(attempts) % 3 == 0:
            raise StoreError("slow down")
        put(*arguments)

    monkeypatch.setattr(FolderStore, "put", put_two_in_three)
    spool = open_spool()
    add(spool, range(0, 600_000, 60_000))

    wait_until(lambda: spool.counts().stored == 10)
    assert len(ids_in(tmp_path / "store")) == 10


def test_a_hung_store_holds_up_neither_writing_nor_closing(open_spool, tmp_path, monkeypatch):
    put, hanging, released = FolderStore.put, threading.Event(), threading.Event()
    monkeypatch.setattr(FolderStore, "put", lambda *arguments: (hanging.set(), released.wait(60), put(*arguments)))
    spool = open_spool()
    add(spool, range(5))
    assert hanging.wait(60)

    add_durably(spool, range(5, 10))
    wait_until(lambda: spool.counts().spooled == 10)
    assert spool.close(0.1) is False

    released.set()
    wait_until(lambda: ids_in(tmp_path / "store") == ids(10))


def test_a_full_spool_drops_and_counts_and_the_counts_reach_the_store(end_outage, open_spool, tmp_path):
    workers = [open_spool(limit=50_000), open_spool(limit=50_000)]
    for start in range(0, 200, 20):
        add_durably(workers[start // 20 % 2], range(start, start + 20), size=1000)
    assert 30_000 < sum(path.stat().st_size for path in tmp_path.glob("spool/*/*")) <= 50_000
    dropped = sum(worker.counts().dropped["spool_full"] for worker in workers)

    end_outage()

    wait_until(lambda: losses_in(tmp_path / "store") == {"spool_full": dropped})
    wait_until(lambda: len(ids_in(tmp_path / "store")) == 200 - dropped)
    wait_until(lambda: files_in(tmp_path / "spool") == [])
    add(workers[0], [999])
    wait_until(lambda: an_id(999) in ids_in(tmp_path / "store"))


def test_a_spool_that_cannot_be_written_still_reports_its_losses_and_recovers(open_spool, tmp_path, caplog):
    (tmp_path / "spool").touch()
    spool = open_spool()
    add(spool, range(1, 8))

    wait_until(lambda: losses_in(tmp_path / "store") == {"disk_error": 7})
    assert spool.counts().dropped == {"disk_error": 7}
    assert caplog.text.count("cannot write to the spool") == 1

    (tmp_path / "spool").unlink()
    add(spool, [0])
    wait_until(lambda: ids_in(tmp_path / "store") == ids(1))


def start_spool_process(start, tmp_path, script):
    preamble = (
        "import pathlib, resource, sys, time\n"
        "from neo.storage import Spool\n"
        "from tests.storage.spool.test_spool import add, add_durably\n"
        f"spool = Spool(pathlib.Path(sys.argv[1], 'spool'), sys.argv[1] + '/store', {LIMIT})\n"
    )
    return start([sys.executable, "-u", "-c", preamble + script, tmp_path], cwd=ROOT)


def test_a_write_that_the_disk_cuts_short_damages_nothing(start, tmp_path):
    script = (
        "resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))\n"
        "add_durably(spool, range(3)); add_durably(spool, range(100, 200), 1000); add(spool, range(3, 6))\n"
        "assert spool.close(60)"
    )
    process = start_spool_process(start, tmp_path, script)

    assert process.wait(60) == 0, process.log
    assert (ids_in(tmp_path / "store"), losses_in(tmp_path / "store")) == (ids(6), {"disk_error": 100})


def test_a_neighbour_uploads_what_a_killed_process_left(end_outage, open_spool, start, tmp_path):
    process = start_spool_process(start, tmp_path, "add_durably(spool, range(300)); print('durable'); time.sleep(60)")
    wait_until(lambda: "durable" in process.log)
    neighbour = open_spool()
    process.kill()
    process.wait()
    end_outage()

    wait_until(lambda: neighbour.counts().taken_over == 300)
    assert (neighbour.counts().stored, ids_in(tmp_path / "store")) == (0, ids(300))


def test_only_the_damaged_part_of_a_journal_is_lost_and_that_is_counted(end_outage, open_spool, tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "_FIRST_JOURNAL_SECONDS", 600)
    first = open_spool()
    for number in (0, 7, 1, 8):
        add_durably(first, [number])
    assert first.close(30) is False
    (journal,) = tmp_path.glob("spool/*/*")
    _, good, damaged, also_good, truncated = journal.read_bytes().split(ZSTD_MAGIC)
    journal.write_bytes(ZSTD_MAGIC.join([b"", good, damaged[:30] + b"??" + damaged[32:], also_good, truncated[:-9]]))
    end_outage()

    assert open_spool().close(30)
    assert (ids_in(tmp_path / "store"), losses_in(tmp_path / "store")) == (ids(2), {"spool_damaged": 2})


def test_spools_that_share_a_folder_keep_to_their_own_stores(open_spool, tmp_path):
    spools = [open_spool(tmp_path / name) for name in ("a", "a/BASE", "a", "b")]
    for start in range(0, 400, 40):
        for offset, each in enumerate(spools):
            add(each, range(start + offset, start + 40, 4))
        wait_until(lambda start=start: spools[0].counts().spooled > start / 4)

    assert all(each.close(30) for each in spools)
    assert ids_in(tmp_path / "b") == ids(400)[3::4]
    assert ids_in(tmp_path / "a") == sorted(set(ids(400)) - set(ids(400)[3::4]))
    assert sum(each.counts().stored + each.counts().taken_over for each in spools) == 400


def test_a_stalled_disk_bounds_the_buffer(open_spool, tmp_path, monkeypatch):
    stalled, released = threading.Event(), threading.Event()
    monkeypatch.setattr(writer, "_MAX_BUFFERED_BYTES", 10_000)
    monkeypatch.setattr(os, "fsync", lambda _: (stalled.set(), released.wait(60)))
    spool = open_spool()
    add(spool, [0])
    assert stalled.wait(60)

    add(spool, range(1, 101), size=500)
    released.set()

    assert spool.close(30)
    dropped = spool.counts().dropped["disk_slow"]
    assert dropped >= 90
    assert (len(ids_in(tmp_path / "store")), losses_in(tmp_path / "store")) == (101 - dropped, {"disk_slow": dropped})


def test_a_recorder_that_runs_or_has_ended_cleanly_is_not_taken_for_killed(open_spool, tmp_path):
    first = open_spool()
    first.add(a_record(role="recorder"))
    wait_until(lambda: first.counts().stored)
    assert [name.endswith(".watch") for name in files_in(tmp_path / "spool")].count(True) == 1
    assert open_spool().close(30) and first.close(30) and open_spool().close(30)
    assert (losses_in(tmp_path / "store"), files_in(tmp_path / "spool")) == ({}, [])


def test_an_entry_that_stores_a_sandboxs_calls_is_not_watched_as_a_recorder(open_spool, tmp_path):
    spool = open_spool()
    spool.add(a_record(role="recorder", sandbox=Sandboxed()))
    wait_until(lambda: spool.counts().stored)
    assert [name for name in files_in(tmp_path / "spool") if name.endswith(".watch")] == []
