"""Builds the records of one side's calls."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from urllib.parse import urlsplit

import msgspec

from neo.http.tag import without_tag
from neo.record import FORMAT, CallFacts, Operation, Record, Request, Response, Sandboxed, header_text
from neo.sandbox.calls.mail import mail_values
from neo.sandbox.calls.redis import describe_command, is_redis_read
from neo.sandbox.calls.values import SHARED_POOLS, Described, hidden, to_bytes
from neo.sandbox.envelope import Call

_MAX_SHARED_BYTES = 100_000
"""A record is closed at this size, so that masking never withholds a whole request's queries for their length."""
_NAME = re.compile(r"[\w.<>-]{1,200}")


@dataclass(slots=True)
class _Draft:
    """The calls of one record."""

    pool: str
    first: Call
    request: Request | None = None
    """Only an HTTP call has a request of its own."""
    operations: list[Operation] = field(default_factory=list)
    calls: list[CallFacts] = field(default_factory=list)
    values: list[bytes] = field(default_factory=list)
    size: int = 0

    def add(self, facts: CallFacts, described: Described) -> None:
        if described.operation not in self.operations:
            self.operations.append(described.operation)
        self.calls.append(msgspec.structs.replace(facts, operation=self.operations.index(described.operation)))
        self.values.append(msgspec.json.encode(described.values))
        self.size += len(self.values[-1])


def call_records(calls: Sequence[Call], caller: Record) -> list[Record]:
    """Returns the unmasked records of these calls, as children of `caller`.

    A call that cannot be read raises, and the error may quote it.
    """
    drafts: list[_Draft] = []
    shared: dict[str, _Draft] = {}
    for index, call in enumerate(calls):
        if call.is_setup:
            continue
        pool = _pool_of(call)
        for facts, described in _describe(call, _facts(index, call), caller):
            draft = shared.get(call.kind)
            if draft is None or draft.size > _MAX_SHARED_BYTES:
                draft = _Draft(pool, call, _http_request(call) if call.kind == "http" else None)
                drafts.append(draft)
                if call.kind in SHARED_POOLS:
                    shared[call.kind] = draft
            draft.add(facts, described)
    return [_record(draft, number, caller) for number, draft in enumerate(drafts)]


def _pool_of(call: Call) -> str:
    name = urlsplit(str(call.ask["url"])).hostname if call.kind == "http" else call.kind
    return "tasks" if call.kind == "task" else re.sub(r"[^a-z0-9._-]", "-", name or "")[:150].lstrip(".") or "http"


def _facts(index: int, call: Call) -> CallFacts:
    error = call.error and str(call.error.get("sqlstate") or call.error.get("type"))
    return CallFacts(
        index=index,
        ms=None if call.ms is None else round(call.ms, 1),
        is_write=call.is_write,
        error=_name(error),
        source=call.source,
        matched=call.matched,
        seen=call.seen,
        site=_name(call.site),
    )


def _name(text: object) -> str | None:
    return text if isinstance(text, str) and _NAME.fullmatch(text) else None


def _describe(call: Call, facts: CallFacts, caller: Record) -> Iterator[tuple[CallFacts, Described]]:
    ask = call.ask
    match call.kind:
        case "postgresql":
            # sqlglot takes a while to load, and only the process that masks needs it.
            from neo.sandbox.calls.postgresql import describe_query, undefined_name

            facts = msgspec.structs.replace(facts, undefined=undefined_name(call))
            yield facts, describe_query(call, caller.started_at.date())
        case "redis":
            for described in map(describe_command, filter(None, ask["commands"])):
                is_write = call.is_write and not is_redis_read(described.operation.verb)
                yield msgspec.structs.replace(facts, is_write=is_write), described
        case "http":
            yield facts, Described(Operation(_name(ask["method"]) or "OTHER"), None)
        case "mail":
            yield facts, Described(Operation("SEND"), _as_json(mail_values(ask)))
        case "task":
            values = {name: ask.get(name) for name in ("args", "kwargs", "queue")}
            yield facts, Described(Operation("SEND", _name(ask["name"]) or ""), _as_json(values))
        case _:
            yield facts, Described(Operation("CALL"), hidden(ask))


def _as_json(values: object) -> msgspec.Raw:
    """An application's own values may hold bytes, and lone surrogates, which msgspec cannot write."""
    return msgspec.Raw(to_bytes(json.dumps(values, ensure_ascii=False, default=hidden)))


def _http_request(call: Call) -> Request:
    headers = without_tag([(_latin_1(name), _latin_1(value)) for name, value in call.ask.get("headers") or ()])
    return Request(
        method=_name(call.ask["method"]) or "OTHER",
        url=header_text(to_bytes(call.ask["url"])),
        headers=[(header_text(name), header_text(value)) for name, value in headers],
        body_base64=to_bytes(call.ask.get("body") or b"") or None,
    )


def _latin_1(text: object) -> bytes:
    return text if isinstance(text, bytes) else str(text).encode("latin-1", errors="backslashreplace")


def _record(draft: _Draft, number: int, caller: Record) -> Record:
    body = b"[%b]" % b",".join(draft.values) if draft.first.kind in SHARED_POOLS else draft.values[0]
    status = (draft.first.answer or {}).get("status") if draft.request else None
    return Record(
        format=FORMAT,
        id=caller.id,
        side=caller.side,
        pool=draft.pool,
        host=caller.host,
        started_at=caller.started_at + timedelta(seconds=draft.first.at),
        duration_ms=round(sum(facts.ms or 0 for facts in draft.calls), 1),
        request=draft.request
        or Request(method="CALL", url="/", headers=[("content-type", "application/json")], body_base64=body),
        response=Response(status=status if isinstance(status, int) else 200),
        parent=caller.exchange,
        exchange=f"{caller.exchange or caller.side}.{number}",
        role="recorder",
        sandbox=Sandboxed(operations=draft.operations, calls=draft.calls),
    )
