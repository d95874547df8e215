import json
from datetime import UTC, datetime, timedelta

import pytest

from neo.loss import Loss
from neo.storage import open_store, write_losses, write_records
from neo.storage.pruning import prune
from tests.storage.contents import files_in, records_in, run
from tests.support.records import START, a_record, an_id


def exported_ids(result):
    return [json.loads(line)["id"] for line in result.stdout.splitlines()]


def test_an_export_is_in_order_and_keeps_to_its_side_pool_and_window(tmp_path):
    store = open_store(tmp_path)
    write_records(store, [a_record(id=an_id(number)) for number in (0, 2000, 61_000, 62_000)])
    write_records(store, [a_record(id=an_id(1000)), a_record("NEW", an_id(1500)), a_record(id=an_id(1600), pool="b")])

    window = ["--since", "2026-01-05T10:17:01", "--until", "2026-01-05T10:18:02"]
    result = run("export", tmp_path, "--side", "BASE", "--pool", "shop", *window)

    assert exported_ids(result) == [an_id(1000), an_id(2000), an_id(61_000)]


def test_an_export_names_a_damaged_segment_prints_the_rest_and_fails(tmp_path):
    write_records(open_store(tmp_path), [a_record()])
    open_store(tmp_path).put("BASE/shop/2026-01-05/10/16-bad-0.jsonl.zst", b"junk")

    result = run("export", tmp_path)

    assert (result.exit_code, exported_ids(result)) == (2, [an_id()])
    assert "10/16-bad-0.jsonl.zst is damaged" in result.stderr


@pytest.mark.parametrize("kind", ["folder", "minio_store"])
def test_prune_deletes_old_records_and_nothing_else(kind, request, tmp_path):
    address = str(tmp_path / "mirror") if kind == "folder" else request.getfixturevalue(kind)
    store, around = open_store(address), open_store(address.removesuffix("/mirror"))
    old, young = (datetime.now(UTC) - timedelta(days=days) for days in (8, 6))
    for minute in (old, young):
        write_records(store, [a_record(side, an_id(at=minute)) for side in ("BASE", "NEW", "CONTROL")])
        write_losses(store, [Loss(minute=minute, pool="shop", host="a", cause="spool_full", count=1)])
    others = [
        "mirror-2/BASE/shop/2020-01-01/10/17-a-0.jsonl.zst",
        "mirror/BASE/shop/2020-01-01/10/17-a-0.jsonl.zst.bak",
        "mirror/BASE/shop/2020-13-01/10/17-a-0.jsonl.zst",
        "mirror/BASE/shop/keep/2020-01-01/10/17-a-0.jsonl.zst",
        "mirror/FLEET/shop/lease.json",
        "mirror/archive/shop/2020-01-01/10/17-a-0.jsonl.zst",
    ]
    for key in others:
        around.put(key, b"x")
    before = {stored.key for stored in around.list("")}

    assert "Would delete 4 files" in run("prune", address, "--older-than", "7d", "--dry-run").stdout
    assert {stored.key for stored in around.list("")} == before

    assert "Deleted 4 files" in run("prune", address, "--older-than", "7d").stdout
    assert {stored.key for stored in around.list("")} == {key for key in before if f"{old:%Y-%m-%d}" not in key}
    assert len(records_in(address)) == 3


def test_prune_keeps_a_minute_until_all_of_it_is_old_and_leaves_no_empty_folder(tmp_path):
    write_records(open_store(tmp_path), [a_record()])

    prune(open_store(tmp_path), START + timedelta(seconds=59))
    assert len(files_in(tmp_path)) == 1
    prune(open_store(tmp_path), START + timedelta(seconds=60))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(("suffix", "age", "cause"), [("", "7", "name the unit"), ("/NEW", "7d", "without a side")])
def test_prune_does_not_guess_what_to_delete(tmp_path, suffix, age, cause):
    write_records(open_store(tmp_path), [a_record()])

    result = run("prune", f"{tmp_path}{suffix}", "--older-than", age)

    assert (result.exit_code, len(files_in(tmp_path))) == (2, 1)
    assert cause in result.stderr
