"""Splits the URL of a captured request."""

import re
from typing import NamedTuple

_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]{0,30}://[^/?#]*|)([^?#]*)\??([^#]*)")
_CACHE_BUSTER_NAME = re.compile(r"_|_cb|_dc|_rsc|cache[_-]?bust(?:er)?", re.IGNORECASE)


class Url(NamedTuple):
    origin: str
    """The scheme and host, such as `https://shop.example`. It is empty if the URL is only a path."""
    path: str
    query: str

    @property
    def target(self) -> str:
        """The path with its query, as in a request line."""
        return f"{self.path}?{self.query}" if self.query else self.path


def split_url(url: str) -> Url:
    """Split any text that a client may have sent, and drop the fragment.

    `urllib.parse.urlsplit` is for addresses that users type. It raises on some captured URLs, removes control
    characters, and takes the path `//admin` for a host.
    """
    found = _URL.match(url)
    assert found  # Every part of the pattern may be empty.
    return Url(found[1], found[2] or "/", found[3])


def is_cache_buster(name: str) -> bool:
    """Whether a query parameter only makes its URL unique, as jQuery's `_` does."""
    return bool(_CACHE_BUSTER_NAME.fullmatch(name))
