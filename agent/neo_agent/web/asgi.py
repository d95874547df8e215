"""The agent in front of an ASGI application."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from typing import Any
from urllib.parse import quote, unquote

from neo_agent.fence.refusals import watching
from neo_agent.session import current, using
from neo_agent.web.messages import OWN_PATHS, SANDBOX_PATH, STATUS_PATH, Arrival, Headers, Request, Response
from neo_agent.web.recorder import NOT_A_SANDBOX, Recorder
from neo_agent.web.sandbox import MAX_BODY, Replay, Sandbox

Scope = dict[str, Any]
Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[Scope, Receive, Send], Awaitable[None]]

_CAPTURE_HEADER = b"requestmirrorcapture"

# What uvicorn answers when an application raises.
_ERROR_PAGE = Response(
    500, [("content-type", "text/plain; charset=utf-8"), ("content-length", "21")], b"Internal Server Error"
)


def record(recorder: Recorder, application: Application, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
    """It is no coroutine itself, so that a request that is not sampled pays for none."""
    for name, value in scope.get("headers", ()):
        if name == _CAPTURE_HEADER:
            scope["headers"] = [header for header in scope["headers"] if header[0] != _CAPTURE_HEADER]
            return _record(recorder, value.decode("latin-1"), application, scope, receive, send)
    if OWN_PATHS in scope.get("path", ""):
        return _record(recorder, None, application, scope, receive, send)
    return application(scope, receive, send)


async def _record(
    recorder: Recorder, header: str | None, application: Application, scope: Scope, receive: Receive, send: Send
) -> None:
    if scope["type"] != "http":
        return await application(scope, receive, send)
    if _route(scope).startswith(SANDBOX_PATH):
        async for _ in _chunks(receive):
            pass
        return await _send(NOT_A_SANDBOX, send)
    capture = recorder.begin(header, scope["method"], lambda: _arrival(scope)) if header else None
    if capture is None:
        return await application(scope, receive, send)
    if _route(scope) == STATUS_PATH:
        return await _send(recorder.status(), send)

    # Inside these two a server may start the connection's next request, which would inherit this one's context.
    async def receive_outside() -> Message:
        with using(None):
            return await receive()

    async def send_outside(message: Message) -> None:
        with using(None):
            await send(message)

    try:
        with using(capture.recording):
            return await application(scope, receive_outside, send_outside)
    finally:
        recorder.finish(capture)


async def sandbox(agent: Sandbox, application: Application, scope: Scope, receive: Receive, send: Send) -> None:
    import asyncio  # It imports ssl, which a server under gevent must not find imported.

    if scope["type"] == "lifespan" or current():
        return await application(scope, receive, send)
    if scope["type"] == "websocket":
        return await send({"type": "websocket.close"})
    answer = agent.answer(scope["method"], _route(scope), b"".join([chunk async for chunk in _chunks(receive)]))
    if isinstance(answer, Replay):
        with watching(answer.session):
            with using(answer.session):
                await _replay(answer, application, _scope_of(answer.request, scope))
            while not answer.is_over():
                await asyncio.sleep(0.005)
        answer = answer.seal()
    return await _send(answer, send)


async def _replay(replay: Replay, application: Application, scope: Scope) -> None:
    import asyncio

    unread = [{"type": "http.request", "body": replay.request.body, "more_body": False}]
    answered = asyncio.Event()

    async def receive() -> Message:
        if unread:
            return unread.pop()
        await answered.wait()
        return {"type": "http.disconnect"}

    async def send(message: Message) -> None:
        if message["type"] == "http.response.start":
            replay.status, replay.headers = message["status"], _decode(message.get("headers", ()))
            replay.write(b"")
        elif message["type"] == "http.response.body":
            if not replay.write(message.get("body", b"")):
                answered.set()
                raise ConnectionResetError("The response is too large for the sandbox.")
            if not message.get("more_body"):
                answered.set()

    try:
        await application(scope, receive, send)
        if replay.status is None:
            raise RuntimeError("The application returned without a response.")
    except Exception:
        replay.fail(_ERROR_PAGE)
    finally:
        answered.set()


def _arrival(scope: Scope) -> Arrival:
    return {
        "headers": _decode(scope["headers"]),
        "client": scope.get("client"),
        "server": scope.get("server"),
        "scheme": scope.get("scheme", "http"),
        "script_name": scope.get("root_path", ""),
        "http_version": scope.get("http_version", "1.1"),
    }


def _scope_of(request: Request, outer: Scope) -> Scope:
    """The scope that N's application got. `outer` is that of the request that brought the envelope."""
    arrival = request.arrival
    path, _, query = request.target.partition("?")
    root_path = arrival.get("script_name", "")
    # uvicorn puts the root path before each path that it is sent. Other servers expect it to be there.
    if outer["path"] != _route(outer) or not path.startswith(quote(root_path)):
        path = quote(root_path) + path
    client, server = arrival.get("client"), arrival.get("server")
    return outer | {
        "method": request.method,
        "path": unquote(path),
        "raw_path": path.encode("latin-1"),
        "root_path": root_path,
        "query_string": query.encode("latin-1"),
        "headers": _encode(request.headers),
        "client": client and tuple(client),
        "server": server and tuple(server),
        "scheme": arrival.get("scheme", "http"),
        "http_version": arrival.get("http_version", "1.1"),
        "extensions": {},
    }


def _route(scope: Scope) -> str:
    path: str = scope["path"]
    return path if path.startswith(OWN_PATHS) else path.removeprefix(scope.get("root_path", ""))


async def _chunks(receive: Receive) -> AsyncIterator[bytes]:
    """The request's body, until it is larger than the largest that an entry posts."""
    size, more = 0, True
    while more and size <= MAX_BODY:
        message = await receive()
        chunk, more = message.get("body", b""), message.get("more_body", False)
        size += len(chunk)
        yield chunk


async def _send(response: Response, send: Send) -> None:
    await send({"type": "http.response.start", "status": response.status, "headers": _encode(response.headers)})
    await send({"type": "http.response.body", "body": response.body})


def _decode(headers: Iterable[tuple[bytes, bytes]]) -> Headers:
    return [(name.decode("latin-1"), value.decode("latin-1")) for name, value in headers]


def _encode(headers: Headers) -> list[tuple[bytes, bytes]]:
    return [(name.lower().encode("latin-1"), value.encode("latin-1")) for name, value in headers]
