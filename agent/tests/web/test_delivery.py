import socket
import threading

import pytest

from neo_agent.envelope import Keys
from neo_agent.web import delivery, recorder
from tests.support.entry import SECRET, wait_until


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener, f"127.0.0.1:{listener.getsockname()[1]}"


def test_a_connection_that_the_entry_has_closed_is_opened_again(listener, monkeypatch):
    monkeypatch.setattr(delivery, "TIMEOUT_SECONDS", 60)
    server, address = listener
    paths = []

    def answer_once_on_each_connection():
        for _ in range(2):
            with server.accept()[0] as connection:
                paths.append(connection.recv(4096).split()[1])
                connection.sendall(b"HTTP/1.1 204 No Content\r\n\r\n")

    threading.Thread(target=answer_once_on_each_connection, daemon=True).start()
    sender = delivery.Delivery()
    for request_id in "ab":
        sender.post(address, request_id, b"sealed")
    assert paths == [b"/.neo/capture/a", b"/.neo/capture/b"]


def test_a_hung_proxy_worker_is_left_alone(listener, monkeypatch):
    monkeypatch.setattr(delivery, "TIMEOUT_SECONDS", 0.01)
    monkeypatch.setattr(delivery, "PAUSE_SECONDS", 600)
    sender = delivery.Delivery()
    for _ in range(2):
        with pytest.raises(TimeoutError):
            sender.post(listener[1], "a", b"")
    with pytest.raises(OSError, match="has just timed out"):
        sender.post(listener[1], "b", b"")


def test_captures_that_wait_are_bounded_and_the_rest_are_counted(entry, monkeypatch):
    released, posted = threading.Event(), []
    monkeypatch.setattr(delivery.Delivery, "post", lambda *arguments: posted.append(released.wait()))
    agent = recorder.Recorder(Keys(SECRET))
    for _ in range(300):
        agent.finish(agent.begin(entry.sign()["RequestMirrorCapture"], "GET", dict))
    released.set()
    wait_until(lambda: b'"counters": {"queue_full": 44, "sent": 256}' in agent.status().body, "the counts")
