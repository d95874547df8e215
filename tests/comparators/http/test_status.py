import msgspec
import pytest

from neo.comparators import compare
from neo.record import Request, Response, Withheld
from tests.comparators.pairs import excerpts_of, issues
from tests.support.records import a_record, a_response

OK = a_response({"id": 1}, headers=[("Cache-Control", "max-age=5")])


@pytest.mark.parametrize(
    ("new", "ending"),
    [
        (a_record("NEW", response=a_response("<h1>Oops</h1>", 500)), "500"),
        (a_record("NEW", error="no reply in 10 s", failure="timeout", duration_ms=10_000), "timeout"),
        (a_record("NEW", error="Connection refused"), "refused"),
        (a_record("NEW", response=Response(status=200, body='{"i', cut=True)), "cut short"),
    ],
)
def test_a_failure_is_one_difference(new, ending):
    [difference] = compare(a_record(response=OK, duration_ms=5), new).differences
    assert (difference.comparator, difference.base_type, difference.new_type) == ("status", "200", ending)


def test_the_context_of_a_failure_is_what_a_reader_sees():
    base, new = a_record(response=OK), a_record("NEW", response=a_response("<style>a{}</style><h1>Oops</h1>", 500))
    assert (
        excerpts_of(compare(base, new).differences[0], base, new)[1]
        == "500 Internal Server Error\ncontent-type: text/html\n\nOops"
    )


def test_the_body_of_another_success_is_still_compared():
    new = a_record("NEW", response=a_response({"id": 2}, 201))
    assert issues(compare(a_record(response=a_response({"id": 1})), new)) == ["changed status", "changed $.id"]


def withheld(side, digest, content_type="text/html", reason="too large", length=9, **fields):
    response = Response(status=200, headers=[("Content-Type", content_type)], withheld=Withheld(reason, length, digest))
    return a_record(side, response=response, **fields)


CONDITIONAL = Request(method="GET", url="http://shop.test/", headers=[("If-None-Match", '"1"')])
TIMEOUT = {"error": "timed out", "failure": "timeout", "duration_ms": 10_000}


@pytest.mark.parametrize(
    ("base", "new", "cause"),
    [
        (a_record(error="gone", failure="client_left"), a_record("NEW"), "the client left"),
        (a_record(duration_ms=12_000), a_record("NEW", **TIMEOUT), "N also outlasted"),
        (withheld("BASE", "a"), withheld("NEW", "b"), "withheld text differs"),
        (a_record(response=a_response("<p>a")), withheld("NEW", "b"), "withheld text differs"),
        (a_record(request=CONDITIONAL, response=a_response(status=304)), a_record("NEW", request=CONDITIONAL), "304"),
        (
            a_record(path="/app.3f9a1c2e.js"),
            a_record("NEW", path="/app.3f9a1c2e.js", response=a_response(status=404)),
            "asset",
        ),
    ],
)
def test_an_uncompared_pair_has_its_cause(base, new, cause):
    comparison = compare(base, new)
    assert cause in comparison.uncompared
    assert comparison.differences == []


@pytest.mark.parametrize("path", ["/app.js", "/jquery-3.7.1.min.js", "/photos/20260105.jpg", "/bootstrap5.css"])
def test_any_other_asset_that_is_gone_is_a_difference(path):
    assert issues(compare(a_record(path=path), a_record("NEW", path=path, response=a_response(status=404))))


def test_a_304_without_a_condition_is_a_difference():
    assert issues(compare(a_record(), a_record("NEW", response=a_response(status=304)))) == ["changed status"]


def test_withheld_bytes_compare_by_digest_under_one_key_and_by_length_under_two():
    base = withheld("BASE", "a", "image/png", "binary", mask_key="one")
    other = withheld("NEW", "b", "image/png", "binary", mask_key="one")
    assert compare(base, base).differences == []
    assert [one.comparator for one in compare(base, other).differences] == ["binary"]
    assert compare(base, msgspec.structs.replace(other, mask_key="two")).differences == []
    assert issues(compare(base, withheld("NEW", "b", "image/png", "binary", length=1, mask_key="two")))
