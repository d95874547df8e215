"""Finds and replaces the tokens that stand for masked values in a saved request. No I/O."""

import json
import re
from collections.abc import Callable
from typing import NamedTuple

from neo.http.heads import RawHeaders
from neo.mask_token import TOKEN
from neo.record import Request, text_headers
from neo.sources.saved_request import SavedRequest
from neo.visits.messages import COOKIE, scan_body, scan_header
from neo.visits.scan import Scanner, Value

_MASKED_VALUE = re.compile(rf"(?P<scheme>[A-Za-z]{{1,20}} )?(?P<token>{TOKEN.pattern})")


class Masked(NamedTuple):
    token: str
    kind: str
    name: str
    """That of its field, cookie or header, in lower case. A value in a path or in free text has its kind instead."""
    is_cookie: bool


def as_masked(value: Value) -> Masked | None:
    """Return the value if it is one token, perhaps after a word such as `Bearer`."""
    if not (found := _MASKED_VALUE.fullmatch(value.text)):
        return None
    return Masked(found["token"], found["kind"], value.name.lower() or found["kind"], value.place.startswith(COOKIE))


def has_token(raw: bytes) -> bool:
    return b"neo_" in raw and TOKEN.search(_decode(raw)) is not None


def replace_tokens(saved: SavedRequest, value_for: Callable[[Masked], str | None]) -> SavedRequest:
    """Each new value is escaped for its place. One that was a number or an object in JSON becomes so again."""
    literals: dict[str, str] = {}

    def replace(value: Value) -> str | None:
        if not (masked := as_masked(value)):
            return None
        # With None, the scanner would look inside the value and find the token again, without its name.
        if (new := value_for(masked)) is None:
            return value.text
        if value.place.startswith("$") and "_string_" not in masked.token and _is_json(new):
            literals[f'"{masked.token}"'] = new
            return value.text
        scheme = value.text.removesuffix(masked.token)
        return new if " " in new else scheme + new

    path, body = saved.path, saved.body
    if has_token(path):
        path = _encode(Scanner(replace).url(_decode(path), "url"))
    headers: RawHeaders = [
        (name, _encode(scan_header(_decode(name), _decode(value), replace)) if has_token(value) else value)
        for name, value in saved.headers
    ]
    if has_token(body):
        request = Request(method="", url="", headers=text_headers(saved.headers))
        text = scan_body(request, _decode(body), "", replace)
        for quoted, literal in literals.items():
            text = text.replace(quoted, literal)
        body = _encode(text)
    return saved._replace(path=path, headers=headers, body=body)


def masked_names(saved: SavedRequest) -> set[str]:
    """Return the name of each masked value in the request."""
    names: dict[str, str] = {}

    def note(masked: Masked) -> None:
        names[masked.token] = masked.name

    replace_tokens(saved, note)
    for raw in filter(has_token, (saved.path, saved.body, *(value for _, value in saved.headers))):
        for found in TOKEN.finditer(_decode(raw)):
            names.setdefault(found[0], found["kind"])
    return set(names.values())


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _decode(raw: bytes) -> str:
    return raw.decode(errors="surrogateescape")


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
