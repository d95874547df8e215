import json

from neo.storage import open_store, write_records
from tests.storage.contents import run
from tests.support.records import a_record, an_id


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
