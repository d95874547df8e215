"""Puts the values of `--fill` in place of a request's masked ones, and says which are still lacking."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple

from neo.errors import NeoError
from neo.files import MEGABYTE, read_text
from neo.http.heads import RawHeaders, RequestHead
from neo.mask_token import TOKEN
from neo.record import Record, header_text
from neo.replay.tokens import Masked, has_token, masked_names, replace_tokens
from neo.sources.headers import is_valid_header
from neo.sources.saved_request import SavedRequest

_SIGNED_OUT = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, *range(300, 400))


class Lacking(NamedTuple):
    """What one request went out without."""

    names: frozenset[str] = frozenset()
    dropped_headers: frozenset[str] = frozenset()
    has_token: bool = False
    """Its URL or body holds a token in place of a value."""


def is_turned_away(saved: SavedRequest, records: Collection[Record]) -> bool:
    """Whether every build answered as it would a stranger, although the recorded request got no such answer."""
    statuses = {record.response.status for record in records if record.response}
    return bool(statuses) and saved.status not in statuses and statuses.issubset(_SIGNED_OUT)


def parse_value(text: str) -> tuple[str, str]:
    """Split `NAME=VALUE`. The ValueError never quotes the text, which may be a password."""
    name, equals, value = text.partition("=")
    if not (equals and name.strip()) or any(mark in text for mark in "\r\n\0"):
        raise ValueError("give NAME=VALUE, on one line")
    return name.strip().lower(), value


def read_values(path: Path) -> dict[str, str]:
    """Read lines of `NAME=VALUE`. Unlike in a `.env` file, `#` and `$` in a value are plain text."""
    values = {}
    for number, line in enumerate(map(str.strip, read_text(path, MEGABYTE).split("\n")), 1):
        if not line or line.startswith("#"):
            continue
        try:
            name, value = parse_value(line.removeprefix("export "))
        except ValueError as error:
            raise NeoError(f"{path} line {number}: {error}") from None
        value = value.strip()
        is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
        values[name] = value[1:-1] if is_quoted else value
    return values


@dataclass(frozen=True)
class Fill:
    values: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The keys are tokens, names and kinds, in lower case."""

    def apply(self, saved: SavedRequest, issued: Collection[str]) -> SavedRequest:
        """The tokens in `issued` stay, because each build issues its own value for them."""

        def value_for(masked: Masked) -> str | None:
            # The name `cookie` stands for a whole header, which `finish` writes.
            keys = () if masked.token in issued else (masked.token, masked.name, masked.kind)
            return next((self.values[key] for key in keys if key in self.values and key != "cookie"), None)

        if not self.values:
            return saved
        unwanted = {name.encode(errors="replace") for name, value in self.values.items() if not value} - {b"cookie"}
        headers = [
            (name, value) for name, value in saved.headers if not (name.lower() in unwanted and has_token(value))
        ]
        for name in dict.fromkeys(saved.masked_headers):
            header = name.encode(), self.values.get(name, "").encode(errors="surrogateescape")
            if header[1] and is_valid_header(*header):
                headers.append(header)
        return replace_tokens(saved._replace(headers=headers), value_for)

    def finish(self, saved: SavedRequest, head: RequestHead, body: bytes) -> tuple[RequestHead, Lacking]:
        """Take the tokens out of the headers of a copy of `saved`, where they would only get a 401."""
        headers: list[tuple[bytes, bytes]] = []
        masked: list[tuple[bytes, bytes]] = []
        for name, value in head.headers:
            key = header_text(name).lower()
            if not has_token(value):
                headers.append((name, value))
                continue
            items = [item.strip() for item in value.split(b";")] if key == "cookie" else []
            kept = [item for item in items if not has_token(item)]
            if key in self.values:
                kept.append(self.values[key].encode(errors="surrogateescape"))
            elif key != "referer" and any(found["kind"] != "ip" for found in TOKEN.finditer(header_text(value))):
                masked.append((name, value))
            if any(kept):
                headers.append((name, b"; ".join(filter(None, kept))))
        masked += self._cookies_never_issued(saved, head.headers)
        names = masked_names(SavedRequest("", "", head.path, masked + _content_type(headers), body))
        dropped = frozenset(header_text(name).lower() for name, _ in masked)
        return head._replace(headers=headers), Lacking(frozenset(names), dropped, has_token(head.path + body))

    def _cookies_never_issued(self, saved: SavedRequest, sent: RawHeaders) -> list[tuple[bytes, bytes]]:
        """A journey leaves out a cookie that the recording got and the build did not set."""
        if "cookie" in self.values:
            return []
        names = {item.partition(b"=")[0] for item in _cookies(sent)}
        return [
            (b"cookie", item)
            for item in _cookies(saved.headers)
            if has_token(item) and item.partition(b"=")[0] not in names
        ]


def _cookies(headers: RawHeaders) -> list[bytes]:
    return [item.strip() for name, value in headers if name.lower() == b"cookie" for item in value.split(b";")]


def _content_type(headers: RawHeaders) -> list[tuple[bytes, bytes]]:
    return [header for header in headers if header[0].lower() == b"content-type"]
