"""What users stored with format 1 opens whole. The files beside this test are never written again."""

from datetime import UTC, datetime
from pathlib import Path

import neo
from neo.batch import WindowChoice, compare_store
from neo.reports import write_report
from neo.storage import open_store, read_losses
from tests.formats.reading import assert_opens_whole, uploaded_spool

FILES = Path(__file__).parent / "format-1"
STORE = str(FILES / "store")
SINCE, UNTIL, LATER = (datetime(2026, 1, 5, hour, tzinfo=UTC) for hour in (10, 11, 12))


def compared(choice):
    rules = neo.load_rules(FILES / "neo.toml")
    return compare_store(STORE, choice, rules, workers=0, secret=b"format-1", now=LATER).delta


def test_the_store_opens_whole():
    records = list(neo.read_store(STORE))
    assert len(records) == 13
    assert [record.failure for record in records if record.error] == ["timeout"]
    assert sum(bool(record.response and record.response.withheld) for record in records) == 2
    assert [(loss.cause, loss.count) for loss in read_losses(open_store(STORE), SINCE, UNTIL)] == [("spool_full", 1)]


def test_the_store_and_rules_give_the_same_fingerprints():
    delta = compared(WindowChoice(since=SINCE, until=UNTIL))
    assert {(found.path, found.status) for found in delta.findings} == {
        ("$.stock", "issue"),
        ("$.price", "accepted"),
        ("$.delivery.estimate", "accepted"),
    }
    stored = neo.read_delta(FILES / "delta.json")
    assert [found.fingerprint for found in delta.findings] == [found.fingerprint for found in stored.findings]
    assert delta.totals == stored.totals


def test_the_delta_opens_whole_and_renders(tmp_path):
    delta = neo.read_delta(FILES / "delta.json")
    assert_opens_whole(delta, (FILES / "delta.json").read_bytes())
    assert "47bcdd208f58" in write_report(delta, tmp_path).read_text()


def test_a_run_after_the_delta_counts_nothing_twice():
    delta = compared(WindowChoice(after=FILES / "delta.json"))
    assert (delta.window.since, delta.totals.pairs, delta.totals.late, delta.totals.lost) == (UNTIL, 0, 0, 0)


def test_the_spool_is_found_and_uploaded(tmp_path):
    store = uploaded_spool(FILES / "spool", tmp_path)
    assert [record.request.url for record in neo.read_store(store.address)] == ["http://shop.test/items/10"]
    assert [(loss.cause, loss.count) for loss in read_losses(store, SINCE, UNTIL)] == [("rate_cap", 7)]
