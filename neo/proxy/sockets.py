"""Binds a proxy's sockets and loads its TLS files, so that a mistake is reported before any worker starts."""

import contextlib
import logging
import socket
import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from neo.errors import NeoError
from neo.files import read_bytes
from neo.http.target import Target
from neo.text.addresses import Address, is_loopback, parse_address
from neo.wire.connector import look_up
from neo.wire.tls import client_tls_context

log = logging.getLogger(__name__)

BACKLOG = 4096


@dataclass(frozen=True, kw_only=True)
class ProxySockets:
    listener: socket.socket
    """It is bound, and the first worker that is ready makes it listen. Until then nginx falls back at once."""
    stub_listener: socket.socket | None
    listener_tls: ssl.SSLContext | None
    upstream: Target
    upstream_addresses: list[Any]
    """From the start, so that a worker which begins while DNS is down can still reach the application."""
    upstream_ca: Path | None
    upstream_tls: ssl.SSLContext | None
    metrics: socket.socket | None

    @property
    def listeners(self) -> list[socket.socket]:
        return [self.listener, *([self.stub_listener] if self.stub_listener else [])]

    @property
    def all(self) -> list[socket.socket]:
        return [*self.listeners, *([self.metrics] if self.metrics else [])]


def open_sockets(
    listen: Address,
    upstream: Target,
    *,
    tls_cert: Path | None,
    tls_key: Path | None,
    upstream_ca: Path | None,
    metrics: str | None,
    stub_listen: Address | None = None,
) -> ProxySockets:
    if any(_is_own_address(upstream, address) for address in (listen, stub_listen) if address):
        raise NeoError(f"--upstream is {upstream}, the proxy's own address: give the application's")
    if stub_listen and stub_listen.port and stub_listen == listen:
        raise NeoError(f"--stub-listen is {stub_listen}, as --listen is: give the stub another port")
    return ProxySockets(
        listener_tls=_server_tls(tls_cert, tls_key) if tls_cert or tls_key else None,
        upstream_tls=client_tls_context(upstream_ca) if upstream.scheme == "https" else None,
        listener=_bind(listen, "--listen"),
        stub_listener=_bind(stub_listen, "--stub-listen") if stub_listen else None,
        upstream=upstream,
        upstream_addresses=_known_addresses(upstream),
        upstream_ca=upstream_ca,
        metrics=_metrics_socket(metrics) if metrics else None,
    )


def _known_addresses(upstream: Target) -> list[Any]:
    with contextlib.suppress(OSError):  # The name may come later, as a container's does.
        return [] if upstream.scheme == "unix" else look_up(upstream)
    return []


def _is_own_address(upstream: Target, listen: Address) -> bool:
    listens_everywhere = listen.host in ("0.0.0.0", "::")
    is_reached_by_loopback = is_loopback(upstream.host) and (listens_everywhere or upstream.host == "localhost")
    return upstream.port == listen.port and (upstream.host == listen.host or is_reached_by_loopback)


def _bind(address: Address, flag: str) -> socket.socket:
    try:
        found = socket.getaddrinfo(*address, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
        family, kind, protocol, _, socket_address = min(found, key=lambda info: info[0] != socket.AF_INET)
        listener = socket.socket(family, kind, protocol)
        # Not SO_REUSEPORT: a second proxy on this port must fail, and a frozen worker must not keep a share of clients.
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        listener.bind(socket_address)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "that is not a host name"
        raise NeoError(f"cannot listen on {address}: {cause.lower()}; give {flag} another address") from error
    listener.setblocking(False)
    return listener


def _metrics_socket(address: str) -> socket.socket | None:
    try:
        metrics = _bind(parse_address(address), "--metrics")
    except ValueError as error:
        log.error('--metrics is "%s": %s; running without metrics', address, error)
    except NeoError as error:
        log.error("%s; running without metrics", error)
    else:
        return metrics
    return None


def _server_tls(cert: Path | None, key: Path | None) -> ssl.SSLContext:
    if cert is None:
        raise NeoError("--tls-key needs --tls-cert")
    for path in (cert, key or cert):
        read_bytes(path)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.set_alpn_protocols(["http/1.1"])
    try:
        context.load_cert_chain(cert, key, password="")
    except OSError as error:
        raise NeoError(
            f"cannot serve TLS with {cert} and {key or 'no key file'}: "
            "give a PEM certificate and its own PEM key, without a passphrase"
        ) from error
    return context
