"""Writes calls as a person reads them: in an example's lines, and in the call trees."""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import groupby

from neo.batch.bounded import clip, json_safe
from neo.batch.pairing.sandbox.made_calls import MadeCall
from neo.batch.pairing.sandbox.match import Row
from neo.delta import Call
from neo.excerpt import Excerpt
from neo.excerpt import Row as Line
from neo.place import Step
from neo.text.formatting import count

_MAX_LINE_LENGTH = 400
_MAX_LINES = 25
_LINES_AROUND = 4
_MAX_DIFFERING_CALLS = 12
_SOURCES = {
    "repeated": "answered again",
    "read_from": "answered from --read-from",
    "made_up": "given a made-up answer",
    "none": "got no answer",
}


def row_excerpt(base: Row, new: Row, own: Step) -> Excerpt:
    """Shows the statement and the values around the one at `own`."""
    ours, theirs = _lines(base), _lines(new)
    steps = sorted({**ours, **theirs}, key=lambda step: ("field", "clause", "condition").index(step.kind))
    start = max(0, steps.index(own) - _LINES_AROUND) if own in steps else 0
    lines = [Line.of(ours.get(step), theirs.get(step), step == own) for step in steps[start:][: 2 * _LINES_AROUND + 1]]
    return Excerpt.of([Line.of(base.call.name, new.call.name), *lines])


def list_excerpt(base: Sequence[MadeCall], new: Sequence[MadeCall]) -> Excerpt:
    """Lists the calls of one name, each statement once."""
    ours, theirs = Counter(map(statement_text, base)), Counter(map(statement_text, new))

    def line(text: str, times: int) -> str | None:
        return f"{times:,} × {text}" if times else None

    texts = sorted({**ours, **theirs}, key=lambda text: ours[text] == theirs[text])
    return Excerpt.of([Line.of(line(text, ours[text]), line(text, theirs[text]), True) for text in texts[:_MAX_LINES]])


def statement_text(call: MadeCall) -> str:
    """A query's columns are left out, since they are long and seldom tell two queries apart."""
    clauses = call.operation.clauses
    names = sorted(clauses.keys() - {"columns", "RETURNING"}, key=_clause_order)
    return _one_line(" ".join([call.name, *(_clause(name, clauses[name]) for name in names)]))


def values_text(call: MadeCall) -> list[str]:
    return [", ".join(f"{column} = {_value(value)}" for (_, column), value in row.items()) for row in call.rows if row]


def draw_calls(calls: Sequence[MadeCall], differing: Collection[MadeCall], *, is_folded: bool) -> list[Call]:
    """Calls with the same statement are drawn once. Folding leaves only those that differ."""
    alike: dict[object, list[MadeCall]] = {}
    for call in calls:
        alike.setdefault((call.pool, statement_text(call), outcome_text(call), call in differing), []).append(call)
    groups = list(alike.values())
    marked = [at for at, group in enumerate(groups) if group[0] in differing][:_MAX_DIFFERING_CALLS]
    shown = set(marked if is_folded else range(len(groups)))
    drawn = []
    for is_shown, run in groupby(enumerate(groups), key=lambda item: item[0] in shown):
        members = [group for _, group in run]
        if is_shown or len(members) == 1:
            drawn += [_drawn(group, group[0] in differing) for group in members]
        else:
            drawn.append(Call(pool="…", method="", target=count(sum(map(len, members)), "other call"), outcome=""))
    return drawn


def outcome_text(call: MadeCall) -> str:
    facts = call.facts
    if facts.undefined:
        return f"{facts.undefined} does not exist"
    failure = f"failed with {facts.error}" if facts.error and facts.source != "none" else ""
    return failure or _SOURCES.get(facts.source or "", "")


def _drawn(group: list[MadeCall], differs: bool) -> Call:
    first = group[0]
    method, _, target = statement_text(first).partition(" ")
    notes = [outcome_text(first), f"in {first.facts.site}" if differs and first.facts.site else ""]
    outcome = ", ".join(filter(None, notes))
    return Call(
        pool=first.pool, method=method, target=clip(target, 200), outcome=outcome, times=len(group), differs=differs
    )


def _lines(row: Row) -> dict[Step, str]:
    lines = {}
    for (section, column), value in row.cells.items():
        step, prefix = (Step("field", column), "") if section == "set" else (Step("condition", column), "with ")
        lines[step] = f"{prefix}{column} = {_value(value)}"
    for name, text in row.call.operation.clauses.items():
        step = Step("field", name.removeprefix("SET ")) if name.startswith("SET ") else Step("clause", name)
        values = f", with {lines[step]}" if step in lines else ""
        lines[step] = _clause(name, text) + values
    return {step: f"  {_one_line(line)}" for step, line in lines.items()}


def _clause(name: str, text: str) -> str:
    if name.startswith("SET "):
        return f"{name} = {text}"
    return text if name in ("lock", "text") or (name == "JOIN" and " JOIN " in text[:20]) else f"{name} {text}"


def _clause_order(name: str) -> tuple[int, str]:
    order = ("FROM", "JOIN", "WHERE", "GROUP BY", "HAVING", "ORDER BY", "LIMIT", "OFFSET", "lock")
    return order.index(name) if name in order else -1, name


def _value(value: object) -> str:
    return "NULL" if value is None else json.dumps(value, ensure_ascii=False)


def _one_line(text: str) -> str:
    return json_safe(text.replace("\n", " "), _MAX_LINE_LENGTH)
