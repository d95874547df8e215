"""Replies that only the bytes on the wire show to be broken, through real proxies and `neo replay`."""

import gzip
import json

import pytest

from tests.proxy.origin import reply
from tests.proxy.running import SECRET, connect, receive, records
from tests.support.processes import neo

JSON = b"Content-Type: application/json"
BODY = '{"town": "Köln"}'.encode()


def chunked(*trailers, headers=()):
    head = [b"HTTP/1.1 200 OK", JSON, b"Transfer-Encoding: chunked", *headers]
    return b"\r\n".join([*head, b"", b"2", b"[]", b"0", *trailers, b"", b""])


REPLIES = {
    "/label": (reply(BODY, JSON), reply(BODY, JSON, b"Content-Encoding: br")),
    "/cut": (reply(BODY, JSON), reply(gzip.compress(BODY)[:-8], JSON, b"Content-Encoding: gzip")),
    "/latin": (reply(BODY, JSON), reply(BODY.decode().encode("latin-1"), JSON)),
    "/grpc": (chunked(b"grpc-status: 0"), chunked(b"grpc-status: 13")),
    "/length": (chunked(), chunked(headers=[b"Content-Length: 2"])),
    "/fold": (reply(BODY, JSON, b"X-A: b c"), reply(BODY, JSON, b"X-A: b\r\n c")),
    "/header": (reply(BODY, JSON, "X-A: ö".encode()), reply(BODY, JSON, "X-A: ö".encode("latin-1"))),
    "/both": (reply(BODY, JSON, b"Content-Encoding: gzip", b"X-A: b\r\n c"),) * 2,
    "/secret": tuple(chunked(b"X-Api-Key: planted-key", b"Server-Timing: db;dur=%d" % ms) for ms in (3, 4)),
}
ISSUES = [
    ("GET /cut", "fault", "damaged encoding", "critical"),
    ("GET /fold", "fault", "irregular header lines", "high"),
    ("GET /grpc", "trailer", "string", "critical"),
    ("GET /header", "fault", "header not in UTF-8", "high"),
    ("GET /label", "fault", "not compressed", "critical"),
    ("GET /latin", "fault", "JSON not in UTF-8", "critical"),
    ("GET /length", "fault", "ambiguous framing", "high"),
]


@pytest.fixture
def builds(origin):
    return origin(lambda seen: REPLIES[seen.path][0]), origin(lambda seen: REPLIES[seen.path][1])


def issues(store, tmp_path):
    assert neo("compare", store, "--all", "-o", tmp_path / "delta.json").returncode == 1
    findings = json.loads((tmp_path / "delta.json").read_text())["findings"]
    return sorted(
        (*found["routes"], found["comparator"], found["new_type"], found["severity"])
        for found in findings
        if found["status"] == "issue"
    )


@pytest.mark.parametrize("has_recorder", [False, True])
def test_faults_and_trailers_reach_the_delta_through_a_proxy(proxy, builds, tmp_path, has_recorder):
    base, new = builds
    recorder = proxy(new.url).ready() if has_recorder else None
    entry = proxy(base.url, target_hostname=(recorder or new).url).ready()
    for path in REPLIES:
        assert entry.get(path, {"Accept-Encoding": "gzip, br"}).status == 200
    for running in filter(None, (entry, recorder)):
        running.stop()
    assert issues(entry.store, tmp_path) == ISSUES
    assert "planted-key" not in repr(records(entry.store))


def test_faults_and_trailers_survive_a_replay_an_export_and_an_import(builds, tmp_path):
    (tmp_path / "urls.txt").write_text("\n".join(REPLIES))
    env = {"MIRROR_SECRET": SECRET}
    urls = "--base", builds[0].url, "--new", builds[1].url
    neo("replay", tmp_path / "urls.txt", *urls, "--store", tmp_path / "first", env=env)
    exported = neo("export", tmp_path / "first", env=env).stdout
    neo("import", "-", tmp_path / "second", input=exported, env=env)
    assert issues(tmp_path / "second", tmp_path) == ISSUES
    assert "planted-key" not in exported


def test_the_trailers_of_a_request_are_stored_masked_on_both_sides(proxy, origin):
    entry = proxy(origin().url, target_hostname=origin().url, methods="POST").ready()
    with connect(entry.port) as client:
        head = b"POST / HTTP/1.1\r\nHost: a\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n"
        client.sendall(head + b"1\r\nx\r\n0\r\nX-Sum: 7\r\nX-Api-Key: planted-key\r\n\r\n")
        receive(client)
    entry.stop()
    base, new = (record.request.trailers for record in records(entry.store))
    assert base == new
    assert (base[0], base[1][1][:8]) == (("X-Sum", "7"), "neo_key_")
