"""Words the differences in a sandbox's calls, such as "UPDATE address no longer sets notes"."""

import json

from neo.delta import Finding
from neo.difference import ABSENT
from neo.edit import EXACT_KINDS, read_edit
from neo.mask_token import TOKEN
from neo.place import format_steps
from neo.text.formatting import count

_MAX_SHOWN_CHARS = 60
_TELLING_CLAUSES = ("lock", "WHERE", "JOIN", "columns")


def describe_call(finding: Finding) -> str:
    pool, call, *inner = finding.place.steps
    if finding.new_type == "undefined":
        return f"{call.name} needs a migration: {inner[0].name} does not exist in production's database"
    if not inner:
        return _transaction(finding) if finding.kind == "changed" else _count(finding, pool.name, call.name)
    subject, step = _subject(pool.name, call.name), inner[0]
    is_presence = finding.kind in ("added", "removed") and ABSENT in (finding.base_type, finding.new_type)
    when = "now" if finding.kind == "added" else "no longer"
    if is_presence and len(inner) == 1 and step.kind == "field":
        return f"{subject} {when} sets {step.name}"
    if step.kind == "clause" and step.name == "lock":
        return f"{subject} {when} locks its rows" if is_presence else f"{subject}: the lock {_change(finding)}"
    if step.kind == "clause" and step.name == "columns":
        return f"{subject} {_columns(finding)}"
    if step.kind == "clause" and is_presence:
        return f"{subject} {'now has a' if finding.kind == 'added' else 'no longer has its'} {step.name}"
    name = f"the condition on {step.name}" if step.kind == "condition" else _name(finding)
    if is_presence:
        return f"{subject}: {name} {'was added' if finding.kind == 'added' else 'is gone'}"
    return f"{subject}: {name} {_change(finding)}"


def clause_rank(name: str) -> int:
    """Of several clauses that changed, the one with the lowest rank says most."""
    return _TELLING_CLAUSES.index(name) if name in _TELLING_CLAUSES else len(_TELLING_CLAUSES)


def is_count(finding: Finding) -> bool:
    return finding.place.kinds == ("pool", "call") and finding.kind != "changed"


def _subject(pool: str, call: str) -> str:
    subjects = {"mail": "The mail", "tasks": call.replace("SEND", "Task", 1), "redis": f"Redis {call}"}
    return subjects.get(pool, call.replace(" /", f" {pool}/", 1))


def _name(finding: Finding) -> str:
    inner = finding.place.steps[2:]
    if inner[0].kind == "header":
        return f"header {inner[0].name}"
    if finding.place.steps[0].name == "mail" and len(inner) > 1:
        return f"its {inner[1].name}"
    return finding.place.label or format_steps(inner).removeprefix("$.")


def _change(finding: Finding) -> str:
    """Quotes the values of the first example, or else the words that most often changed in a long text."""
    if finding.kind == "reordered":
        return "changed order"
    values = [value for example in finding.examples[:1] for value in (example.base, example.new)]
    texts = [_show(value, with_quotes=len(set(map(str, values))) == 1) for value in values]
    if texts and max(map(len, texts)) <= _MAX_SHOWN_CHARS:
        if not TOKEN.search("".join(texts)):
            return f"{texts[0]} became {texts[1]}"
        return "changed" if TOKEN.search(texts[1]) else f"became {texts[1]}"
    exact = (read_edit(edit.text).what for edit in finding.edits if edit.kind in EXACT_KINDS)
    return next((f"changed: {what}" for what in exact if len(what) <= 2 * _MAX_SHOWN_CHARS), "changed")


def _show(value: object, *, with_quotes: bool) -> str:
    is_bare = isinstance(value, str) and value and value == " ".join(value.split()) and not with_quotes
    return str(value) if is_bare else json.dumps(value, ensure_ascii=False)


def _columns(finding: Finding) -> str:
    for example in finding.examples[:1]:
        base, new = (str(text).split(", ") for text in (example.base, example.new))
        for verb, ours, theirs in (("now reads", new, base), ("no longer reads", base, new)):
            if 0 < len(names := [name for name in ours if name not in theirs]) <= 3:
                return f"{verb} {', '.join(names)}"
    return "reads other columns"


def _transaction(finding: Finding) -> str:
    base, new = finding.base_type, finding.new_type
    first = "".join(f", as for {example.location}" for example in finding.examples[:1])
    if new == ABSENT:
        return f"No {base} follows the writes{first}"
    return f"A {new} now follows the writes{first}" if base == ABSENT else f"{base} became {new}{first}"


def _count(finding: Finding, pool: str, call: str) -> str:
    subject = _subject(pool, call)
    noun = {"postgresql": "query", "mail": "mail"}.get(pool, "call")
    if finding.new_type == "unanswered":
        return f"N+1 makes a {noun} that N does not, and gets no answer: {subject}"
    numbers = [(one.base, one.new) for one in finding.examples if isinstance(one.base, int)][:1]
    if finding.comparator == "read":
        change = "".join(f" ({base:,} became {new:,})" for base, new in numbers)
        totals = "".join(f"{one.location}: " for one in finding.examples[:1] if one.location)
        return f"{totals}{subject} is made {'more' if finding.kind == 'added' else 'less'} often{change}"
    if finding.new_type == ABSENT:
        return {"mail": "No mail is sent", "tasks": f"{subject} is no longer sent"}.get(pool, f"{subject} is gone")
    if finding.base_type == ABSENT:
        return "A mail is sent that N does not send" if pool == "mail" else f"{subject} was added"
    unit = "mail" if pool == "mail" else "row" if call.startswith("INSERT ") else "call"
    change = next((f"{count(base, unit)} became {new:,}" for base, new in numbers), f"the number of {unit}s changed")
    return change if pool == "mail" else f"{subject}: {change}"
