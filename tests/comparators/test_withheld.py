import pytest

from neo.record import Response, Withheld
from tests.comparators.pairs import compared, token
from tests.support.records import a_response


def large(length, coding="identity", digest=None, **fields):
    headers = [("Content-Type", "application/json"), ("Content-Encoding", coding)]
    withheld = Withheld("past the capture limit", length, f"{length:x}" if digest is None else digest)
    return Response(status=200, headers=headers, withheld=withheld, **fields)


@pytest.mark.parametrize(
    ("base", "new", "types"),
    [
        (large(5_000_000), [], ["much shorter"]),
        ([], large(5_000_000), ["much longer"]),
        (large(5_000_000, "gzip"), {"error": token()}, ["much shorter"]),
        (large(5_000_000), a_response("", content_type="application/json"), ["much shorter"]),
        (large(20_000_000), large(6_000_000), ["much shorter"]),
        (large(6_000_000, "gzip"), large(20_000_000, "gzip"), ["much longer"]),
        (large(5_000_000), large(5_000_900), []),
        (large(60_000_000), large(6_000_000, "gzip"), []),
        (large(2_000, "gzip"), ["x" * 20_000], []),
        (large(3_000), {"jwt": token("token")}, []),
        (large(1_500), [token()] * 300, []),
    ],
)
def test_withheld_text_is_uncompared_and_a_very_different_length_is_an_issue(base, new, types):
    comparison = compared(base, new)
    assert ([one.new_type for one in comparison.differences], comparison.uncompared) == (types, "withheld text differs")


def test_the_same_bytes_under_another_encoding_are_a_fault():
    [difference] = compared(large(5_000_000), large(5_000_000, "gzip")).differences
    assert difference.new_type == "not compressed"


def test_a_body_that_was_not_read_may_have_the_same_fault():
    faulty = Response(status=200, headers=[("Content-Type", "application/json")], body="[]", faults=("not compressed",))
    assert compared(large(2, "gzip"), faulty).differences == []


def test_a_body_without_a_digest_equals_no_other():
    assert compared(large(5, digest=""), large(5, digest="")).uncompared


def test_a_fault_of_the_head_is_known_without_the_body():
    [difference] = compared(large(5_000_000), large(5_000_000, faults=("ambiguous framing",))).differences
    assert difference.new_type == "ambiguous framing"
