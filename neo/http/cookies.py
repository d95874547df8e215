"""Splits `Cookie` and `Set-Cookie` headers. Unlike `http.cookies`, it keeps malformed cookies and gives positions."""

import re
from collections.abc import Iterator

import msgspec

_PAIR = re.compile(rb"(?!\Z)(?:([^=;]*+)=)?\s*+([^;]*+);?")
# Some servers and HAR files join several Set-Cookie lines with commas or line breaks. An Expires date has a comma too.
_FIRST_PAIR_OF_EACH_LINE = re.compile(
    rb"(?:\A|\n|,(?=\s*+[^\s=;,]++=))(?:([^=;,\n]*+)=)?[ \t]*+((?>[^;,\n]++|,(?!\s[^\s=;,]++=))*+)"
)


class Cookie(msgspec.Struct, gc=False):
    name: bytes | None
    """The name is None if there is no `=`."""
    value: bytes
    """The value is as it was written, with any quotes."""
    start: int
    """The position of the value in the header."""


def find_cookies(header: bytes) -> Iterator[Cookie]:
    """Yield each `name=value` between the semicolons of a header."""
    return map(_cookie, _PAIR.finditer(header))


def find_set_cookies(header: bytes) -> Iterator[Cookie]:
    """Yield the cookies that a `Set-Cookie` header sets, without their attributes."""
    return map(_cookie, _FIRST_PAIR_OF_EACH_LINE.finditer(header))


def cookie_pairs(header: str) -> list[tuple[str, str]]:
    """Split a stored header like `find_cookies`. An item with no `=`, such as `Secure`, has an empty value."""
    cookies = find_cookies(header.encode(errors="surrogatepass"))
    pairs = ((cookie.value, b"") if cookie.name is None else (cookie.name, cookie.value) for cookie in cookies)
    return [(name.decode(errors="surrogatepass"), value.decode(errors="surrogatepass")) for name, value in pairs]


def _cookie(pair: re.Match[bytes]) -> Cookie:
    name, value = pair.groups()
    return Cookie(name and name.strip(), value.rstrip(), pair.start(2))
