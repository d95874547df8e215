"""Finds what differs between two matched calls."""

import json
import re
from collections.abc import Callable, Iterator
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import replace

from neo.batch.pairing.sandbox.made_calls import MadeCall
from neo.batch.pairing.sandbox.match import Row
from neo.batch.pairing.sandbox.wording import row_excerpt
from neo.causes.calls.describe import clause_rank
from neo.comparators import NOW, compare, make_excerpts
from neo.difference import ABSENT, Difference, Kind
from neo.excerpt import Excerpt
from neo.masking import Masker
from neo.place import Place, Step, format_steps
from neo.record import Record, Request, Response
from neo.rules.compare import CompareRules
from neo.sandbox.calls.values import TIMESTAMP

_MOMENT_SECONDS = 5
_DECIMAL = re.compile(r"-?(?:0|[1-9]\d{0,30})(?:\.\d{1,30})?")
_JSON = [("content-type", "application/json")]
_ANSWER = Response(status=200)


class CallDifference(NamedTuple):
    difference: Difference
    calls: list[MadeCall]
    """The calls of both sides that show it."""
    excerpt: Callable[[], Excerpt]
    reader: str | None = None
    """If this may be a read that fills a cache, the process that made it. It is empty if that had made it before."""


def call_difference(
    call: MadeCall,
    comparator: str,
    kind: Kind,
    values: tuple[Any, Any],
    types: tuple[str, str],
    *steps: Step,
    location: str = "",
) -> Difference:
    """`steps` lead from the call to what differs in it."""
    place = Place((Step("pool", call.pool), Step("call", call.name), *steps), label=steps[-1].name if steps else "")
    return Difference(
        comparator=comparator,
        kind=kind,
        path=place.path,
        place=place,
        base=values[0],
        new=values[1],
        base_type=types[0],
        new_type=types[1],
        part="request",
        location=location,
    )


class ContentComparer:
    def __init__(self, rules: CompareRules, masker: Masker) -> None:
        self._rules, self._masker = rules, masker
        self.uncompared: str | None = None

    def compare(self, base: Row, new: Row, comparator: str) -> Iterator[CallDifference]:
        """A changed clause comes before a changed value."""
        calls = [base.call, new.call]
        if base.call.values is None:
            one, other = self._masker.align([base.call.record, new.call.record])
            assert one and other
            records = replace(one, response=_ANSWER), replace(other, response=_ANSWER)
            for found in self._compare_records(*records):
                placed = _below(call_difference(base.call, comparator, "changed", (0, 0), ("", "")), found, 0)
                yield CallDifference(placed, calls, partial(self._excerpt, found, *records))
            return
        clauses = list(_compare_clauses(base, new, comparator))
        for difference in (*clauses, *self._compare_cells(base, new, comparator, bool(clauses))):
            yield CallDifference(difference, calls, partial(row_excerpt, base, new, difference.place.steps[2]))

    def _compare_cells(self, base: Row, new: Row, comparator: str, has_other_clauses: bool) -> Iterator[Difference]:
        computed = {name for row in (base, new) for name in row.call.operation.clauses}
        for key in {**base.cells, **new.cells}:
            section, column = key
            step = Step("field" if section == "set" else "condition", column)
            values = one, other = base.cells.get(key), new.cells.get(key)
            if key not in base.cells or key not in new.cells:
                # A clause that came or went takes its values with it.
                if f"SET {column}" not in computed and (section == "set" or not has_other_clauses):
                    yield _presence(base.call, comparator, values, key in new.cells, step)
            elif one != other and not _are_nearly_equal(one, other):
                whole = call_difference(base.call, comparator, "changed", values, ("string", "string"), step)
                yield from self._compare_values(whole, base.call.record, new.call.record)

    def _compare_values(self, whole: Difference, base: Record, new: Record) -> Iterator[Difference]:
        """The comparators open JSON and markup, split long texts, and apply the rules' tolerances."""
        name = whole.place.label
        if whole.place.kinds[-1] == "condition" or all(
            TIMESTAMP.fullmatch(str(one)) for one in (whole.base, whole.new)
        ):
            yield whole
            return
        one, other = (
            replace(record, request=Request(method="CALL", url="/", headers=_JSON, body=json.dumps({name: value})))
            for record, value in ((base, whole.base), (new, whole.new))
        )
        for found in self._compare_records(one, other):
            yield _below(whole, found, 2)

    def _compare_records(self, base: Record, new: Record) -> list[Difference]:
        comparison = compare(base, new, self._rules)
        limits = (spot.cause for spot in comparison.blind_spots if spot.kind == "limit")
        self.uncompared = self.uncompared or comparison.uncompared or next(limits, None)
        return comparison.differences

    def _excerpt(self, difference: Difference, base: Record, new: Record) -> Excerpt:
        return make_excerpts([difference], base, new, self._rules)[0]


def _compare_clauses(base: Row, new: Row, comparator: str) -> Iterator[Difference]:
    ours, theirs = base.call.operation.clauses, new.call.operation.clauses
    for name in sorted({**ours, **theirs}, key=clause_rank):
        values = ours.get(name), theirs.get(name)
        if values[0] == values[1]:
            continue
        step, own = Step("clause", name), "write" if name == "lock" else comparator
        if name.startswith("SET "):
            step = Step("field", column := name.removeprefix("SET "))
            values = values[0] or base.cells.get(("set", column)), values[1] or new.cells.get(("set", column))
            has = [name in row.call.operation.clauses or ("set", column) in row.cells for row in (base, new)]
        else:
            has = [name in ours, name in theirs]
        if all(has):
            yield call_difference(base.call, own, "changed", values, ("clause", "clause"), step)
        else:
            yield _presence(base.call, own, values, has[1], step)


def _presence(call: MadeCall, comparator: str, values: tuple[Any, Any], is_added: bool, step: Step) -> Difference:
    if is_added:
        return call_difference(call, comparator, "added", values, (ABSENT, "string"), step)
    return call_difference(call, comparator, "removed", values, ("string", ABSENT), step)


def _are_nearly_equal(one: object, other: object) -> bool:
    """Two readings of the clock may lie a moment apart, and 5.0 is the same amount as 5.00."""
    if not (isinstance(one, str) and isinstance(other, str)):
        return False
    if _DECIMAL.fullmatch(one) and _DECIMAL.fullmatch(other):
        return Decimal(one) == Decimal(other)
    if not (TIMESTAMP.fullmatch(one) and TIMESTAMP.fullmatch(other)):
        return False
    try:
        gap = datetime.fromisoformat(one) - datetime.fromisoformat(other)
    except (ValueError, TypeError):  # One of them is no time, or only one has a zone.
        return False
    return abs(gap.total_seconds()) <= _MOMENT_SECONDS


def _below(outer: Difference, inner: Difference, skipped: int) -> Difference:
    """Moves a comparator's difference below a call. `skipped` of its steps only lead to the column."""

    def joined(steps: tuple[Step, ...]) -> tuple[Step, ...]:
        rest = steps[skipped:]
        needs_root = skipped and rest and rest[0].kind in ("member", "members", "item", "any_key")
        return (*outer.place.steps, *[Step("json")] * bool(needs_root), *rest)

    # N+1 gets N's clock and random draws, so a token or an id that differs is no chance. Tracing headers may be.
    def evident(noise: str | None) -> str | None:
        is_evident = noise == NOW or "tolerance" in (noise or "") or inner.place.kinds[:1] == ("header",)
        return noise if is_evident else None

    exact_steps = joined(inner.place.exact_steps) if inner.place.exact_steps else ()
    place = Place(joined(inner.place.steps), exact_steps, inner.place.label)
    return replace(
        inner,
        comparator=outer.comparator,
        path=place.path,
        place=place,
        location=format_steps(exact_steps),
        noise=evident(inner.noise),
        pieces=tuple(replace(piece, noise=evident(piece.noise)) for piece in inner.pieces),
        alias=None,
    )
