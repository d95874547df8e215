"""Parses and formats the `HOST:PORT` addresses that users type."""

import errno
import os
from typing import NamedTuple


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def parse_address(text: str) -> Address:
    """Parse a `HOST:PORT` to listen on. The host defaults to loopback."""
    host, _, port = text.strip().rpartition(":")
    if not (port.isascii() and port.isdigit()) or int(port) > 65535 or "/" in host:
        raise ValueError("give HOST:PORT, such as 127.0.0.1:8080")
    return Address(host.strip("[]") or "127.0.0.1", int(port))


def why_cannot_listen(error: OSError | UnicodeError | OverflowError) -> str:
    """Return the cause alone. asyncio adds the address to it, in other words in each version of Python."""
    if isinstance(error, UnicodeError):
        return "that is not a host name"
    if isinstance(error, OverflowError):
        return "the port is above 65535"
    if error.errno and error.errno < 0:
        return "the name does not resolve"
    # From Python 3.13, asyncio gives no number if the address is not this machine's.
    return os.strerror(error.errno or errno.EADDRNOTAVAIL).lower()


def is_loopback(host: str) -> bool:
    from ipaddress import ip_address

    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
