import random
import tracemalloc

import msgspec
import pytest
import zstandard

from neo.storage import (
    DamagedSegment,
    find_records,
    list_segments,
    open_store,
    read_segment,
    segment_writer,
    write_records,
)
from neo.storage.lines import compress
from tests.storage.contents import files_in, records_in
from tests.support.records import a_record, a_response, an_id


def test_a_segment_is_sorted_json_lines_of_one_minute_that_plain_zstd_reads(tmp_path):
    records = [a_record(id=an_id(number)) for number in (2, 60_000, 0, 1)]

    assert write_records(open_store(tmp_path), records) == 4

    first, second = files_in(tmp_path)
    assert first.startswith("BASE/shop/2026-01-05/10/17-")
    assert second.startswith("BASE/shop/2026-01-05/10/18-")
    lines = zstandard.decompress((tmp_path / first).read_bytes()).splitlines()
    assert [msgspec.json.decode(line)["id"] for line in lines] == [an_id(0), an_id(1), an_id(2)]


def test_a_segment_larger_than_one_read_comes_back_whole_from_s3(minio_store):
    noise = random.Random(1)
    records = [a_record(id=an_id(n), response=a_response(noise.randbytes(300_000).hex())) for n in range(8)]
    write_records(open_store(minio_store), records)

    assert list_segments(open_store(minio_store))[0].size > 2 * 1024 * 1024
    assert records_in(minio_store) == records


def test_writing_and_reading_hold_only_part_of_the_records_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(segment_writer, "_MAX_BUFFERED_BYTES", 1_000_000)
    store = open_store(tmp_path)
    body = a_response("x" * 20_000)
    tracemalloc.start()
    try:
        write_records(store, (a_record(id=an_id(n % 5 * 60_000 + n), response=body) for n in range(1000)))
        count = sum(1 for segment in list_segments(store) for _ in read_segment(store, segment))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert count == 1000
    assert peak < 5_000_000


def lines_of(*records):
    return compress(b"".join(msgspec.json.encode(record) + b"\n" for record in records))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "it is empty"),
        (lambda data: data[:-1], "ends too early"),
        (lambda data: data[:-1] + bytes([data[-1] ^ 1]), "corrupt"),
        (lambda data: data + b"trailing junk", "corrupt"),
        (lambda data: b"<html>an error page</html>", "line 1 is not a record"),
        (lambda data: lines_of(a_record(id=an_id(2)), a_record(id=an_id(1))), "line 2 is out of order"),
        (lambda data: lines_of(a_record("NEW")), "another side"),
        (lambda data: lines_of(msgspec.structs.replace(a_record(), format=2)), "format 2"),
    ],
)
def test_a_damaged_segment_is_named_with_its_cause(tmp_path, damage, cause):
    store = open_store(tmp_path)
    write_records(store, [a_record(id=an_id(number)) for number in range(3)])
    (segment,) = list_segments(store)
    store.put(segment.key, damage(store.get(segment.key)))

    with pytest.raises(DamagedSegment, match=f"{segment.key} is damaged: .*{cause}"):
        records_in(tmp_path)


def test_no_flipped_bit_passes_for_a_record(tmp_path):
    store = open_store(tmp_path)
    records = [a_record(id=an_id(number), response=a_response({"price": number})) for number in range(3)]
    write_records(store, records)
    (segment,) = list_segments(store)
    whole = store.get(segment.key)

    for position in range(len(whole)):
        (tmp_path / segment.key).write_bytes(whole[:position] + bytes([whole[position] ^ 1]) + whole[position + 1 :])
        try:
            assert next(read_segment(store, segment)) == records[0]
        except DamagedSegment:
            continue


def test_an_id_is_found_on_every_side_and_pool_once_even_beside_a_damaged_segment(tmp_path):
    store = open_store(tmp_path)
    wanted = [a_record(exchange="a"), a_record("NEW", exchange="b"), a_record("NEW", pool="stock", exchange="c")]
    write_records(store, [*wanted, a_record(id=an_id(1))])
    write_records(store, wanted[:1])
    store.put("NEW/shop/2026-01-05/10/17-bad-0.jsonl.zst", b"")
    damaged = []

    assert find_records(store, an_id(), damaged) == wanted
    assert [error.key for error in damaged] == ["NEW/shop/2026-01-05/10/17-bad-0.jsonl.zst"]
