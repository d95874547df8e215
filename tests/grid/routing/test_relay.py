import os

import pytest
import websocket

from neo.grid.quota import Hub


def test_any_instance_serves_any_session_also_after_a_restart(harness, hub):
    first = harness.router()
    session_id = first.open()
    harness.stop(first)
    second = harness.router()
    assert second.title(session_id).value == hub.port
    second.quit(session_id)
    assert not hub.sessions


def test_a_command_arrives_unchanged(router, hub):
    router.call("GET", f"/session/{router.open()}/element/a%2Fb/attribute/x%20y?q=%2B")
    assert hub.received[-1].target == f"/wd/hub/session/{next(iter(hub.sessions))}/element/a%2Fb/attribute/x%20y?q=%2B"


@pytest.mark.parametrize("size", [0, 10, 3_000_000])
@pytest.mark.parametrize("chunked", [False, True])
def test_bodies_pass_unchanged_and_reach_the_hub_with_a_length(router, hub, size, chunked):
    body = os.urandom(size)
    assert router.call("POST", f"/wd/hub/session/{router.open()}/echo", iter([body]) if chunked else body).body == body
    assert hub.received[-1].headers["Content-Length"] == str(size)


@pytest.mark.parametrize(
    "path",
    ["short", "{other}abc", "{hub}", "{hub}/", "{hub}../status", "{hub}%2e/", "{hub}a%2F..", "{hub}a/../../status",
     "{hub}a/%2e%2E/", "{hub}a/..;/", "{hub}a/x%2F..%2F.."],
)  # fmt: skip
def test_an_id_that_names_no_hub_or_leaves_its_session_gets_a_404_and_reaches_nothing(harness, router, hub, path):
    other = harness.hub()
    path = path.format(hub=hub.id, other=Hub("127.0.0.1", other.port).id)
    reply = router.call("POST", f"/wd/hub/session/{path}", {})
    assert (reply.status, hub.received, other.received) == (404, [], [])
    assert reply.value["error"] in ("invalid session id", "unknown command")


def test_a_dead_hub_gives_a_w3c_error_and_frees_the_slot(harness, router, hub):
    session_id = router.open()
    harness.stop(hub)
    reply = router.title(session_id)
    assert (reply.status, reply.value["error"], router.running()) == (502, "unknown error", 0)
    assert f"127.0.0.1:{hub.port}" in reply.value["message"]


def test_a_session_is_over_when_deleted_or_lost_or_without_a_window(router, hub):
    deleted, lost, windowless, _ = (router.open() for _ in range(4))
    router.quit(deleted)
    hub.sessions.remove(lost[32:])
    assert router.title(lost).status == 404
    router.call("DELETE", f"/wd/hub/session/{windowless}/window")
    assert router.running() == 1


def test_websockets_carry_text_bytes_large_messages_and_the_close_code(harness, router, hub):
    url = router.request_session().value["capabilities"]["webSocketUrl"]
    socket = websocket.create_connection(url.replace(str(router.port), str(harness.router().port), 1), timeout=60)
    for message in ("é", "x" * 5_000_000):
        socket.send(message)
        assert socket.recv() == message
    socket.send_binary(b"\xff")
    assert socket.recv() == b"\xff"
    socket.send("hang up")
    assert socket.recv_data() == (websocket.ABNF.OPCODE_CLOSE, (4001).to_bytes(2))
    socket.shutdown()
    assert "Origin" not in hub.received[-1].headers


def test_an_open_websocket_does_not_hold_up_a_shutdown(harness, router):
    socket = websocket.create_connection(router.request_session().value["capabilities"]["webSocketUrl"], timeout=60)
    harness.stop(router)
    assert socket.recv_data() == (websocket.ABNF.OPCODE_CLOSE, (1001).to_bytes(2))
    socket.shutdown()


@pytest.mark.parametrize(
    ("path", "target"),
    [("/video/{}", "/video/abc.mp4"), ("/logs/{}", "/logs/abc.log"), ("/download/{}/a.txt", "/download/abc/a.txt")],
)
def test_selenoids_files_are_served_as_ggr_serves_them(router, hub, path, target):
    assert router.call("GET", path.format(f"{hub.id}abc"), user="ann").status == 200
    assert hub.received[-1].target == target


@pytest.mark.parametrize("address", ["/wd/hub/", "/"])
def test_a_clients_address_may_end_in_a_slash(router, hub, address):
    assert router.call("GET", f"{address}/status").value["ready"]
    reply = router.call(
        "POST", f"{address}/session", {"capabilities": {"alwaysMatch": {"browserName": "chrome"}}}, "ann"
    )
    session = f"{address}/session/{reply.value['sessionId']}"
    assert router.call("GET", f"{session}/title").value == hub.port
    assert hub.received[-1].target == f"/wd/hub/session/{next(iter(hub.sessions))}/title"
    assert (router.call("DELETE", session).status, router.running()) == (200, 0)
