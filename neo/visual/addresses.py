"""Parses the addresses of `--visual` and `--visual-origin`. Errors never quote one: it may hold a password."""

import re
from dataclasses import dataclass, field
from urllib.parse import SplitResult, unquote, urlsplit

from neo.errors import NeoError

_DEFAULT_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class WebDriverAddress:
    url: str
    """The URL without the username and password."""
    host: str
    username: str
    password: str = field(repr=False)


def parse_webdriver_url(text: str) -> WebDriverAddress:
    if re.search(r"//[^/?#]*[/?#].*@", text):  # Part of the password would be parsed as the path, and printed.
        raise NeoError("--visual has a /, ? or # in its name or password: percent-encode it, as %2F, %3F or %23")
    if not (parts := _split_http_url(text)):
        raise NeoError("--visual needs a WebDriver's address, such as http://user:password@grid:4444/wd/hub")
    url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
    return WebDriverAddress(url, parts.hostname or "", unquote(parts.username or ""), unquote(parts.password or ""))


def parse_origin(text: str) -> str:
    parts = _split_http_url(text)
    if not parts or parts.path.strip("/") or parts.query or "@" in parts.netloc or "*" in parts.netloc:
        raise NeoError("--visual-origin needs a scheme and a host and nothing else, such as https://cdn.example.com")
    return origin_of(text)


def origin_of(url: str) -> str:
    """Return the URL's origin in normalized form, or an empty string if it is not an HTTP URL."""
    if not (parts := _split_http_url(url)):
        return ""
    host = f"[{parts.hostname}]" if ":" in (parts.hostname or "") else parts.hostname
    port = "" if parts.port in (None, _DEFAULT_PORTS[parts.scheme]) else f":{parts.port}"
    return f"{parts.scheme}://{host}{port}"


def hostname_of(url: str) -> str | None:
    return parts.hostname if (parts := _split_http_url(url)) else None


def _split_http_url(text: str) -> SplitResult | None:
    try:
        parts = urlsplit(text.strip())
        return parts if parts.scheme in _DEFAULT_PORTS and parts.hostname and parts.port != 0 else None
    except ValueError:
        return None
