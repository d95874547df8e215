import gzip
import io
from random import Random

from mitmproxy.http import Headers, Request, Response
from mitmproxy.io import FlowWriter
from mitmproxy.test import tflow

from neo.sources.mitmproxy_flows import read_flows
from neo.sources.skipped import Skipped
from tests.sources.files import imported, read, save


def a_flow(url="https://shop.test/a?b=1", method="GET", body=b"", headers=()):
    flow = tflow.tflow(req=Request.make(method, url, body, Headers(headers)))
    flow.response = Response.make(201, b'{"price": 5}', {"Content-Type": "application/json"})
    flow.response.encode("br")
    return flow


def written(*flows):
    file = io.BytesIO()
    for flow in flows:
        FlowWriter(file).add(flow)
    return file.getvalue()


def test_a_file_that_mitmproxy_wrote_gives_the_requests_of_its_first_site(tmp_path):
    post = a_flow(method="POST", body=b"\xff\x00", headers=[(b"cookie", b"a=1"), (b"cookie", b"b=2")])
    streamed = a_flow(method="POST", body=b"large")
    streamed.request.raw_content = None
    skipped = Skipped()
    [request] = read(
        tmp_path, gzip.compress(written(tflow.ttcpflow(), post, a_flow("http://ads.test/"), streamed)), skipped
    )
    assert (request.method, request.path, request.body, request.status) == ("POST", b"/a?b=1", b"\xff\x00", 201)
    assert (request.origin, dict(request.headers)[b"Cookie"]) == ("https://shop.test", b"a=1; b=2")
    assert list(skipped.counts.values()) == [1, 1, 1]


def test_an_import_keeps_replies_errors_and_what_is_unknown(tmp_path):
    streamed = a_flow()
    streamed.response.raw_content = None
    failed = a_flow()
    failed.response, failed.error = None, tflow.terr()
    whole, unknown, error = imported(save(tmp_path, written(a_flow(), streamed, failed)))
    assert (whole.response.body, unknown.response.withheld.digest, error.response) == ('{"price": 5}', "", None)


def test_a_cut_file_gives_its_whole_flows(tmp_path):
    skipped = Skipped()
    assert len(read(tmp_path, written(a_flow(), a_flow())[:-9], skipped)) == 1
    assert "from flow 2 on" in skipped.format_lines()[0]


def test_a_damaged_flow_is_read_or_counted(tmp_path):
    content, rng = written(a_flow()), Random(1)
    for _ in range(200):
        at, skipped = rng.randrange(len(content)), Skipped()
        path = save(tmp_path, content[:at] + bytes([rng.choice(b"09:,]}~#^")]) + content[at + 1 :])
        assert list(read_flows(path, skipped)) or skipped.counts
