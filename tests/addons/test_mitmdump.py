"""Neo in a real, stock mitmdump, alone and beside other addons."""

import contextlib
import http.client
import ssl
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
from mitmproxy.addons import default_addons
from mitmproxy.io import read_flows_from_paths

from neo.mitm.mitmdump import REQUEST_ADDON_OPTIONS, RESPONSE_BODY_OPTIONS
from tests.proxy.origin import reply
from tests.proxy.running import connect, get, losses, receive, records, untagged
from tests.support.processes import free_port, wait_until
from tests.support.programs import ROOT

BLOCK_ADMIN = ("--set", "block_list=:~u admin:403")
SCRIPT = """
from mitmproxy import http

def request(flow):
    if flow.request.path == "/answered":
        flow.response = http.Response.make(418, b"by the script")
    elif flow.request.path == "/killed":
        flow.kill()
    elif flow.request.content:
        flow.request.content = flow.request.content.upper()

def response(flow):
    flow.response.text += "!"
"""


@pytest.fixture
def mitmdump(start, tmp_path, origin):
    """Starts one in front of `app`. With `percentage=None` it runs without Neo."""

    def run(app, *flags, percentage=100, quiet=True):
        new, port, store = origin(), free_port(), tmp_path / "store"
        command = [Path(sys.executable).with_name("mitmdump"), *["-q"] * quiet, "--set", f"confdir={tmp_path}"]
        command += ["--mode", f"reverse:{app.url}", "--listen-host", "127.0.0.1", "--listen-port", port]
        command += [] if percentage is None else ["-s", ROOT / "addons" / "mitmdump.py"]
        settings = {"ENABLED": "true", "TARGET_HOSTNAME": new.url, "PERCENTAGE": percentage}
        env = {f"MIRROR_{name}": value for name, value in (settings | {"RESPONSE_DISPATCH_PATH": store}).items()}
        process = start([*command, *flags], port=port, env=env, cwd=tmp_path)
        return SimpleNamespace(process=process, port=port, new=new, store=store)

    return run


def bodies(store):
    return sorted((record.side, record.request.body, record.response.body) for record in records(store))


def echo(seen):
    return reply(b"app got " + seen.read_body(), b"Content-Type: text/plain")


@pytest.mark.parametrize("other_addon", [(), BLOCK_ADMIN], ids=["alone", "beside another addon"])
@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_addons_work_in_a_stock_mitmdump(mitmdump, origin, tmp_path, private_ca, scheme, other_addon):
    answer = b"HTTP/1.1 103 Early Hints\r\n\r\n" + reply(b"base", b'Alt-Svc: h3=":443"')
    app = origin(lambda seen: answer, tls=private_ca.serving if scheme == "https" else None)
    (tmp_path / "both.pem").write_text(private_ca.key.read_text() + private_ca.cert.read_text())
    tls = ["--set", f"ssl_verify_upstream_trusted_ca={private_ca.file}", "--certs", tmp_path / "both.pem"]
    proxy = mitmdump(app, *tls, *other_addon)

    client = connect(proxy.port)
    if scheme == "https":
        context = ssl.create_default_context(cafile=private_ca.file)
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        context.set_alpn_protocols(["h2", "http/1.1"])
        client = context.wrap_socket(client, server_hostname="127.0.0.1")
        assert client.selected_alpn_protocol() == "http/1.1"
    sent = b"GET /a//b HTTP/1.1\r\nHost: shop.example\r\nX-Forwarded-For: 203.0.113.9\r\n\r\n"
    with client:
        for _ in range(2):
            client.sendall(sent)
            assert receive(client, len(answer)) == answer, proxy.process.log
    assert proxy.process.stop() == 0
    assert [untagged(seen.raw) for seen in (*app.seen, *proxy.new.seen)] == [sent] * 4
    assert sorted(record.response.body for record in records(proxy.store)) == ["base", "base", "ok", "ok"]


def test_other_addons_act_on_every_request_as_they_do_without_neo(mitmdump, origin, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "local.txt").write_text("from a file")
    app, elsewhere = origin(echo), origin(lambda seen: reply(b"from elsewhere"))
    flags = [*BLOCK_ADMIN, "-s", tmp_path / "script.py", "--map-local", f"|/local|{tmp_path / 'local.txt'}"]
    flags += ["--map-remote", f"|.*/moved|{elsewhere.url}/", "--modify-body", "/~s/app/APP"]
    flags += ["--modify-headers", "/X-Added/yes"]
    requests = [("GET", path, None) for path in ("/", "/admin", "/answered", "/local", "/moved")]
    requests += [("POST", "/", b"hi"), ("POST", "/admin", b"hi")]

    def answers(percentage):
        saved = tmp_path / f"flows-{percentage}"
        proxy = mitmdump(app, *flags, "-w", saved, percentage=percentage)
        got = [get(proxy.port, path, method=method, body=body) for method, path, body in requests]
        with pytest.raises(ConnectionError):
            get(proxy.port, "/killed")
        assert proxy.process.stop() == 0
        assert len(read_flows_from_paths([saved])) == len(requests) + 1
        return [(answer.status, answer.body, answer.headers["X-Added"]) for answer in got], proxy

    without_neo, _ = answers(None)
    assert [status for status, _, _ in without_neo] == [200, 403, 418, 200, 200, 200, 403]
    assert without_neo[5] == (200, b"APP got HI!", "yes")
    assert answers(0)[0] == without_neo
    with_neo, proxy = answers(100)
    assert with_neo == without_neo

    [copy] = proxy.new.seen
    assert b"X-Added: yes" in copy.raw, "N+1 gets the request as N does"
    assert bodies(proxy.store) == [("BASE", None, "app got "), ("NEW", None, "ok")], "and no addon's change is stored"
    assert losses(proxy.store) == {"other_addon": 5}


@pytest.mark.parametrize("flags", [BLOCK_ADMIN, (*BLOCK_ADMIN, "--set", "stream_large_bodies=1")])
def test_bodies_are_copied_and_stored_beside_another_addon(mitmdump, origin, tmp_path, flags):
    (tmp_path / "neo.env").write_text("MIRROR_METHODS=POST")
    proxy = mitmdump(origin(echo), "--set", "neo_env_file=neo.env", *flags)
    proxy.new.script = echo
    assert get(proxy.port, method="POST", body=b"sized").body == b"app got sized"
    assert get(proxy.port, method="POST", body=iter([b"chun", b"ked"])).body == b"app got chunked"
    assert proxy.process.stop() == 0

    # mitmproxy starts to stream a body of unknown length halfway through, where no addon can see it.
    kept = ["sized"] if "stream_large_bodies=1" in flags else ["chunked", "sized"]
    assert bodies(proxy.store) == [(side, body, f"app got {body}") for side in ("BASE", "NEW") for body in kept]
    assert losses(proxy.store).total() == 2 - len(kept)


@pytest.mark.parametrize(
    ("flags", "media_type"), [((), b"text/html"), (BLOCK_ADMIN, b"text/event-stream")], ids=["alone", "events"]
)
def test_a_response_is_streamed(mitmdump, origin, flags, media_type):
    start = b"HTTP/1.1 200 OK\r\nContent-Type: %b\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n" % media_type
    was_received = threading.Event()
    app = origin(lambda seen: (seen.send(start), was_received.wait(60), b"0\r\n\r\n")[-1])
    with connect(mitmdump(app, *flags).port) as client:
        client.settimeout(20)
        client.sendall(b"GET / HTTP/1.1\r\nHost: x\r\n\r\n")
        assert receive(client, len(start)) == start
        was_received.set()


def test_an_addon_that_reads_bodies_gets_an_event_stream_too(mitmdump, origin):
    app = origin(lambda seen: reply(b"data: apple\n\n", b"Content-Type: text/event-stream"))
    assert get(mitmdump(app, "--modify-body", "/apple/pear").port).body == b"data: pear\n\n"


def test_a_change_that_comes_too_late_for_a_streamed_request_is_not_in_its_copy(mitmdump, origin, tmp_path):
    (tmp_path / "neo.env").write_text("MIRROR_METHODS=POST")
    (tmp_path / "script.py").write_text("def request(flow): flow.request.path = '/rewritten'")
    app = origin()
    proxy = mitmdump(app, "--set", "neo_env_file=neo.env", "-s", "script.py", "--set", "stream_large_bodies=3")
    for body in (b"streamed", b"no"):
        get(proxy.port, "/sent", method="POST", body=body)
    assert proxy.process.stop() == 0
    assert sorted(proxy.new.paths()) == sorted(app.paths()) == ["/rewritten", "/sent"]


def test_a_hook_that_a_script_gains_acts_on_a_connection_that_was_open(mitmdump, origin, tmp_path):
    (tmp_path / "script.py").write_text("")
    proxy = mitmdump(origin(), "-s", "script.py")
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", proxy.port, timeout=60)) as connection:

        def status():
            connection.request("GET", "/answered")
            with connection.getresponse() as response:
                response.read()
                return response.status

        assert status() == 200
        (tmp_path / "script.py").write_text(SCRIPT)
        wait_until(lambda: status() == 418, "the script to act")


def test_a_failure_of_the_application_is_recorded_beside_another_addon(mitmdump):
    proxy = mitmdump(SimpleNamespace(url=f"http://127.0.0.1:{free_port()}"), *BLOCK_ADMIN)
    assert get(proxy.port).status == 502
    assert proxy.process.stop() == 0
    assert {record.side: record.failure for record in records(proxy.store)} == {"BASE": "other", "NEW": None}


def test_mitmdump_prints_a_request_that_is_not_mirrored(mitmdump, origin):
    proxy = mitmdump(origin(), percentage=0, quiet=False)
    get(proxy.port, "/printed")
    wait_until(lambda: "/printed" in proxy.process.log, "mitmdump to print the flow")


def test_every_built_in_addon_that_acts_on_requests_is_known_by_one_of_its_options():
    always_on_or_set_by_neo = {"DisableH2C", "Onboarding", "TlsConfig", "UpdateAltSvc"}
    unknown = []
    for addon in default_addons():
        if any(hasattr(addon, hook) for hook in ("requestheaders", "request", "responseheaders", "response")):
            options = []
            loader = SimpleNamespace(add_option=lambda name, *_, options=options, **__: options.append(name))
            getattr(addon, "load", lambda loader: None)(loader)
            if set(options).isdisjoint(REQUEST_ADDON_OPTIONS + RESPONSE_BODY_OPTIONS):
                unknown.append(type(addon).__name__)
    assert set(unknown) <= always_on_or_set_by_neo
