"""httpx, sync and async. One call is one exchange of a network transport, below redirects, cookies and decoding."""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import httpx

from neo_agent.hooks.calls import Function, outcome_of, replace
from neo_agent.hooks.http import answer_for, body_chunks, http_call
from neo_agent.hooks.values import encode_error
from neo_agent.session import Call, Recording, Replaying, current


def install(_: ModuleType) -> None:
    replace(httpx.HTTPTransport, "handle_request", _handle_request)
    replace(httpx.AsyncHTTPTransport, "handle_async_request", _handle_async_request)


def _handle_request(original: Function) -> Function:
    def handle_request(transport: object, request: Any) -> Any:
        if (session := current()) is None:
            return original(transport, request)
        if isinstance(session, Replaying):
            return _replay(session, request, b"".join(request.stream))
        with _recording(session, request) as keep:
            return keep(original(transport, request))

    return handle_request


def _handle_async_request(original: Function) -> Function:
    async def handle_async_request(transport: object, request: Any) -> Any:
        if (session := current()) is None:
            return await original(transport, request)
        if isinstance(session, Replaying):
            return _replay(session, request, b"".join([chunk async for chunk in request.stream]))
        with _recording(session, request) as keep:
            return keep(await original(transport, request))

    return handle_async_request


def _describe(request: httpx.Request) -> Call:
    body = b"".join(request.stream) if isinstance(request.stream, httpx.ByteStream) else None
    url = request.url
    # The URL's user and password are left out, as they are on the wire.
    return http_call(
        request.method, f"{url.scheme}://{(url.netloc + url.raw_path).decode()}", request.headers.raw, body
    )


@contextmanager
def _recording(session: Recording, request: httpx.Request) -> Iterator[Callable[[httpx.Response], httpx.Response]]:
    def keep(response: httpx.Response) -> httpx.Response:
        with session.guard:
            chunks: list[bytes] = []
            call.answer = {
                "status": response.status_code,
                "reason": response.reason_phrase,
                "version": response.http_version,
                "headers": [[name.decode("latin-1"), value.decode("latin-1")] for name, value in response.headers.raw],
                "body": lambda: b"".join(chunks),
                "chunks": lambda: [len(chunk) for chunk in chunks],
                "ending": "unread",
            }
            response.stream = _CopyingStream(session, response.stream, chunks, call.answer)
        return response

    call, stream = Call("http", {}), request.stream
    with session.guard:
        call = _describe(request)
        session.add(call, size=len(call.ask["body"]))
        if call.ask["is_streamed"]:
            sent: list[bytes] = []
            call.ask["body"] = lambda: b"".join(sent)
            request.stream = _CopyingStream(session, stream, sent, {})
    try:
        with outcome_of(session, call):
            yield keep
    finally:
        request.stream = stream


class _CopyingStream(httpx.SyncByteStream, httpx.AsyncByteStream):
    """Copies a stream into `chunks` as it is read, and notes in `answer` how it ended."""

    def __init__(self, session: Recording, stream: Any, chunks: list[bytes], answer: dict[str, Any]) -> None:
        self._session, self._stream, self._chunks, self._answer = session, stream, chunks, answer

    def __iter__(self) -> Iterator[bytes]:
        with self._noting_ending():
            for chunk in self._stream:
                yield self._keep(chunk)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with self._noting_ending():
            async for chunk in self._stream:
                yield self._keep(chunk)

    def close(self) -> None:
        self._stream.close()

    async def aclose(self) -> None:
        await self._stream.aclose()

    def _keep(self, chunk: bytes) -> bytes:
        with self._session.guard:
            if chunk and self._session.reserve(len(chunk)):
                self._chunks.append(bytes(chunk))
        return chunk

    @contextmanager
    def _noting_ending(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            with self._session.guard:
                self._answer["ending"] = encode_error(error)
            raise
        self._answer["ending"] = "complete"


def _replay(session: Replaying, request: httpx.Request, body: bytes) -> httpx.Response:
    call = _describe(request)
    call.ask["body"] = body
    answer = answer_for(session, call)
    return httpx.Response(
        answer["status"],
        headers=[(name.encode("latin-1"), value.encode("latin-1")) for name, value in answer["headers"]],
        stream=_RecordedStream(body_chunks(session, answer)),
        extensions={
            "http_version": answer.get("version", "HTTP/1.1").encode(),
            "reason_phrase": answer["reason"].encode("latin-1"),
        },
    )


class _RecordedStream(httpx.SyncByteStream, httpx.AsyncByteStream):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks

    def __iter__(self) -> Iterator[bytes]:
        return self._chunks

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for chunk in self._chunks:
            yield chunk
