import gzip
from random import Random

import pytest

from neo.sources.goreplay import read_goreplay
from neo.sources.saved_request import INCOMPLETE_BODY
from neo.sources.skipped import Skipped
from tests.sources.files import imported, read, run_import, save
from tests.support.programs import case

SEPARATOR = "\n🐵🙈🙉\n".encode()


def payload(kind, key, message, milliseconds=0):
    return b"%d %b %d 0\n%b%b" % (kind, key, (1767607200_000 + milliseconds) * 10**6, message, SEPARATOR)


def get(key, method=b"GET"):
    return payload(1, key, b"%b /%b HTTP/1.1\r\nHost: shop.test\r\n\r\n" % (method, key))


def sized(body, headers=b""):
    return b"%bContent-Length: %d\r\n\r\n%b" % (headers, len(body), body)


def chunked(body):
    return b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n0\r\n\r\n" % (len(body), body)


def reply(key, rest, kind=2):
    return payload(kind, key, b"HTTP/1.1 200 OK\r\n" + rest, 25)


def test_the_sample_is_one_request_with_its_headers(tmp_path):
    [request] = read(tmp_path, case("faults/requests.gor").read_bytes())
    assert (request.path, request.status, request.timestamp) == (b"/help", 200, 1767607200)
    assert list(request.headers) == [(b"Host", b"shop.example"), (b"Accept-Language", b"fi")]


@pytest.mark.parametrize("frame", [sized, chunked])
def test_a_capture_within_a_body_is_no_request(tmp_path, frame):
    body = b"x" + SEPARATOR + get(b"flush") + b"\r"
    requests = read(tmp_path, get(b"a") + reply(b"a", frame(body)) + get(b"b"))
    assert [request.path for request in requests] == [b"/a", b"/b"]
    assert requests[0].response.body_base64 == body


def test_replies_find_their_requests_in_any_order(tmp_path):
    early, replayed = reply(b"b", sized(b"B")), reply(b"a", sized(b"replayed"), kind=3)
    interim = payload(2, b"a", b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\n" + sized(b"A"))
    head = get(b"c", b"HEAD") + reply(b"c", b"Content-Length: 9\r\n\r\n")
    requests = read(tmp_path, gzip.compress(get(b"a") + early + get(b"b") + replayed + head + interim))
    assert [(each.path, each.response.body_base64, each.response.withheld) for each in requests] == [
        (b"/a", b"A", None),
        (b"/b", b"B", None),
        (b"/c", None, None),
    ]


def test_a_cut_or_broken_payload_costs_only_itself(tmp_path):
    post = b"POST /p HTTP/1.1\r\n"
    capture = payload(1, b"a", post + sized(b"12345")[:-2]) + payload(1, b"b", b"\x16\x03\r\n\r\n")
    skipped = Skipped()
    [request] = read(tmp_path, capture + b"/flush" + SEPARATOR + payload(1, b"c", post + chunked(b"ok")), skipped)
    assert request.body == b"ok"
    assert (skipped.counts[INCOMPLETE_BODY], skipped.counts.total()) == (1, 3)


def test_requests_come_before_the_file_is_read_to_its_end(tmp_path, monkeypatch):
    monkeypatch.setattr("neo.sources.goreplay._MAX_WAITING", 2)
    skipped = Skipped()
    requests = read_goreplay(save(tmp_path, get(b"a") + get(b"b") + get(b"c") + b"broken"), skipped)
    assert (next(requests).path, skipped.counts) == (b"/a", {})
    assert (len(list(requests)), skipped.counts.total()) == (2, 1)


def test_damage_anywhere_never_makes_a_request_of_a_reply(tmp_path):
    capture, rng = get(b"a") + reply(b"a", sized(b"GET /flush HTTP/1.1\r\n\r\n")) + get(b"b"), Random(1)
    for _ in range(200):
        at = rng.randrange(len(capture))
        damaged = capture[:at] + rng.randbytes(rng.randrange(2)) + capture[at + rng.randrange(9) :]
        assert b"/flush" not in [request.path for request in read_goreplay(save(tmp_path, damaged), Skipped())]


def test_an_import_is_decoded_and_masked(tmp_path):
    headers = b"Content-Type: application/json\r\nContent-Encoding: gzip\r\n"
    body = gzip.compress(b'{"password": "hunter2", "price": 5}')
    [record] = imported(save(tmp_path, get(b"a") + reply(b"a", sized(body, headers)) + get(b"b")))
    assert (record.request.url, record.duration_ms) == ("http://shop.test/a", 25)
    assert '"price": 5' in record.response.body
    assert "hunter2" not in record.response.body


def test_a_capture_without_replies_is_not_imported(tmp_path):
    result = run_import(save(tmp_path, get(b"a")))
    assert result.exit_code == 2
    assert "no HTTP request with a reply" in result.stderr


def test_the_line_ends_around_a_separator_do_not_matter(tmp_path):
    capture = get(b"a").replace(SEPARATOR, b"\r%b \r\n" % SEPARATOR.rstrip()) + get(b"b").rstrip()
    assert [request.path for request in read(tmp_path, capture)] == [b"/a", b"/b"]
