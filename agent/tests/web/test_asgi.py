import asyncio

from neo_agent.session import current
from neo_agent.web import asgi
from neo_agent.web.recorder import Recorder
from neo_agent.web.sandbox import Sandbox


def serve(gate, agent, kind, headers):
    """What the application saw, and what the server was sent, each with whether a session was open there."""
    seen, sent = [], []

    async def application(scope, receive, send):
        seen.append((scope["headers"], bool(current())))
        await send({"type": "from the application"})

    async def send(message):
        sent.append((message["type"], bool(current())))

    headers = [(name.lower().encode(), value.encode()) for name, value in headers.items()]
    asyncio.run(gate(agent, application, {"type": kind, "method": "GET", "path": "/", "headers": headers}, None, send))
    return seen, sent


def test_a_websocket_passes_on_n_and_is_refused_in_a_sandbox(entry):
    passed = [([], False)], [("from the application", False)]
    assert serve(asgi.record, Recorder(entry.keys), "websocket", entry.sign()) == passed
    assert serve(asgi.sandbox, Sandbox(entry.keys), "websocket", {}) == ([], [("websocket.close", False)])


def test_the_server_never_runs_in_a_session_that_its_next_request_could_inherit(entry):
    captured = [([], True)], [("from the application", False)]
    assert serve(asgi.record, Recorder(entry.keys), "http", entry.sign()) == captured
