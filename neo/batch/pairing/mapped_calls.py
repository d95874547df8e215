"""Puts N's values in place of those that a visit mapped, in the calls that recorders stored.

A recorder knows no mapping. The entry's record says what it mapped in its own step, and never holds N+1's value:

- A readable id is in `mapped_ids`, under a hash of N+1's id. A build may send an id in a call before any reply shows
  it, as with an order's number in a charge. So the first pass over a window notes what it could not look up.
- A masked value is in `mapped_tokens`, which only holds for the records of the same mirror id.

The entry never sees the id that a pool issues in answer to a call, such as a charge's. That is mapped here, in all
records of the visit.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple, NewType, TypeVar

from msgspec import structs

from neo.batch.pairing.issued_values import RANDOM_ID, id_issued_by
from neo.http.urls import split_url
from neo.mask_token import TOKEN
from neo.record import Message, Record, Side
from neo.routes import concrete_route, route_template
from neo.visits.messages import HEADER, scan_body, scan_header, values_in
from neo.visits.names import is_small, may_be_id
from neo.visits.pairs import hash_of
from neo.visits.scan import Scanner, Value

M = TypeVar("M", bound=Message)
MappedId = NewType("MappedId", str)
"""A visit, a side, and one of its ids. A window has several for each visit, and one text takes the least memory."""


class MappedCalls(NamedTuple):
    records: Sequence[Record]
    unknown_ids: set[MappedId]
    """Ids in the calls that only one side has. Another step of the visit may have mapped them."""
    issued_ids: dict[MappedId, str]
    """The ids that these calls issued, each with the one that N got."""


def _mapped_id(visit: str, side: Side, key: str) -> MappedId:
    """`key` is the hash of the build's own id or, for one that a call issued, that id."""
    return MappedId(f"{visit} {side} {key}")


def mapped_ids_of(record: Record) -> dict[MappedId, str]:
    return {_mapped_id(record.visit or "", record.side, key): text for key, text in record.mapped_ids.items()}


def map_calls(records: Sequence[Record], of_other_steps: Mapping[MappedId, str]) -> MappedCalls:
    steps = {record.side: record for record in records if record.visit}
    if not steps:
        return MappedCalls(records, set(), {})
    issued = _ids_issued_by_calls(records, visit := next(iter(steps.values())).visit or "")
    if issued or of_other_steps:
        records = [_with_issued_ids(record, visit, issued, of_other_steps) for record in records]
    calls = [record for record in records if not record.visit]
    held = {side: {pair for call in calls if call.side == side for pair in _placed_values(call)} for side in steps}
    mappers = {
        # In a replay, the values of N are mapped too, to those of the recording.
        side: _Mapper(step, of_other_steps, held.get("NEW" if side == "BASE" else "BASE", set()))
        for side, step in steps.items()
        if side != "BASE" or step.target is None
    }
    mapped = [
        mappers[record.side].map(record) if record.side in mappers and not record.visit else record
        for record in records
    ]
    return MappedCalls(mapped, {one for mapper in mappers.values() for one in mapper.unknown_ids}, issued)


def _ids_issued_by_calls(records: Sequence[Record], visit: str) -> dict[MappedId, str]:
    """They are paired only where both sides got equally many, all different, from the same endpoint."""
    found: defaultdict[object, defaultdict[Side, list[str]]] = defaultdict(lambda: defaultdict(list))
    calls = (record for record in records if not record.visit)
    for call in sorted(calls, key=lambda call: (call.request.body or "", call.started_at)):
        if text := id_issued_by(call):
            found[call.pool, route_template(concrete_route(call.request))][call.side].append(text)
    issued: dict[MappedId, str] = {}
    for by_side in found.values():
        of_n = by_side.pop("BASE", [])
        for side, own in by_side.items():
            if len(own) == len(of_n) and len({*own, *of_n}) == 2 * len(own):
                issued |= {_mapped_id(visit, side, one): other for one, other in zip(own, of_n, strict=True)}
    return issued


def _with_issued_ids(record: Record, visit: str, *tables: Mapping[MappedId, str]) -> Record:
    replaced = set()

    def swap(word: re.Match[str]) -> str:
        key = _mapped_id(visit, record.side, word[0])
        if text := next((table[key] for table in tables if key in table), None):
            replaced.add(text)
        return text or word[0]

    def swap_in(message: M) -> M:
        headers = [(name, RANDOM_ID.sub(swap, value)) for name, value in message.headers]
        return structs.replace(message, headers=headers, body=message.body and RANDOM_ID.sub(swap, message.body))

    if record.side == "BASE":
        return record
    request = structs.replace(swap_in(record.request), url=RANDOM_ID.sub(swap, record.request.url))
    response = record.response and swap_in(record.response)
    return structs.replace(
        record, request=request, response=response, mapped_values=record.mapped_values + len(replaced)
    )


class _Mapper:
    def __init__(self, step: Record, of_other_steps: Mapping[MappedId, str], other_side: set[tuple[str, str]]) -> None:
        """`other_side` has the places and values of the calls that these are compared with."""
        self._step = step
        self._of_other_steps = of_other_steps
        self._other_side = other_side
        self.unknown_ids: set[MappedId] = set()

    def map(self, call: Record) -> Record:
        origin, url = split_url(call.request.url).origin, call.request.url
        target = self._with_tokens(Scanner(self._for_reference).url(split_url(url).target, "url"))
        request = structs.replace(self._map_message(call.request, url), url=origin + target)
        mapped = structs.replace(
            call, request=request, response=call.response and self._map_message(call.response, url)
        )
        return structs.replace(mapped, mapped_values=call.mapped_values + (mapped != call))

    def _map_message(self, message: M, url: str) -> M:
        replace = self._for_reference
        headers = [(name, self._with_tokens(scan_header(name, value, replace))) for name, value in message.headers]
        body = message.body and self._with_tokens(scan_body(message, message.body, url, replace))
        return structs.replace(message, headers=headers, body=body)

    def _with_tokens(self, text: str) -> str:
        def swap(token: re.Match[str]) -> str:
            start, _, digest = token[0].rpartition("_")
            return f"{start}_{self._step.mapped_tokens.get(digest, digest)}"

        return TOKEN.sub(swap, text) if self._step.mapped_tokens else text

    def _for_reference(self, value: Value) -> str | None:
        if not may_be_id(value.text) or TOKEN.search(value.text):
            return None
        own_hash = hash_of(value)
        key = _mapped_id(self._step.visit or "", self._step.side, own_hash)
        is_on_both_sides = (value.place, value.text) in self._other_side
        if (text := self._step.mapped_ids.get(own_hash) or self._of_other_steps.get(key)) is None:
            if not (is_on_both_sides or value.place.startswith(HEADER)):  # Headers are full of ids of requests.
                self.unknown_ids.add(key)
            return None
        # The other side may have this very value, and a small number may be a quantity.
        needs_proof = is_on_both_sides or (is_small(value.text) and value.kind != "id")
        return text if not needs_proof or (value.place, text) in self._other_side else None


def _placed_values(call: Record) -> list[tuple[str, str]]:
    messages = filter(None, (call.request, call.response))
    return [
        (one.place, one.text)
        for message in messages
        for one in values_in(message, message.body or "", call.request.url)
    ]
