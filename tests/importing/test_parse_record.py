from datetime import UTC, datetime

import msgspec
import pytest

from neo.importing.parse_record import parse_record
from neo.record import Request, Response, Sandboxed, Withheld
from tests.storage.contents import a_line
from tests.support.records import a_record, an_id


def test_another_interceptors_variants_are_accepted():
    line = b"""{"id": "%s", "side": "new", "started_at": "2026-01-05 10:17:00", "duration_ms": "12", "build": 7,
        "request": {"method": "get", "url": "/a", "headers": {"Accept": ["a", "b"], "Content-Length": 0}},
        "response": {"status": "200", "headers": [{"name": "ETag", "value": "x"}], "body": {"n": 1.10}},
        "trace": "ignored"}""" % an_id().upper().replace("-", "").encode()

    record = parse_record(line, None, "default")

    assert (record.id, record.side, record.pool, record.build) == (an_id(), "NEW", "default", "7")
    assert (record.started_at, record.duration_ms) == (datetime(2026, 1, 5, 10, 17, tzinfo=UTC), 12)
    assert record.request.method == "GET"
    assert record.request.headers == [("Accept", "a"), ("Accept", "b"), ("Content-Length", "0")]
    assert (record.response.status, record.response.headers) == (200, [("ETag", "x")])
    assert record.response.body == '{"n": 1.10}'


def test_every_field_of_a_record_but_its_claim_to_rules_comes_through():
    withheld = Withheld("too large", 9, "ab12")
    record = a_record(
        request=Request(method="GET", url="/", headers=[("A", "b")], body_base64=b"\xff", cut=True),
        response=Response(status=200, withheld=withheld, trailers=[("grpc-status", "0")], faults=("not compressed",)),
        **dict.fromkeys(["error", "build", "parent", "exchange", "target", "mask_key"], "text"),
        duration_ms=1.5,
        failure="reset",
        role="entry",
        recorded_status=200,
        visit="0123456789abcdef",
        step=3,
        unfollowed="lost_copy",
        mapped_values=2,
        stubbed="lost",
        sandbox=Sandboxed(uncompared="fenced", served=3),
    )
    assert [name for name in record.__struct_fields__ if getattr(record, name) is None] == ["mask_rules"]

    assert parse_record(msgspec.json.encode(record), None, "default") == record


@pytest.mark.parametrize("time", [1767608220, 1767608220000, "1767608220000000000", "2026-01-05T11:17+01:00", None])
def test_a_time_is_read_in_any_unit_or_from_the_id(time):
    record = parse_record(a_line(started_at=time).encode(), None, "default")

    assert record.started_at == datetime(2026, 1, 5, 10, 17, tzinfo=UTC)


def test_a_fault_cannot_carry_text_past_masking():
    line = msgspec.json.encode(a_record(response=Response(status=200, faults=("ann@example.com",))))
    with pytest.raises(ValueError, match=r"`response\.faults` names a fault") as error:
        parse_record(line, None, "default")
    assert "ann" not in str(error.value)
