"""The address of a server that requests are sent to."""

import os
import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import urlsplit

from neo.text.addresses import Address

_PORTS = {"http": 80, "https": 443}
_HOST = re.compile(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*\.?|[0-9a-f.]*:[0-9a-f:.]+")
_MAX_SOCKET_PATH_BYTES = 107


class Target(NamedTuple):
    """Only a proxy's upstream may have the scheme `unix`. Its `host` is then the socket's path."""

    scheme: str
    host: str
    port: int

    def __str__(self) -> str:
        return f"unix:{self.host}" if self.scheme == "unix" else f"{self.scheme}://{Address(self.host, self.port)}"

    @property
    @lru_cache(256)  # noqa: B019  # A tuple of three short values may stay in memory.
    def authority(self) -> str:
        """The host and port as a `Host` header has them."""
        return str(Address(self.host, self.port)).removesuffix(f":{_PORTS[self.scheme]}")


def parse_upstream(text: str) -> Target:
    """Parse what `parse_target` does, or `unix:PATH` as gunicorn's `--bind` takes it."""
    if not (unix := re.fullmatch(r"(?is)unix:(?!\d+$)(?>//)?(.*)", text.strip())):
        return parse_target(text)
    if not 0 < len(os.fsencode(unix[1])) <= _MAX_SOCKET_PATH_BYTES:
        raise ValueError(f"give a socket's path of at most {_MAX_SOCKET_PATH_BYTES} bytes, such as unix:/run/app.sock")
    return Target("unix", unix[1], 0)


def parse_target(text: str, default_port: int | None = None) -> Target:
    """Parse `host`, `host:port` or a URL with no path. The ValueError says what to give instead."""
    text = text.strip()
    remedy = "give a host, with a scheme and port if needed, such as new-1 or https://new-1:8443"
    try:
        url = urlsplit(text if "://" in text else f"//{text}")
        host, port = (url.hostname or "").encode("idna").decode(), url.port
    except ValueError:
        raise ValueError(remedy) from None
    scheme = url.scheme or ("https" if (port or default_port) == 443 else "http")
    if scheme not in _PORTS or not _HOST.fullmatch(host) or port == 0:
        raise ValueError(remedy)
    if url.path.strip("/") or url.query or url.fragment or "@" in url.netloc:
        raise ValueError("leave out the path and the user: requests keep their own")
    return Target(scheme, host, port or default_port or _PORTS[scheme])
