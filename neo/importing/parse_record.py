"""Parses a record that any interceptor may have written. Unambiguous variants are accepted; the rest is a ValueError.

The input is not masked yet, so no error message quotes a value from it.
"""

import hashlib
import json
import math
import re
from datetime import UTC, datetime
from typing import Any, Literal

import msgspec

from neo.files import decode_text
from neo.http.faults import FAULTS
from neo.mirror_id import is_id, made_at
from neo.record import (
    FORMAT,
    SIDES,
    UNCOMPARED,
    UNFOLLOWED,
    Failure,
    Headers,
    MaskNote,
    Record,
    Request,
    Response,
    Sandboxed,
    Side,
    Stubbed,
    Withheld,
)
from neo.rules.mask import Shape
from neo.storage.external_ids import normalize_id
from neo.storage.layout import check_pool
from neo.text.quantities import parse_time, unix_seconds

_MASK_VERSION = re.compile(r"[0-9]{1,4}\.")
_DIGEST = re.compile(r"[0-9a-f]{16}")
_RawName = str | int | None
_HEADERS_HINT = 'must be a list of pairs, such as [["Accept", "*/*"]], or an object'


class _RawMessage(msgspec.Struct):
    method: str | None = None
    url: str | None = None
    status: int | None = None
    headers: Any = None
    body: msgspec.Raw = msgspec.Raw(b"null")
    body_base64: bytes | None = None
    withheld: Withheld | None = None
    cut: bool | None = None
    trailers: Any = None
    faults: list[str] | None = None


class _RawRecord(msgspec.Struct):
    id: _RawName
    request: _RawMessage
    format: int | None = None
    side: str | None = None
    pool: _RawName = None
    host: _RawName = None
    started_at: str | float | None = None
    duration_ms: float | None = None
    response: _RawMessage | None = None
    error: str | None = None
    failure: Failure | None = None
    build: str | int | float | None = None
    parent: _RawName = None
    exchange: _RawName = None
    role: Literal["entry", "recorder"] | None = None
    target: str | None = None
    recorded_status: int | None = None
    lacks_values: bool = False
    mask_key: str | None = None
    mask_rules: str | None = None
    mask_notes: dict[str, MaskNote] | None = None
    visit: _RawName = None
    step: int | None = None
    unfollowed: str | None = None
    mapped_values: int | None = None
    sandbox: Sandboxed | None = None
    mapped_ids: dict[str, str] | None = None
    mapped_tokens: dict[str, str] | None = None
    stubbed: Stubbed | None = None
    rewritten: bool | None = None
    left_out: bool | None = None
    mask_learned: dict[str, Shape] | None = None


_decode = msgspec.json.Decoder(_RawRecord, strict=False).decode


def parse_record(text: bytes, side: Side | None, pool: str) -> Record:
    """Parse one line. `side` and `pool` are defaults. The record's id may still be an external id."""
    try:
        try:
            return _build_record(_decode(text), side, pool)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            if isinstance(error, msgspec.ValidationError):
                raise
            return _build_record(_decode(_as_strict_json(text)), side, pool)
    except msgspec.ValidationError as error:
        if re.fullmatch(r"Expected `object`, got `\w+`", str(error)):
            raise ValueError("it is not a record: each line must hold one JSON object") from None
        raise ValueError(re.sub(r"(?s)(?<=enum value) .*(?= - at `)", "", str(error))) from None
    except msgspec.DecodeError:
        raise ValueError("it is not valid JSON: it holds NaN or Infinity") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _as_strict_json(text: bytes) -> bytes:
    """Repair a line in another charset, or with the lone surrogates that JavaScript and Java write."""
    try:
        return json.dumps(json.loads(decode_text(text), strict=False), ensure_ascii=False).encode(errors="replace")
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        raise ValueError(f"it is not valid JSON ({cause}); each line must hold one whole record") from None


def _build_record(line: _RawRecord, side: Side | None, pool: str) -> Record:
    if line.format not in (None, FORMAT):
        raise ValueError(f"`format` must be {FORMAT}, the one that this version of Neo reads")
    if line.response is None and not line.error:
        raise ValueError("it has neither `response` nor `error`")
    if line.duration_ms is not None and not 0 <= line.duration_ms < math.inf:
        raise ValueError("`duration_ms` must be a number from 0 up")
    if line.unfollowed is not None and line.unfollowed not in UNFOLLOWED:
        raise ValueError(f"`unfollowed` must be one of {', '.join(UNFOLLOWED)}")
    if line.sandbox and line.sandbox.uncompared not in (None, *UNCOMPARED):
        raise ValueError(f"`sandbox.uncompared` must be one of {', '.join(UNCOMPARED)}")
    try:
        pool = check_pool(_parse_name(line.pool, "pool") or pool)
    except ValueError as error:
        raise ValueError(f"`pool` cannot be used: {error}") from None
    mirror_id = _parse_id(line.id)
    return Record(
        format=FORMAT,
        id=mirror_id,
        side=_parse_side(line.side, side),
        pool=pool,
        host=_parse_name(line.host, "host") or "",
        started_at=_parse_started_at(line.started_at, mirror_id),
        duration_ms=line.duration_ms,
        request=_build_request(line.request),
        response=_build_response(line.response) if line.response else None,
        error=line.error or None,
        failure=line.failure,
        build=_parse_name(line.build, "build"),
        parent=_parse_name(line.parent, "parent"),
        exchange=_parse_name(line.exchange, "exchange"),
        role=line.role,
        target=_parse_name(line.target, "target"),
        recorded_status=line.recorded_status,
        lacks_values=line.lacks_values,
        mask_key=_parse_name(line.mask_key, "mask_key"),
        # The rules that a record claims are not trusted, so it keeps only the version before their name.
        mask_rules=version[0] if (version := _MASK_VERSION.match(line.mask_rules or "")) else None,
        mask_learned={
            digest: shape for digest, shape in (line.mask_learned or {}).items() if _DIGEST.fullmatch(digest)
        },
        mask_notes={digest: note for digest, note in (line.mask_notes or {}).items() if _DIGEST.fullmatch(digest)},
        visit=_parse_visit(line.visit),
        step=line.step,
        unfollowed=line.unfollowed,
        mapped_values=max(line.mapped_values or 0, 0),
        sandbox=line.sandbox,
        mapped_ids={key: text for key, text in (line.mapped_ids or {}).items() if _DIGEST.fullmatch(key)},
        mapped_tokens=dict(pair for pair in (line.mapped_tokens or {}).items() if all(map(_DIGEST.fullmatch, pair))),
        stubbed=line.stubbed,
        rewritten=bool(line.rewritten),
        left_out=bool(line.left_out),
    )


def _parse_visit(value: str | int | None) -> str | None:
    """Another interceptor may name a visit by its session id, so only an id of Neo's own form is kept as it is."""
    name = _parse_name(value, "visit")
    return name if name is None or _DIGEST.fullmatch(name) else hashlib.sha256(name.encode()).hexdigest()[:16]


def _parse_name(value: str | float | None, field: str) -> str | None:
    text = "" if value is None else str(value).strip()
    if len(text) > 1000:
        raise ValueError(f"`{field}` is longer than 1,000 characters")
    return text or None


def _parse_id(value: _RawName) -> str:
    if not (text := _parse_name(value, "id")):
        raise ValueError("`id` is empty: give both sides of one request the same id")
    return normalize_id(text)


def _parse_side(named: str | None, default: Side | None) -> Side:
    name = (named or "").strip().upper() or default
    for side in SIDES:
        if side == name:
            return side
    raise ValueError("`side` must be BASE, NEW or CONTROL" if name else "it has no `side`: add one, or give --side")


def _parse_started_at(value: str | float | None, mirror_id: str) -> datetime:
    if value is None and is_id(mirror_id):
        value = made_at(mirror_id)
    try:
        if isinstance(value, str) and not re.fullmatch(r"\d{10,19}(\.\d+)?", value):
            moment = parse_time(value)
        else:
            moment = datetime.fromtimestamp(unix_seconds(float(value or 0)), UTC)
        if 1973 < moment.year < 3000:
            return moment
    except (ValueError, OverflowError, OSError):
        pass
    raise ValueError("`started_at` must be a time such as 2026-12-25T10:17:37.120Z, or a Unix time")


def _build_request(message: _RawMessage) -> Request:
    method, url = (message.method or "").strip().upper(), (message.url or "").strip()
    if not (method and url):
        raise ValueError("`request` needs a `method` and a `url`")
    return Request(method=method, url=url, **_message_fields(message, "request"))


def _build_response(message: _RawMessage) -> Response:
    if message.status is None or not 100 <= message.status <= 999:
        raise ValueError("`response` needs a `status` from 100 to 999; where there was none, give `error` instead")
    return Response(status=message.status, **_message_fields(message, "response"))


def _message_fields(message: _RawMessage, field: str) -> dict[str, Any]:
    raw_body = bytes(message.body)
    # A body given as a JSON value keeps its original text, so that no number is rounded.
    body = msgspec.json.decode(raw_body) if raw_body.startswith((b'"', b"null")) else raw_body.decode()
    if sum(map(bool, (body, message.body_base64, message.withheld))) > 1:
        raise ValueError(f"`{field}` has more than one of `body`, `body_base64` and `withheld`")
    if message.withheld and not (
        re.fullmatch(r"[0-9a-f]{0,128}", message.withheld.digest)
        and re.fullmatch(r"[\w ,'()-]{0,100}", message.withheld.reason)
    ):
        raise ValueError(f"`{field}.withheld` needs a few plain words as `reason`, and hex digits as `digest`")
    if not FAULTS.issuperset(message.faults or ()):  # No masking applies to them.
        raise ValueError(f"`{field}.faults` names a fault that this version of Neo does not know")
    return {
        "headers": _parse_headers(message.headers, f"{field}.headers"),
        "body": None if message.body_base64 or message.withheld else body,
        "body_base64": message.body_base64 or None,
        "withheld": message.withheld,
        "cut": bool(message.cut),
        "trailers": _parse_headers(message.trailers, f"{field}.trailers"),
        "faults": tuple(message.faults or ()),
    }


def _parse_headers(given: Any, field: str) -> Headers:
    if not isinstance(given, dict | list | None):
        raise ValueError(f"`{field}` {_HEADERS_HINT}")
    headers = []
    for header in given.items() if isinstance(given, dict) else given or ():
        match header:
            case [str(name), values] | {"name": str(name), "value": values}:
                for value in values if isinstance(values, list) else [values]:
                    if isinstance(value, dict | list):
                        raise ValueError(f"`{field}` holds a value that is not text")
                    if value is not None:
                        headers.append((name, value if isinstance(value, str) else json.dumps(value)))
            case _:
                raise ValueError(f"`{field}` {_HEADERS_HINT}")
    return headers
