"""The parts that HTTP and WebSockets share: timeouts, TLS, and the messages for network errors."""

import errno
import socket
import ssl
import zlib
from functools import cache

import brotli
import gevent
import websocket
from geventhttpclient._parser import HTTPParseError
from geventhttpclient.response import HTTPConnectionClosed
from geventhttpclient.useragent import ConnectionError as RequestError

from neo.load.failure import DROPPED, OUT_OF_FILES, OUT_OF_PORTS, Failure
from neo.wire.tls import tls_context_from_environment

NETWORK_ERRORS = (
    OSError,
    gevent.Timeout,
    RequestError,
    HTTPParseError,
    websocket.WebSocketException,
    zlib.error,
    brotli.error,
)
_CAUSES: dict[int | None, str] = {
    errno.ECONNREFUSED: "connection refused",
    errno.EHOSTUNREACH: "host unreachable",
    errno.ENETUNREACH: "host unreachable",
    errno.EMFILE: OUT_OF_FILES,
    errno.ENFILE: OUT_OF_FILES,
    errno.EADDRNOTAVAIL: OUT_OF_PORTS,
}


class Deadline:
    """Limits the total time of a `with` block, even if bytes keep arriving. A network error becomes a `Failure`."""

    __slots__ = ("_timer",)

    def __init__(self, seconds: float) -> None:
        self._timer = gevent.Timeout(seconds)

    def __enter__(self) -> None:
        self._timer.start()

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._timer.close()
        if isinstance(error, NETWORK_ERRORS):
            raise to_failure(error) from None


def to_failure(error: BaseException) -> Failure:
    """Return a `Failure` with a fixed message. The libraries' own messages quote addresses, headers and bodies."""
    error = getattr(error, "original", None) or error
    if isinstance(error, gevent.Timeout | TimeoutError | websocket.WebSocketTimeoutException):
        return Failure("timeout")
    if isinstance(error, websocket.WebSocketBadStatusException):
        return Failure(f"HTTP {error.status_code}", error.status_code)
    if isinstance(error, ssl.SSLCertVerificationError):
        return Failure("the TLS certificate is not trusted (see MIRROR_CA_FILE and --insecure)")
    if isinstance(error, ssl.SSLError) and not isinstance(error, ssl.SSLEOFError):
        return Failure("TLS error")
    if isinstance(error, socket.gaierror):
        return Failure("unknown host")
    if isinstance(error, OSError):
        return Failure(_CAUSES.get(error.errno, DROPPED))
    closed = isinstance(error, HTTPConnectionClosed | websocket.WebSocketConnectionClosedException)
    cut_short = isinstance(error, HTTPParseError) and any(
        word in str(error).lower() for word in ("closed", "incomplete")
    )
    return Failure(DROPPED if closed or cut_short else "malformed reply")


@cache
def tls_context(insecure: bool) -> ssl.SSLContext:
    """All clients share one context, because loading the certificates takes longer than a handshake."""
    context = tls_context_from_environment()
    if insecure:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    return context
