import gzip
import json

import pytest

from neo.errors import NeoError
from neo.sources.saved_request import INCOMPLETE_BODY
from neo.sources.skipped import Skipped
from tests.sources.files import read
from tests.support.programs import case

TIME, SECONDS, TARGET, AGENT = "2026-01-05T10:00:00.000Z", 1767607200, "/items/3?q=a%20b", "Agent/1 (a; b)"
COMBINED = f'192.0.2.1 - - [05/Jan/2026:10:00:00 +0000] "GET {TARGET} HTTP/1.1" 404 5 "-" "{AGENT}"'
ENVOY_END = f'"-" "{AGENT}" "-" "shop.test" "192.0.2.2:80"'
CADDY = {
    "ts": SECONDS + 0.0,
    "status": 404,
    "request": {"method": "GET", "host": "shop.test", "uri": TARGET, "headers": {"User-Agent": [AGENT]}},
}
CLOUDFRONT = {
    "date": "2026-01-05",
    "time": "10:00:00",
    "x-edge-location": "HEL50-C1",
    "sc-bytes": "5",
    "c-ip": "192.0.2.1",
    "cs-method": "GET",
    "cs(Host)": "d1.cloudfront.test",
    "cs-uri-stem": "/items/3",
    "sc-status": "404",
    "cs(Referer)": "-",
    "cs(User-Agent)": "Agent/1%20(a;%20b)",
    "cs-uri-query": "q=a%2520b",
    "cs(Cookie)": "-",
    "x-edge-result-type": "Error",
    "x-edge-request-id": "a==",
    "x-host-header": "shop.test",
}
ELB = f'lb 192.0.2.1:2817 - -1 -1 -1 404 - 34 366 "GET https://shop.test:443{TARGET} HTTP/2.0" "{AGENT}" - -'
LOGS = {
    "combined": COMBINED,
    "traefik text": COMBINED + ' 7 "shop@docker" "http://192.0.2.2:80" 3ms',
    "nginx": {"time_iso8601": TIME, "request": f"GET {TARGET} HTTP/1.1", "status": "404", "http_user_agent": AGENT},
    "nginx in parts": {
        "msec": f"{SECONDS}.000",
        "method": "GET",
        "uri": "/items/3",
        "args": "q=a%20b",
        "status": 404,
        "http_user_agent": AGENT,
        "http_referrer": "",
        "request_body": "-",
    },
    "caddy": CADDY | {"logger": "http.log.access.log0"},
    "caddy console": f"2026/01/05 10:00:00.000\tINFO\thttp.log.access\thandled request\t{json.dumps(CADDY)}",
    "traefik": {
        "StartUTC": "2026-01-05T10:00:00.000000001Z",
        "RequestMethod": "GET",
        "RequestPath": TARGET,
        "DownstreamStatus": 404,
        "RequestContentSize": 0,
        "request_User-Agent": AGENT,
        "origin_Server": "a",
    },
    "envoy": f'[{TIME}] "GET {TARGET} HTTP/1.1" 404 - 0 485 4 3 {ENVOY_END}',
    "istio": f'[{TIME}] "GET {TARGET} HTTP/1.1" 404 NR route_not_found - "-" 0 485 4 - {ENVOY_END} in|80|| - a b - r',
    "istio json": {"start_time": TIME, "method": "GET", "path": TARGET, "response_code": 404, "user_agent": AGENT},
    "envoy gateway": {
        "start_time": TIME,
        "method": "GET",
        "x-envoy-origin-path": TARGET,
        "response_code": "404",
        "user-agent": AGENT,
        "x-forwarded-for": None,
    },
    "alb": f'h2 2026-01-05T10:00:09.000000Z {ELB} arn:tg "Root=1" "-" "-" 0 {TIME} "forward" "-" "-"',
    "classic elb": f"{TIME} {ELB}",
    "cloudfront": f"#Version: 1.0\n#Fields: {' '.join(reversed(CLOUDFRONT))}\n"
    + "\t".join(reversed(CLOUDFRONT.values())),
    "cloudfront without fields": "\t".join(CLOUDFRONT.values()),
    "cloudfront json": CLOUDFRONT,
}
LOGS = {name: log if isinstance(log, str) else json.dumps(log) for name, log in LOGS.items()}
STARTUP = "/docker-entrypoint.sh: Configuration complete; ready for start up\n"


def docker(*pieces, stream="stdout"):
    return "".join(json.dumps({"log": piece, "stream": stream, "time": TIME}) + "\n" for piece in pieces)


SAVED_AS = {
    "plain": lambda log: log,
    "gzip": lambda log: gzip.compress(log.encode()),
    "windows": lambda log: log.replace("\n", "\r\n").encode("utf-16"),
    "docker logs": lambda log: STARTUP * 3 + log,
    "docker": lambda log: docker(STARTUP, "/admin/flush\n", *log.splitlines(keepends=True)),
    "kubernetes": lambda log: "".join(f"{TIME} stdout F {line}\n" for line in ["/admin/flush", *log.splitlines()]),
}


@pytest.mark.parametrize("name", LOGS)
def test_every_format_gives_the_same_request_however_it_was_saved(tmp_path, name):
    for way, save in SAVED_AS.items():
        found = [request[1:7] for request in read(tmp_path, save(LOGS[name] + "\n"))]
        assert found == [("GET", TARGET.encode(), [(b"User-Agent", AGENT.encode())], b"", SECONDS, 404)], way


@pytest.mark.parametrize(("name", "count"), [("nginx-json", 2), ("caddy", 1), ("envoy", 1)])
def test_the_samples_are_read_with_their_user_agent(tmp_path, name, count):
    requests = read(tmp_path, case(f"faults/{name}.log").read_bytes())
    assert [dict(request.headers)[b"User-Agent"] for request in requests] == [b"sample/1"] * count


def test_a_line_that_docker_split_is_joined_within_its_stream(tmp_path):
    line = json.dumps({"request": "POST /a HTTP/1.1", "request_body": "x" * 20_000}) + "\n"
    [request] = read(tmp_path, docker(line[:16384]) + docker("a warning\n", stream="stderr") + docker(line[16384:]))
    assert request.body == b"x" * 20_000


def test_nginx_gives_its_headers_and_body_even_without_json_escaping(tmp_path):
    line = rb'{"request":"POST /a HTTP/1.1","http_x_shop":"fi","content_type":"a/b","request_body":"\x22\xC3\xA9\x22"}'
    [request] = read(tmp_path, line)
    assert (request.headers, request.body) == ([(b"Content-Type", b"a/b"), (b"X-Shop", b"fi")], '"é"'.encode())


def test_a_redacted_header_is_named_and_not_sent(tmp_path):
    line = CADDY | {"request": CADDY["request"] | {"headers": {"Cookie": ["REDACTED"], "Accept": ["a", "b"]}}}
    [request] = read(tmp_path, json.dumps(line))
    assert (request.headers, request.masked_headers) == ([(b"Accept", b"a"), (b"Accept", b"b")], ("cookie",))


def test_caddy_s_error_log_does_not_repeat_a_request(tmp_path):
    assert len(read(tmp_path, LOGS["caddy"] + "\n" + json.dumps(CADDY | {"logger": "http.log.error"}))) == 1


@pytest.mark.parametrize(
    "line",
    [
        f'[{TIME}] "POST /a HTTP/1.1" 200 - 17 485 4 3 {ENVOY_END}',
        json.dumps({"RequestMethod": "POST", "RequestPath": "/a", "RequestContentSize": 17}),
        json.dumps(CADDY | {"bytes_read": 17}),
    ],
)
def test_a_request_whose_body_the_log_lacks_is_left_out(tmp_path, line):
    skipped = Skipped()
    assert (read(tmp_path, line, skipped), skipped.counts) == ([], {INCOMPLETE_BODY: 1})


def test_a_site_is_chosen_only_on_request(tmp_path):
    log = LOGS["envoy"] + "\n" + LOGS["envoy"].replace("shop.test", "other.test:81")
    assert [request.host for request in read(tmp_path, log)] == ["shop.test", "other.test:81"]
    assert [request.host for request in read(tmp_path, log, sites=("other.test",))] == ["other.test:81"]


@pytest.mark.parametrize("text", [f"/a\n{COMBINED}\n", "URL\n/a\n/b\n", "/a\nnonsense\n/b c\n"])
def test_a_list_may_have_a_heading_a_bad_line_or_lines_of_a_log(tmp_path, text):
    assert len(read(tmp_path, text)) == 2


@pytest.mark.parametrize(
    "content",
    [
        "GET /help HTTP/1.1\nHost: shop.test\n\n/admin/flush\n",
        f"HTTP/1.1 200 OK\n\n/admin/flush\n{COMBINED}\n",
        "Notes\nto do\n/admin/flush\n",
        "<urls>\n/admin/flush\n/admin/flush\n",
        "paths:\n  /admin/flush:\n",
        '{"id": 1, "request": {"method": "GET", "url": "/admin/flush"}}',
        b"\xd4\xc3\xb2\xa1\x00\n/admin/flush\n",
        docker("/admin/flush\n"),
        STARTUP,
        "x" * 100_000,
    ],
    ids=range(10),
)
def test_a_file_of_an_unknown_kind_is_refused_whole(tmp_path, content):
    with pytest.raises(NeoError, match=r"saved .* unknown.*HAR.*mitmproxy.*Postman.*GoReplay.*CloudFront"):
        read(tmp_path, content)
