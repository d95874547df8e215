"""Prints one mirror id for `neo show`: the calls of each side, and every difference."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

from rich.console import Console
from rich.text import Text

from neo.batch.bounded import clip
from neo.batch.pairing.call_tree import Node, outcome_of
from neo.batch.pairing.compare_id import IdComparer, IdComparison, Pair
from neo.batch.pairing.control_outcome import POTENTIAL_ISSUE, CheckedDifference, ControlOutcome
from neo.batch.pairing.missing_records import why_records_may_be_missing
from neo.batch.pairing.sandbox.compare_calls import why_uncompared
from neo.batch.pairing.sandbox.made_calls import MadeCall, is_call_record
from neo.batch.pairing.sandbox.wording import draw_calls, values_text
from neo.batch.plan import sides_with_losses
from neo.batch.severity import SEVERITIES, severity_of_difference
from neo.difference import ABSENT, CALL_COMPARATORS, Difference
from neo.errors import NeoError
from neo.mirror_id import minute_of
from neo.record import SIDES, Message, Record
from neo.routes import Routes, target_of
from neo.rules import Rules
from neo.secret import MaskKey
from neo.storage import DamagedSegment, find_records, open_store, read_losses, read_places
from neo.text.formatting import SIDE_NAMES, count
from neo.text.printable import printable

_MAX_VALUE_LENGTH = 200
_MINUTE = timedelta(minutes=1)
_OUTCOME_NOTES = {
    ControlOutcome.NO_CONTROL: "",
    ControlOutcome.ODD_ONE_OUT: "the control agrees with N",
    ControlOutcome.UNCHANGED_IN_CONTROL: "its name suggests noise, but the control agrees with N",
    ControlOutcome.FAR_OFF: "far from both N and the control",
    ControlOutcome.TWO_AGAINST_BASE: "the control differs from N in the same way",
    ControlOutcome.THREE_VALUES: "the control differs from N too",
}


@dataclass(frozen=True)
class StoredId:
    records: list[Record]
    comparison: IdComparison
    damaged: list[DamagedSegment]
    rules: Rules


def find_id(address: str, mirror_id: str, rules: Rules, secret: bytes | None) -> StoredId:
    store = open_store(address)
    store.check()
    damaged: list[DamagedSegment] = []
    stored = find_records(store, mirror_id, damaged)
    if not stored:
        why = f"; {damaged[0]}" if damaged else ": it may not be uploaded yet, or pruned"
        raise NeoError(f"the store {store.address} has no record of {mirror_id}{why}")
    minute = minute_of(stored[0].id)
    lossy = sides_with_losses(read_losses(store, minute - _MINUTE, minute + 2 * _MINUTE))
    routes = Routes(rules.routes.declared, {})
    comparer = IdComparer(rules, MaskKey.from_secret(secret), routes, datetime.now(UTC).date(), read_places(store))
    records = [comparer.masker.refresh(record) for record in stored]
    comparison = comparer.compare(
        records, partial(why_records_may_be_missing, lossy, [error.key for error in damaged], None, records)
    )
    shown = list(map(comparer.masker.for_reading, records))
    return StoredId(shown, comparison, sorted(damaged, key=lambda error: error.key), rules)


def print_id(stored_id: StoredId, with_messages: bool) -> None:
    console = Console(highlight=False)
    for line in _lines(stored_id, with_messages):
        console.print(line, soft_wrap=True)


def _text(*parts: str | tuple[str, str]) -> Text:
    return Text.assemble(
        *((printable(part), "") if isinstance(part, str) else (printable(part[0]), part[1]) for part in parts)
    )


def _lines(stored_id: StoredId, with_messages: bool) -> Iterator[Text]:
    comparison, first = stored_id.comparison, min(stored_id.records, key=lambda record: record.started_at)
    yield _text((first.id, "bold"), (f"  {first.started_at.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC", "dim"))
    differing = comparison.differing_nodes()
    for side in SIDES:
        tree = comparison.trees.get(side)
        nodes = [tree.root, *tree.calls] if tree else []
        drawn = {_identity(node.record) for node in nodes}
        others = [record for record in stored_id.records if record.side == side and _identity(record) not in drawn]
        if side == "CONTROL" and not (nodes or others):
            continue
        yield Text()
        yield _text((side, "bold"), (f" ({SIDE_NAMES[side]})", "dim"))
        if tree:
            yield from _tree_lines(tree.root, differing, "", "", with_messages)
            if comparison.pairs and (calls := comparison.pairs[0].calls) and side != "CONTROL":
                marked = calls.differing(comparison.pairs[0].potential_issues)
                yield from _sandboxed_lines(
                    calls.base if side == "BASE" else calls.new, marked, calls.is_long, with_messages
                )
                others = [record for record in others if not is_call_record(record)]
        else:
            yield _text((f"  no record of {comparison.pool or 'the entry pool'} was stored", "yellow"))
        for record in others:
            yield _text("  also stored: ") + _call_line(record)
    for pair in comparison.pairs:
        yield from _pair_lines(pair, stored_id.rules)
    yield Text()
    for lost, cause in comparison.uncertain_calls:
        yield _text(("Blind spot: ", "yellow"), f"calls to {lost.difference.path} cannot be counted, since {cause}.")
    for cause in dict.fromkeys(filter(None, map(why_uncompared, () if comparison.pairs else stored_id.records))):
        yield _text(("Blind spot: ", "yellow"), f"{cause}.")
    for error in stored_id.damaged:
        yield _text(("Blind spot: ", "yellow"), f"{error}.")
    yield _text((_conclusion(comparison), "bold"))


def _identity(record: Record) -> object:
    return record.pool, record.exchange, record.started_at, record.role


def _conclusion(comparison: IdComparison) -> str:
    if not comparison.pairs:
        return "There is no pair to compare."
    if not (potential_issues := sum(len(pair.potential_issues) for pair in comparison.pairs)):
        compared = not any(pair.uncompared for pair in comparison.pairs)
        return "No potential issue." if compared else "No potential issue in what could be compared."
    origin = next((f" Likely origin: {pair.origin}." for pair in comparison.pairs if pair.origin), "")
    return f"{count(potential_issues, 'potential issue')}.{origin}"


def _tree_lines(
    node: Node, differing: set[Node], prefix: str, child_prefix: str, with_messages: bool
) -> Iterator[Text]:
    mark = ("! ", "bold red") if node in differing else "  "
    yield _text(mark, (prefix, "dim")) + _call_line(node.record)
    if with_messages:
        for sign, message in ((">", node.record.request), ("<", node.record.response)):
            for line in _message_lines(message) if message else ():
                yield _text((f"  {child_prefix}  {sign} ", "dim"), line)
    for child in node.children:
        last = child is node.children[-1]
        yield from _tree_lines(
            child,
            differing,
            child_prefix + ("└─ " if last else "├─ "),
            child_prefix + ("   " if last else "│  "),
            with_messages,
        )


def _sandboxed_lines(
    calls: list[MadeCall], differing: set[MadeCall], is_long: bool, with_messages: bool
) -> Iterator[Text]:
    """With messages, every call is listed with its values. Otherwise the calls are folded as in the report."""
    groups = [[call] for call in calls] if with_messages else [calls]
    drawn = [(one, group[0]) for group in groups for one in draw_calls(group, differing, is_folded=is_long)]
    for position, (one, first) in enumerate(drawn, 1):
        is_last = position == len(drawn)
        facts = ", ".join(filter(None, (count(one.times, "time") if one.times > 1 else "", one.outcome)))
        yield _text(
            ("! ", "bold red") if one.differs else "  ",
            ("└─ " if is_last else "├─ ", "dim"),
            (one.pool, "cyan"),
            " " + f"{one.method} {one.target}".strip(),
            (f"  ({facts})" if facts else "", "dim"),
        )
        if with_messages:
            for line in _message_lines(first.record.request) if first.values is None else values_text(first):
                yield _text((f"  {'   ' if is_last else '│  '}  > ", "dim"), line)


def _call_line(record: Record) -> Text:
    took = None if record.duration_ms is None else f"{record.duration_ms:,.1f} ms"
    facts = ", ".join(filter(None, (record.error, took, record.host, record.build and f"build {record.build}")))
    request = f" {record.request.method} {target_of(record.request)} -> {outcome_of(record)}"
    return _text((record.pool, "cyan"), request, (f"  ({facts})" if facts else "", "dim"))


def _message_lines(message: Message) -> Iterator[str]:
    yield from (f"{name}: {value}" for name, value in message.headers)
    if message.withheld:
        yield f"({message.withheld.length:,} bytes withheld: {message.withheld.reason})"
    elif message.body_base64:
        yield f"({len(message.body_base64):,} bytes that are not text)"
    elif message.body:
        yield from ("", *message.body.expandtabs().splitlines())
    yield from (f"(trailer) {name}: {value}" for name, value in message.trailers)
    yield from (f"(fault: {fault})" for fault in message.faults)


def _pair_lines(pair: Pair, rules: Rules) -> Iterator[Text]:
    if not (pair.checked or pair.uncompared or pair.blind_spots):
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
        pair.checked,
        key=lambda checked: (
            checked.outcome not in POTENTIAL_ISSUE,
            SEVERITIES.index(severity_of_difference(checked.difference)),
        ),
    )
    for checked in ranked:
        if not checked.is_repeat:
            yield from _difference_lines(checked, by_fingerprint[checked.fingerprint], rules)
    if pair.uncompared:
        yield _text(("  uncompared  ", "yellow"), pair.uncompared)
    if pair.calls and pair.calls.was_read_from:
        yield _text(("  blind spot  ", "yellow"), "N+1 read from --read-from, whose data is from after N's commit")
    for spot in pair.blind_spots:
        yield _text(("  blind spot  ", "yellow"), spot.cause, f" ({spot.path})" if spot.path else "")


def _difference_lines(checked: CheckedDifference, differences: list[Difference], rules: Rules) -> Iterator[Text]:
    if isinstance(checked.rule, int):
        status, note = ("accepted", "green"), rules.accept[checked.rule].reason
    else:
        status = ("issue   ", "red") if checked.outcome in POTENTIAL_ISSUE else ("noise   ", "dim")
        note = _OUTCOME_NOTES.get(checked.outcome, checked.rule)
        note = "it may only fill a cache, which `neo compare` tells from many pairs" if checked.reader else note
    first = checked.difference
    what = f"  {first.comparator} {first.kind.replace('_', ' ')} "
    yield _text("  ", status, what, (first.path, "cyan"), (f"  {checked.fingerprint}  {note}".rstrip(), "dim"))
    for one in differences:
        place = f"{one.location}: " if one.location not in ("", one.path) else ""
        if one.comparator in CALL_COMPARATORS and isinstance(one.base, int) and one.place.kinds == ("pool", "call"):
            yield _text(" " * 12, f"{one.base} on N, {one.new} on N+1", (f"  {one.location}".rstrip(), "dim"))
        elif one.comparator == "calls":
            yield _text(" " * 12, f"{one.base} on N, {one.new} on N+1, such as {one.location}")
        else:
            yield _text(
                " " * 12,
                (place, "dim"),
                f"{_format_value(one.base, one.base_type)} -> {_format_value(one.new, one.new_type)}",
            )


def _format_value(value: object, kind: str) -> str:
    return "(absent)" if kind == ABSENT else clip(json.dumps(value, ensure_ascii=False, default=str), _MAX_VALUE_LENGTH)
