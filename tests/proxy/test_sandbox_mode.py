"""MIRROR_MODE=sandbox in a real proxy, between agents that the tests script."""

import contextlib
import socket

import pytest

from neo.record import UNCOMPARED
from neo.sandbox.envelope import EnvelopeKey
from tests.proxy.fake_agents import NoAgent, Recording, Sandbox
from tests.proxy.running import SECRET, connect, get, losses, receive, records
from tests.sandbox.calls_made import query
from tests.support.processes import free_port, neo, wait_until

SETTINGS = {"mode": "sandbox", "methods": "GET,POST"}


@pytest.fixture
def serve():
    with contextlib.ExitStack() as stack:
        yield stack.enter_context


def stored(entry):
    entry.settled()
    entry.stop()
    return records(entry.store)


def reload(entry, **settings):
    """Change the settings of a proxy with one worker, and wait until it has the new target."""
    entry.set(**settings)
    entry.wait_for_log(f"{settings['target_hostname']} (pool")


def test_a_write_reaches_the_target_and_the_control_only_in_an_envelope(proxy, serve):
    base, new, control = serve(Recording()), serve(Sandbox()), serve(Sandbox())
    read = query("SELECT last_name FROM t WHERE id = $1", ["7"], [["Vexley"]], ["last_name"])
    base.calls = control.calls = [read, query("UPDATE orders SET total = $1", ["52.42"])]
    new.calls = [read, query("UPDATE orders SET total = $1", ["47.47"])]
    base.page = new.page = control.page = b"<p>Order 100042 for Vexley</p>"
    settings = SETTINGS | {"target_hostname": new.url, "control_hostname": control.url}
    entry = proxy(base.url, **settings).ready()
    headers = {"Cookie": "theme=dark", "RequestMirrorCapture": "forged"}
    wait_until(lambda: entry.metrics()["mirror_percentage"], "the listener")
    assert entry.get("/logout?token=1", headers, "POST", b"a=1").body == base.page
    found = stored(entry)

    assert not any("forged" in str(request.headers) for request in base.seen)
    for sandbox in (new, control):
        assert {request.path.rpartition("/")[0] for request in sandbox.seen} == {"/.neo/sandbox"}
        assert {tuple(request.headers) for request in sandbox.seen} == {("Host", "Content-Type", "Content-Length")}
    request = new.opened[0]["request"]
    assert (request["method"], request["target"], request["body"]) == ("POST", "/logout?token=1", b"a=1")
    sent = dict(request["headers"])
    assert (sent["Cookie"], sent["RequestMirrorSide"], "RequestMirrorCapture" in sent) == ("theme=dark", "BASE", False)
    assert len(found) == 3 * 2
    assert all(record.sandbox and not record.sandbox.uncompared for record in found)
    by_side = {(record.side, record.pool): record for record in found}
    assert by_side["BASE", "default"].response.body == by_side["NEW", "default"].response.body
    assert by_side["BASE", "default"].response.body.startswith("<p>Order 100042 for neo_name_")
    names = [sorted(name for name, _ in by_side[side, "default"].response.headers) for side in ("BASE", "NEW")]
    assert names == [["Content-Length", "Content-Type", "Date", "Server"], ["Content-Type", "Date", "Server"]]
    assert "47.47" in by_side["NEW", "postgresql"].request.body
    assert "RequestMirrorCapture" not in repr(found)
    assert not losses(entry.store)


def test_each_way_to_fail_has_its_own_cause_and_sends_no_plain_copy(proxy, serve, tmp_path):
    base, sandbox = serve(Recording()), serve(Sandbox())
    base.page = b"<p>Thaddeus</p>"
    targets = {"no_agent": NoAgent(), "recording_agent": Recording(), "other_secret": Sandbox("another secret")}
    entry = proxy(base.url, target_hostname=sandbox.url, **SETTINGS).ready()

    def ask(path):
        assert entry.get(path, method="POST", body=b"a=1").body == base.page
        return entry.settled()

    sandbox.more = {"uncompared": {"cause": "fenced", "detail": "Refused."}}
    ask("/fenced")
    base.more = {"lost": {"cause": "too_large", "detail": "Too many rows."}}
    ask("/too_large")
    base.more = {}
    for cause, target in targets.items():
        reload(entry, target_hostname=serve(target).url)
        ask(f"/{cause}")
        assert [request.path.rpartition("/")[0] for request in target.seen] == ["/.neo/sandbox"]
    base.secret = b"another secret"
    entry.rules_file.write_text('[mirror]\ntimeout = "0.2s"')
    reload(entry, target_hostname=serve(unused := Sandbox()).url)
    metrics = ask("/no_capture")

    causes = {"fenced", "too_large", "no_capture", *targets}
    assert {cause for cause in UNCOMPARED if metrics[f"sandbox_uncompared:{cause}"] == 1} == causes
    assert (metrics["copies_dropped:no_capture"], metrics["copies_dropped:lost_capture"]) == (1, 1)
    assert (len(sandbox.seen), unused.seen) == (1, [])
    found = stored(entry)
    noted = {record.request.url.rpartition("/")[2]: record.sandbox for record in found if record.sandbox.uncompared}
    assert {path: note.uncompared for path, note in noted.items()} == {cause: cause for cause in causes}
    assert noted["too_large"].detail == "Too many rows."
    assert "Thaddeus" not in repr(found)
    assert all(UNCOMPARED[cause] in entry.process.log for cause in causes)
    compared = neo("compare", entry.store, "--all", "--workers", 1, "-o", tmp_path / "delta.json")
    assert compared.returncode == 3
    assert all(UNCOMPARED[cause] in (tmp_path / "delta.json").read_text() for cause in causes)


def test_a_client_reaches_no_agent_and_no_recorder_stores_an_envelope(proxy, serve):
    base, new = serve(Recording()), serve(Sandbox())
    recorder = proxy(new.url, percentage=None, pool="front")
    entry = proxy(base.url, target_hostname=recorder.url, **SETTINGS).ready()
    recorder.ready()
    for path in ("/.neo/agent", "/%2Eneo/agent", "//.neo/sandbox/1", "/shop/.NEO/capture/1"):
        entry.get(path, {"requestmirrorcapture": "mine"})
    assert not any("requestmirror" in str(request.headers).lower() for request in base.seen)
    entry.get("/")
    assert entry.settled()["requests_passed:filter"] == 4
    tag = {name: base.seen[-1].headers[name] for name in ("RequestMirrorId", "RequestMirrorSide")}
    recorder.get(new.seen[0].path, tag | {"RequestMirrorCapture": "mine"}, "POST", new.seen[0].body)
    assert len(new.opened) == 2
    assert "RequestMirrorCapture" not in new.seen[1].headers
    assert recorder.settled()["records_captured"] == 0


def test_the_listener_takes_only_a_genuine_capture_and_waiting_is_bounded(proxy, serve):
    base, new, port = serve(Recording()), serve(Sandbox()), free_port()
    orders, post = [], base.post
    base.post = lambda mirror_id, listener, capture: orders.append((mirror_id, listener))
    rules = '[mirror]\nmax_in_flight = 2\ntimeout = "100s"'
    with socket.create_server(("127.0.0.1", port)):
        entry = proxy(base.url, target_hostname=new.url, capture_address=f"localhost:{port}", rules=rules, **SETTINGS)
        entry.wait_for_log(f"cannot listen for captures on localhost:{port}: address already in use")
        assert entry.ready().get().status == 200
        assert (entry.metrics()["settings_ok"], entry.metrics()["requests_passed:off"]) == (0, 1)
    wait_until(lambda: entry.metrics()["mirror_percentage"], "the listener")
    for waiting in (1, 2, 2):
        entry.get()
        wait_until(lambda: entry.metrics()["copies_in_flight"] == waiting == len(orders), "the wait")  # noqa: B023
    assert entry.metrics()["copies_dropped:in_flight_cap"] == 1

    assert {listener for _, listener in orders} == {port}
    assert get(port, "/").status == 400
    with connect(port) as connection:
        connection.sendall(f"POST /.neo/capture/{orders[0][0]} HTTP/1.1\r\nContent-Length: 99999999\r\n\r\n".encode())
        assert receive(connection).startswith(b"HTTP/1.1 400")
    post(*orders[0], {"process": "a stranger"}, EnvelopeKey(b"another secret"))
    post("an-unknown-id", port, {"process": "too late"})
    for order in orders:
        post(*order, {"process": "N", "clock": [0.5] * 5000})
        post(*order, {"process": "a second one"})
    assert entry.settled()["copies_sent"] == 2
    assert [opened["capture"]["process"] for opened in new.opened] == ["N", "N"]


def test_a_reload_changes_the_mode_and_a_control_without_a_sandbox_is_left_out(proxy, serve):
    base, plain, new, control = serve(Recording()), serve(NoAgent()), serve(Sandbox()), serve(Recording())
    entry = proxy(base.url, target_hostname=plain.url).ready()
    entry.get("/before", {"RequestMirrorCapture": "mine"})
    entry.settled()
    reload(entry, target_hostname=new.url, control_hostname=control.url, **SETTINGS)
    wait_until(lambda: entry.get("/after") and entry.settled()["controls_dropped:no_sandbox"], "an envelope")
    found = stored(entry)
    assert "RequestMirrorCapture" not in str(base.seen[0].headers) + str(plain.seen[0].headers)
    assert [request.path.rpartition("/")[0] for request in control.seen] == ["/.neo/sandbox"]
    assert sorted((one.side, one.sandbox.uncompared) for one in found if one.sandbox) == [("BASE", None), ("NEW", None)]


def test_doctor_says_what_each_host_runs(tmp_path, serve):
    hosts = [serve(host) for host in (Sandbox(), NoAgent(), Recording(), Sandbox("another secret"))]
    env = {"MIRROR_ENABLED": "true", "MIRROR_MODE": "Sandbox", "MIRROR_PERCENTAGE": "1", "MIRROR_SECRET": SECRET}
    env |= {"MIRROR_RESPONSE_DISPATCH_PATH": str(tmp_path / "store"), "MIRROR_SPOOL_DIR": str(tmp_path / "spool")}
    env["MIRROR_TARGET_HOSTNAME"] = ",".join(host.url for host in hosts)
    done = neo("doctor", "--upstream", hosts[2].url, env=env, cwd=tmp_path)
    assert done.returncode == 2
    assert f"ok      {hosts[0].url} is a sandbox" in done.stdout
    for host, cause in zip(hosts[1:], ("no_agent", "recording_agent", "other_secret"), strict=True):
        assert f"fault   {host.url}: {UNCOMPARED[cause]}" in done.stdout
    assert f"ok      the upstream {hosts[2].url} records" in done.stdout
    assert "MIRROR_METHODS names no write" in done.stdout
    done = neo("doctor", "--upstream", hosts[1].url, env=env | {"MIRROR_TARGET_HOSTNAME": hosts[0].url}, cwd=tmp_path)
    assert (done.returncode, done.stdout.count("fault "), "run it under `neo-agent record`" in done.stdout) == (
        2,
        1,
        True,
    )
