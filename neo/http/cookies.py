"""Splits `Cookie` and `Set-Cookie` headers. Unlike `http.cookies`, it keeps malformed cookies and gives positions."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_PAIR = re.compile(rb"(?:([^=;]*+)=)?\s*+([^;]*+);?")
# Some servers and HAR files join several Set-Cookie lines with commas or line breaks. An Expires date has a comma too.
_FIRST_PAIR_OF_EACH_LINE = re.compile(
    rb"(?:\A|\n|,(?=\s*+[^\s=;,]++=))(?:([^=;,\n]*+)=)?[ \t]*+((?:[^;,\n]++|,(?!\s[^\s=;,]++=))*+)"
)


class Cookie(NamedTuple):
    name: bytes | None
    """None if there is no `=`."""
    value: bytes
    """As it was written, with any quotes."""
    start: int
    """The position of the value in the header."""


def find_cookies(header: bytes) -> Iterator[Cookie]:
    """Yield each `name=value` between the semicolons of a header."""
    return (_cookie(pair) for pair in _PAIR.finditer(header) if pair[0])


def find_set_cookies(header: bytes) -> Iterator[Cookie]:
    """Yield the cookies that a `Set-Cookie` header sets, without their attributes."""
    return map(_cookie, _FIRST_PAIR_OF_EACH_LINE.finditer(header))


def cookie_pairs(header: str) -> list[tuple[str, str]]:
    """The same as `find_cookies`, for a stored header. An item with no `=`, such as `Secure`, has an empty value."""
    cookies = find_cookies(header.encode(errors="surrogatepass"))
    pairs = ((value, b"") if name is None else (name, value) for name, value, _ in cookies)
    return [(name.decode(errors="surrogatepass"), value.decode(errors="surrogatepass")) for name, value in pairs]


def _cookie(pair: re.Match[bytes]) -> Cookie:
    return Cookie(pair[1] and pair[1].strip(), pair[2].rstrip(), pair.start(2))
