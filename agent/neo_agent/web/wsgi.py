"""The agent in front of a WSGI application."""

import io
import time
from collections.abc import Iterable, Iterator
from http import HTTPStatus
from typing import Any
from urllib.parse import unquote
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from neo_agent.fence.refusals import watching
from neo_agent.session import active, current, using
from neo_agent.web.messages import OWN_PATHS, SANDBOX_PATH, STATUS_PATH, Arrival, Headers, Request, Response
from neo_agent.web.recorder import NOT_A_SANDBOX, Capture, Recorder
from neo_agent.web.sandbox import MAX_BODY, Replay, Sandbox

_CAPTURE_HEADER = "HTTP_REQUESTMIRRORCAPTURE"
_UNPREFIXED = ("CONTENT_TYPE", "CONTENT_LENGTH")
_OF_THE_ENVELOPE = ("HTTP_", *_UNPREFIXED, "REMOTE_ADDR", "REMOTE_PORT")

# What gunicorn answers when an application raises.
_ERROR_PAGE_BODY = (
    b"<html>\n  <head>\n    <title>Internal Server Error</title>\n  </head>\n"
    b"  <body>\n    <h1><p>Internal Server Error</p></h1>\n    \n  </body>\n</html>\n"
)
_ERROR_PAGE = Response(
    500, [("Content-Type", "text/html"), ("Content-Length", str(len(_ERROR_PAGE_BODY)))], _ERROR_PAGE_BODY
)


def record(
    recorder: Recorder, application: WSGIApplication, environ: WSGIEnvironment, start_response: StartResponse
) -> Iterable[bytes]:
    path = environ.get("PATH_INFO", "")
    if _CAPTURE_HEADER not in environ and not path.startswith(OWN_PATHS):
        return application(environ, start_response)
    header = environ.pop(_CAPTURE_HEADER, None)
    if path.startswith(SANDBOX_PATH):
        # A server that closes a connection with unread bytes resets it, and the entry would miss the answer.
        for _ in _chunks(environ):
            pass
        return _send(NOT_A_SANDBOX, start_response)
    capture = recorder.begin(header, environ["REQUEST_METHOD"], lambda: _arrival(environ)) if header else None
    if capture is None:
        return application(environ, start_response)
    if path == STATUS_PATH:
        return _send(recorder.status(), start_response)
    file_wrapper = environ.get("wsgi.file_wrapper")
    try:
        with using(capture.recording):
            body = application(environ, start_response)
    except BaseException:
        recorder.finish(capture)
        raise
    # A server treats these by their type: it measures a list, and hands a file to the kernel.
    if type(body) in (list, tuple, file_wrapper):
        recorder.finish(capture)
        return body
    return (_SizedBody if hasattr(body, "__len__") else _Body)(body, recorder, capture)


class _Body:
    """N's response body. The application's code that yields and closes it is part of the request."""

    def __init__(self, body: Any, recorder: Recorder, capture: Capture) -> None:
        self._body = body
        self._chunks: Iterator[bytes] | None = None
        self._recorder = recorder
        self._capture = capture
        self._is_closed = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._body, name)

    def __iter__(self) -> Iterator[bytes]:
        return self

    def __next__(self) -> bytes:
        token = active.set(self._capture.recording)
        try:
            if self._chunks is None:
                self._chunks = iter(self._body)
            return next(self._chunks)
        finally:
            active.reset(token)

    def close(self) -> None:
        try:
            with using(self._capture.recording):
                _close(self._body)
        finally:
            if not self._is_closed:
                self._is_closed = True
                self._recorder.finish(self._capture)


class _SizedBody(_Body):
    def __len__(self) -> int:
        return len(self._body)


def sandbox(
    agent: Sandbox, application: WSGIApplication, environ: WSGIEnvironment, start_response: StartResponse
) -> Iterable[bytes]:
    if current():
        return application(environ, start_response)
    answer = agent.answer(environ["REQUEST_METHOD"], environ.get("PATH_INFO", ""), b"".join(_chunks(environ)))
    if isinstance(answer, Replay):
        with watching(answer.session):
            with using(answer.session):
                _replay(answer, application, _environ_of(answer.request, environ))
            while not answer.is_over():
                time.sleep(0.005)
        answer = answer.seal()
    return _send(answer, start_response)


def _replay(replay: Replay, application: WSGIApplication, environ: WSGIEnvironment) -> None:
    def start_response(status: str, headers: Headers, exc_info: Any = None) -> Any:
        if exc_info and replay.has_begun:
            raise exc_info[1].with_traceback(exc_info[2])
        replay.status, replay.headers = int(status[:3]), [(name, value.strip(" \t")) for name, value in headers]
        return replay.write

    try:
        body = application(environ, start_response)
        try:
            for chunk in body:
                if chunk and not replay.write(chunk):
                    break
            if replay.status is None:
                raise RuntimeError("The application did not call start_response.")
            replay.write(b"")
        finally:
            _close(body)
    except Exception:
        replay.fail(_ERROR_PAGE)


def _arrival(environ: WSGIEnvironment) -> Arrival:
    def address(host: str, port: str) -> tuple[str, int | None] | None:
        number = str(environ.get(port, ""))
        return (environ[host], int(number) if number.isdecimal() else None) if host in environ else None

    return {
        "headers": [
            (name.removeprefix("HTTP_").replace("_", "-").lower(), value)
            for name, value in environ.items()
            if name.startswith("HTTP_") or name in _UNPREFIXED
        ],
        "client": address("REMOTE_ADDR", "REMOTE_PORT"),
        "server": address("SERVER_NAME", "SERVER_PORT"),
        "scheme": environ["wsgi.url_scheme"],
        "script_name": environ.get("SCRIPT_NAME", ""),
        "http_version": environ.get("SERVER_PROTOCOL", "HTTP/1.1").removeprefix("HTTP/"),
    }


def _environ_of(request: Request, outer: WSGIEnvironment) -> WSGIEnvironment:
    """The environ that N's application got. `outer` is that of the request that brought the envelope."""
    arrival = request.arrival
    environ = {name: value for name, value in outer.items() if not name.startswith(_OF_THE_ENVELOPE)}
    path, _, query = request.target.partition("?")
    script_name = arrival.get("script_name", "")
    environ |= {
        "REQUEST_METHOD": request.method,
        "SCRIPT_NAME": script_name,
        "PATH_INFO": unquote(path, "latin-1").removeprefix(script_name),
        "QUERY_STRING": query,
        "SERVER_PROTOCOL": f"HTTP/{arrival.get('http_version', '1.1')}",
        "wsgi.url_scheme": arrival.get("scheme", "http"),
        "wsgi.input": io.BytesIO(request.body),
    }
    environ |= {name: request.target for name in ("RAW_URI", "REQUEST_URI") if name in outer}
    for address, host, port in [
        (arrival.get("client"), "REMOTE_ADDR", "REMOTE_PORT"),
        (arrival.get("server"), "SERVER_NAME", "SERVER_PORT"),
    ]:
        if address:
            environ[host] = address[0]
        if address and address[1] is not None:
            environ[port] = str(address[1])
    for name, value in request.headers:
        key = name.upper().replace("-", "_")
        key = key if key in _UNPREFIXED else f"HTTP_{key}"
        environ[key] = f"{environ[key]},{value}" if key in environ else value
    return environ


def _chunks(environ: WSGIEnvironment) -> Iterator[bytes]:
    """The request's body, to one byte past the largest that an entry posts."""
    length = environ.get("CONTENT_LENGTH") or ""
    if length.isdecimal():
        left = min(int(length), MAX_BODY + 1)
    else:
        left = MAX_BODY + 1 if environ.get("wsgi.input_terminated") else 0
    while left and (chunk := environ["wsgi.input"].read(min(left, 65536))):
        left -= len(chunk)
        yield chunk


def _send(response: Response, start_response: StartResponse) -> list[bytes]:
    start_response(f"{response.status} {HTTPStatus(response.status).phrase}", list(response.headers))
    return [response.body]


def _close(body: Any) -> None:
    if hasattr(body, "close"):
        body.close()
