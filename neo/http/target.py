"""A server to connect to, and what can go wrong on the way."""

import errno
import os
import re
import socket
import ssl
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from neo.errors import NeoError
from neo.record import Failure
from neo.text.quantities import Address

_PORTS = {"http": 80, "https": 443}
_HOST = re.compile(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*\.?|[0-9a-f.]*:[0-9a-f:.]+")


class Target(NamedTuple):
    scheme: str
    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.scheme}://{Address(self.host, self.port)}"

    @property
    def authority(self) -> str:
        """As in a `Host` header."""
        return str(Address(self.host, self.port)).removesuffix(f":{_PORTS[self.scheme]}")


def parse_target(text: str, default_port: int | None = None) -> Target:
    """From `host`, `host:port` or a URL with no path. Raises ValueError with the way out."""
    text = text.strip()
    way_out = "give a host, with a scheme and port if needed, such as new-1 or https://new-1:8443"
    try:
        url = urlsplit(text if "://" in text else f"//{text}")
        host, port = (url.hostname or "").encode("idna").decode(), url.port
    except ValueError:
        raise ValueError(way_out) from None
    scheme = url.scheme or ("https" if (port or default_port) == 443 else "http")
    if scheme not in _PORTS or not _HOST.fullmatch(host) or port == 0:
        raise ValueError(way_out)
    if url.path.strip("/") or url.query or url.fragment or "@" in url.netloc:
        raise ValueError("leave out the path and the user: requests keep their own")
    return Target(scheme, host, port or default_port or _PORTS[scheme])


def trusting(ca_file: Path | None = None) -> ssl.SSLContext:
    """A client's context that verifies servers against the system's authorities and those of the file."""
    context = ssl.create_default_context()
    # Python 3.13 alone refuses private authorities that lack optional extensions, which curl and browsers accept.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if ca_file:
        try:
            context.load_verify_locations(ca_file)
        except OSError as error:
            cause = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
            raise NeoError(f"cannot use {ca_file} as a certificate authority: {cause}") from error
    return context


def trusting_environment() -> ssl.SSLContext:
    """The same, for the commands that take their private authority from `MIRROR_CA_FILE` alone."""
    named = os.environ.get("MIRROR_CA_FILE", "").strip()
    return trusting(Path(named) if named else None)


def describe(error: OSError) -> tuple[Failure, str]:
    """The kind of a failure and its words, which are the same for every host."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return "tls", f"the certificate was refused: {error.verify_message}"
    if isinstance(error, ssl.SSLError):
        return "tls", f"TLS failed: {error.reason}"
    if isinstance(error, socket.gaierror):
        return "dns", "the host name does not resolve"
    if isinstance(error, TimeoutError):
        return "timeout", "connecting timed out"
    if isinstance(error, ConnectionRefusedError) or os.strerror(errno.ECONNREFUSED) in str(error):
        return "refused", "the connection was refused"
    if isinstance(error, ConnectionError):
        return "reset", "the connection was reset"
    return "other", f"cannot connect: {os.strerror(error.errno).lower() if error.errno else 'no address answers'}"
