import gzip
import zlib

import brotli
import msgspec
import pytest
import zstandard

from neo.batch.severity import severity_of_difference
from neo.comparators import compare
from neo.record import Record, Request, Response
from tests.comparators.pairs import issues, records
from tests.masking.support import mask, masker
from tests.support.records import a_record

JSON, HTML, XML, XHTML = "application/json", "text/html", "application/xml", "application/xhtml+xml"
TEXT = '{"town": "Köln", "sizes": [' + ", ".join(map(str, range(200))) + "]}"
DATA = TEXT.encode()
PAGE = "<!doctype html><p>Köln</p>"
CODINGS = {"gzip": gzip.compress, "deflate": zlib.compress, "br": brotli.compress, "zstd": zstandard.compress}


def sent(data, content_type=JSON, coding=None, **fields):
    headers = [("Content-Type", content_type), *([("Content-Encoding", coding)] if coding else [])]
    return Response(status=200, headers=headers, body_base64=data, **fields)


def stored(record):
    return msgspec.json.decode(msgspec.json.encode(mask(record)), type=Record)


def faults(base, new):
    found = compare(base, new).differences
    return [(one.new_type, severity_of_difference(one)) for one in found if one.comparator == "fault"]


CASES = [
    *((sent(DATA), sent(DATA, coding=coding), "not compressed", "critical") for coding in CODINGS),
    *((sent(DATA), sent(CODINGS[name](DATA)[:-4], coding=name), "damaged encoding", "critical") for name in CODINGS),
    (sent(DATA), sent(gzip.compress(DATA)), "unlabelled compression", "critical"),
    (sent(DATA), sent(gzip.compress(gzip.compress(DATA)), coding="gzip"), "unlabelled compression", "critical"),
    (sent(DATA), sent(DATA, coding="lz4"), "unknown encoding", "critical"),
    (sent(DATA), sent(zlib.compress(DATA, wbits=-15), coding="deflate"), "bare deflate", "high"),
    (sent(DATA), sent(TEXT.encode("latin-1")), "JSON not in UTF-8", "critical"),
    (sent(DATA), sent(TEXT.encode("latin-1"), f"{JSON}; charset=latin1"), "JSON not in UTF-8", "critical"),
    (sent(DATA), sent(TEXT.encode("latin-1"), f"{JSON}; charset=utf-8"), "JSON not in UTF-8", "critical"),
    (sent(DATA), sent(TEXT.encode("utf-16")), "JSON not in UTF-8", "critical"),
    (sent(b"[1]"), sent("[1]".encode("utf-16le"), f"{JSON}; charset=utf-16le"), "JSON not in UTF-8", "critical"),
    (sent(DATA), sent(TEXT.encode("utf-8-sig")), "byte order mark", "high"),
    (sent(b'{"a": "x: NaN", "took": 1}'), sent(b'{"a": "x: NaN", "took": NaN}'), "NaN in JSON", "critical"),
    (sent(PAGE.encode(), f"{HTML}; charset=utf-8"), sent(PAGE.encode(), HTML), "undeclared charset", "high"),
    (sent(PAGE.encode("utf-8-sig"), HTML), sent(PAGE.encode("latin-1"), HTML), "undeclared charset", "high"),
    (sent(b"<p>\\xff", HTML), sent(b"<p>\xff", f"{HTML}; charset=utf-8"), "invalid bytes", "critical"),
    (sent(b"<p>", HTML), sent(b"<p>", f"{HTML}; charset=utf-7"), "unknown charset", "high"),
    (sent("<a>Köln</a>".encode(), XML), sent("<a>Köln</a>".encode("latin-1"), XML), "undeclared charset", "high"),
    (sent(b"<?xml version='1.0'?><a/>", XML), sent(b"\n<?xml version='1.0'?><a/>", XML), "malformed XML", "critical"),
    (sent(b"<html><br/></html>", XHTML), sent(b"<html><br></html>", XHTML), "malformed XML", "critical"),
]  # fmt: skip


@pytest.mark.parametrize("prepare", [stored, lambda record: record], ids=["stored", "unmasked"])
@pytest.mark.parametrize(("sound", "faulty", "fault", "severity"), CASES)
def test_a_fault_is_a_difference_unless_both_sides_have_it(prepare, sound, faulty, fault, severity):
    assert faults(*map(prepare, records(sound, faulty))) == [(fault, severity)]
    assert faults(*map(prepare, records(faulty, sound))) == [("sound", "low")]
    assert compare(*map(prepare, records(faulty, faulty)))[:2] == ([], None)


def test_a_fault_on_both_sides_hides_no_change():
    pair = records(sent(b'{"a": 1}', coding="gzip"), sent(b'{"a": 2}', coding="gzip"))
    assert issues(compare(*map(stored, pair))) == ["changed $.a"]


def test_a_page_may_name_its_own_charset():
    page = "<meta charset=utf-8><p>Köln".encode()
    assert faults(*map(stored, records(sent(page, f"{HTML}; charset=utf-8"), sent(page, HTML)))) == []


def test_an_imported_body_may_be_decompressed_already():
    pair = records(sent(DATA), sent(DATA, coding="gzip"))
    assert faults(*(stored(masker().mask(record, imported=True)) for record in pair)) == []


def test_a_kept_image_is_stored_decompressed_without_a_fault():
    image = b"\x89PNG" + bytes(40)
    pair = records(sent(image, "image/png"), sent(gzip.compress(image), "image/png", "gzip"))
    assert compare(*(mask(record, "keep_images = true") for record in pair)).differences == []


@pytest.mark.parametrize(
    ("accepted", "is_fault"),
    [("gzip", True), ("", True), ("gzip, br;q=0, *", True), ("gzip, BR;q=0.5", False), ("*", False)],
)
def test_a_reply_must_be_in_an_encoding_that_was_accepted(accepted, is_fault):
    request = Request(method="GET", url="/", headers=[("Accept-Encoding", accepted)])
    pair = records(sent(DATA), sent(brotli.compress(DATA), coding="br"), request=request)
    assert faults(*map(stored, pair)) == [("unaccepted encoding", "critical")] * is_fault


def test_two_equal_failures_are_no_agreement():
    pair = (a_record(side, error="closed", failure="reset") for side in ("BASE", "NEW"))
    assert compare(*pair).uncompared == "neither N nor N+1 gave a whole reply"
