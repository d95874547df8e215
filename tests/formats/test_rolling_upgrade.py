"""The real code of the first release, beside today's."""

import json
import subprocess
from collections import Counter
from datetime import timedelta

import pytest

from neo import load_rules, read_delta
from neo.batch import WindowChoice, compare_store
from neo.reports import write_report
from tests.formats.reading import assert_opens_whole
from tests.proxy.origin import Origin, reply
from tests.proxy.running import SECRET, Proxy, losses, records
from tests.support.processes import NEO, free_port, neo, wait_until
from tests.support.programs import FIRST_RELEASE_ABSENT, ROOT, program

FIRST_RELEASE = "2af110f"
EMAIL = "ada@example.com"


@pytest.fixture
def first_release(tmp_path):
    """The environment in which `python -m neo` runs it."""
    command = [program("git"), "archive", FIRST_RELEASE, "neo", "addons", "comparators", "reports"]
    archive = subprocess.run(command, cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"{FIRST_RELEASE_ABSENT}, {FIRST_RELEASE}: git fetch --unshallow")
    (folder := tmp_path / "first-release").mkdir()
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    return {"PYTHONPATH": str(folder), "MIRROR_SECRET": SECRET}


def shop(price):
    body = json.dumps({"price": price, "email": EMAIL}).encode()
    return Origin(lambda _: reply(body, b"Content-Type: application/json"))


def test_an_old_proxy_works_beside_a_new_recorder_and_collector_and_all_that_it_left_opens(
    first_release, start, tmp_path
):
    store, port = tmp_path / "store", free_port()

    def start_collector():
        command = [*NEO, "collector", store, "--listen", f"127.0.0.1:{port}"]
        return start(command, port=port, env={"MIRROR_SECRET": SECRET}, cwd=tmp_path)

    def ask(numbers):
        for number in numbers:
            assert entry.get(f"/items/{number}").status == 200
        return entry.settled()

    with shop(5) as base, shop("5") as new:
        collector = start_collector()
        shared = {"store": f"http://127.0.0.1:{port}", "rules": 'mirror.timeout = "1m"'}
        recorder = Proxy(start, tmp_path, new.url, **shared)
        settings = shared | {"target_hostname": recorder.url, "spool_dir": tmp_path / "spool"}
        entry = Proxy(start, tmp_path, base.url, env=first_release, **settings)
        assert "visits_open" in recorder.ready().metrics()
        assert "visits_open" not in entry.ready().metrics()
        entry.get("/logout")
        ask(range(5))
        wait_until(lambda: len(records(store)) == 10 and losses(store), "the records and the loss")

        assert collector.stop() == 0
        ask(range(5, 10))
        entry.stop()
        assert list((tmp_path / "spool").glob("*/*.journal.zst"))
        upgraded = Proxy(start, tmp_path, base.url, **settings)
        start_collector()
        upgraded.ready()
        recorder.stop()  # It would try the collector again only after some seconds.
        wait_until(lambda: len({record.exchange for record in records(store)}) == 20, "the spools to be uploaded")

    stored = {record.exchange: record for record in records(store)}.values()
    assert Counter((one.side, one.role) for one in stored) == {("BASE", "entry"): 10, ("NEW", "recorder"): 10}
    assert losses(store) == {"one_time_credential": 1}
    assert EMAIL not in repr(stored)

    path = tmp_path / "delta.json"
    done = neo("compare", store, "--all", "--workers", 1, "-o", path, env=first_release, cwd=tmp_path)
    assert done.returncode == 1, done.stderr
    old = read_delta(path)
    assert_opens_whole(old, path.read_bytes())
    (finding,) = old.findings
    assert finding.fingerprint in write_report(old, tmp_path / "report").read_text()
    done = neo("accept", path, finding.fingerprint, "--reason", "Strings now", env=first_release, cwd=tmp_path)
    assert done.returncode == 0, done.stderr

    def compared(choice):
        rules, later = load_rules(tmp_path / "neo.toml"), old.window.until + timedelta(hours=1)
        return compare_store(str(store), choice, rules, workers=0, secret=SECRET.encode(), now=later).delta

    today = compared(WindowChoice())
    assert [(one.fingerprint, one.status, one.pairs) for one in today.findings] == [
        (finding.fingerprint, "accepted", 10)
    ]
    after = compared(WindowChoice(after=path))
    assert (after.window.since, after.totals.pairs, after.totals.late, after.totals.lost) == (old.window.until, 0, 0, 0)
