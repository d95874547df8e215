"""One mirror id on a terminal: each side's calls, and every difference."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

from rich.console import Console
from rich.text import Text

from neo.batch.bounded import clip
from neo.batch.pairing.call_tree import SIDE_NAMES, Node, outcome_of
from neo.batch.pairing.compare_id import Inspection, Inspector, Pair
from neo.batch.pairing.control_outcome import SUSPECT, Observation, Standing
from neo.batch.pairing.missing_records import doubt_of, lossy_sources
from neo.batch.severity import SEVERITIES, severity_of
from neo.difference import ABSENT, Difference
from neo.errors import NeoError
from neo.masking import MaskKey
from neo.mirror_id import minute_of
from neo.record import SIDES, Message, Record
from neo.routes import Routes, target_of
from neo.rules import Rules
from neo.storage import DamagedSegment, find_records, open_store, read_losses
from neo.text.printable import printable

_LONGEST_VALUE = 200
_MINUTE = timedelta(minutes=1)
_STANDINGS = {
    Standing.LONE: "",
    Standing.ODD: "the control agrees with N",
    Standing.FAR: "far from both N and the control",
    Standing.SHARED: "the control differs from N in the same way",
    Standing.SCATTERED: "the control differs from N too",
}


@dataclass(frozen=True)
class Found:
    records: list[Record]
    inspection: Inspection
    damaged: list[DamagedSegment]
    rules: Rules


def find_id(address: str, mirror_id: str, rules: Rules, secret: bytes | None) -> Found:
    store = open_store(address)
    store.check()
    damaged: list[DamagedSegment] = []
    stored = find_records(store, mirror_id, damaged)
    if not stored:
        why = f"; {damaged[0]}" if damaged else ": it may not be uploaded yet, or pruned"
        raise NeoError(f"the store {store.address} has no record of {mirror_id}{why}")
    minute = minute_of(stored[0].id)
    lossy = lossy_sources(read_losses(store, minute - _MINUTE, minute + 2 * _MINUTE))
    routes = Routes(rules.routes.declared, {})
    inspector = Inspector(rules, MaskKey.from_secret(secret), routes, datetime.now(UTC).date())
    records = [inspector.masker.refresh(record) for record in stored]
    inspection = inspector.inspect(records, partial(doubt_of, lossy, [error.key for error in damaged], None, records))
    return Found(records, inspection, sorted(damaged, key=lambda error: error.key), rules)


def print_id(found: Found, with_messages: bool) -> None:
    console = Console(highlight=False)
    for line in _lines(found, with_messages):
        console.print(line, soft_wrap=True)


def _text(*parts: str | tuple[str, str]) -> Text:
    return Text.assemble(
        *((printable(part), "") if isinstance(part, str) else (printable(part[0]), part[1]) for part in parts)
    )


def _lines(found: Found, with_messages: bool) -> Iterator[Text]:
    inspection, first = found.inspection, min(found.records, key=lambda record: record.started_at)
    yield _text((first.id, "bold"), (f"  {first.started_at.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC", "dim"))
    differing = inspection.differing_nodes()
    for side in SIDES:
        tree = inspection.trees.get(side)
        nodes = [tree.root, *tree.calls] if tree else []
        drawn = {_identity(node.record) for node in nodes}
        others = [record for record in found.records if record.side == side and _identity(record) not in drawn]
        if side == "CONTROL" and not (nodes or others):
            continue
        yield Text()
        yield _text((side, "bold"), (f" ({SIDE_NAMES[side]})", "dim"))
        if tree:
            yield from _branch(tree.root, differing, "", "", with_messages)
        else:
            yield _text((f"  no record of {inspection.pool or 'the entry pool'} was stored", "yellow"))
        for record in others:
            yield _text("  also stored: ") + _call(record)
    for pair in inspection.pairs:
        yield from _pair(pair, found.rules)
    yield Text()
    for surplus, cause in inspection.unsure_calls:
        yield _text(("Blind spot: ", "yellow"), f"calls to {surplus.difference.path} cannot be counted, since {cause}.")
    for error in found.damaged:
        yield _text(("Blind spot: ", "yellow"), f"{error}.")
    yield _text((_conclusion(inspection), "bold"))


def _identity(record: Record) -> object:
    return record.pool, record.exchange, record.started_at, record.role


def _conclusion(inspection: Inspection) -> str:
    if not inspection.pairs:
        return "There is no pair to compare."
    if not (suspects := sum(len(pair.suspects) for pair in inspection.pairs)):
        compared = not any(pair.uncompared for pair in inspection.pairs)
        return "No potential issue." if compared else "No potential issue in what could be compared."
    origin = next((f" Likely origin: {pair.origin}." for pair in inspection.pairs if pair.origin), "")
    return f"{suspects} potential issue{'' if suspects == 1 else 's'}.{origin}"


def _branch(node: Node, differing: set[Node], own: str, below: str, with_messages: bool) -> Iterator[Text]:
    mark = ("! ", "bold red") if node in differing else "  "
    yield _text(mark, (own, "dim")) + _call(node.record)
    if with_messages:
        for sign, message in ((">", node.record.request), ("<", node.record.response)):
            for line in _message(message) if message else ():
                yield _text((f"  {below}  {sign} ", "dim"), line)
    for child in node.children:
        last = child is node.children[-1]
        yield from _branch(
            child, differing, below + ("└─ " if last else "├─ "), below + ("   " if last else "│  "), with_messages
        )


def _call(record: Record) -> Text:
    took = None if record.duration_ms is None else f"{record.duration_ms:,.1f} ms"
    facts = ", ".join(filter(None, (record.error, took, record.host, record.build and f"build {record.build}")))
    request = f" {record.request.method} {target_of(record.request)} -> {outcome_of(record)}"
    return _text((record.pool, "cyan"), request, (f"  ({facts})" if facts else "", "dim"))


def _message(message: Message) -> Iterator[str]:
    yield from (f"{name}: {value}" for name, value in message.headers)
    if message.withheld:
        yield f"({message.withheld.length:,} bytes withheld: {message.withheld.reason})"
    elif message.body_base64:
        yield f"({len(message.body_base64):,} bytes that are not text)"
    elif message.body:
        yield from ("", *message.body.expandtabs().splitlines())


def _pair(pair: Pair, rules: Rules) -> Iterator[Text]:
    if not (pair.observations or pair.uncompared or pair.gaps):
        return
    record = pair.base.record
    yield Text()
    yield _text(
        ("Differences in ", "bold"), (record.pool, "cyan"), f" {record.request.method} {target_of(record.request)}"
    )
    by_fingerprint: dict[str, list[Difference]] = {}
    for difference in pair.differences:
        by_fingerprint.setdefault(difference.fingerprint(record.pool), []).append(difference)
    ranked = sorted(
        pair.observations,
        key=lambda seen: (seen.standing not in SUSPECT, SEVERITIES.index(severity_of(seen.difference))),
    )
    for seen in ranked:
        yield from _observation(seen, by_fingerprint[seen.fingerprint], rules)
    if pair.uncompared:
        yield _text(("  uncompared  ", "yellow"), pair.uncompared)
    for gap in pair.gaps:
        yield _text(("  blind spot  ", "yellow"), gap.cause, f" ({gap.path})" if gap.path else "")


def _observation(seen: Observation, differences: list[Difference], rules: Rules) -> Iterator[Text]:
    if isinstance(seen.detail, int):
        status, note = ("accepted", "green"), rules.accept[seen.detail].reason
    else:
        status = ("issue   ", "red") if seen.standing in SUSPECT else ("noise   ", "dim")
        note = seen.detail or _STANDINGS[seen.standing]
    first = seen.difference
    what = f"  {first.comparator} {first.kind.replace('_', ' ')} "
    yield _text("  ", status, what, (first.path, "cyan"), (f"  {seen.fingerprint}  {note}".rstrip(), "dim"))
    for one in differences:
        place = f"{one.location}: " if one.location not in ("", one.path) else ""
        if one.comparator == "calls":
            yield _text(" " * 12, f"{one.base} on N, {one.new} on N+1, such as {one.location}")
        else:
            yield _text(
                " " * 12, (place, "dim"), f"{_value(one.base, one.base_type)} -> {_value(one.new, one.new_type)}"
            )


def _value(value: object, kind: str) -> str:
    return "(absent)" if kind == ABSENT else clip(json.dumps(value, ensure_ascii=False, default=str), _LONGEST_VALUE)
