"""An edit: what happened at a place, as a sentence that a reviewer can read.

Users commit these sentences to their accept rules, so the sentence for a change must never change.
"""

import contextlib
import json
import re
from typing import Any, NamedTuple

ANY_LABEL = "\0"

_SENTENCES = {
    "multiplied": "the number was multiplied by {number}",
    "rounded": "the number was rounded {} {number}",
    "decimals": "the number now has a precision of {number}",
    "number_format": "the number is written another way{signs}",
    "same_numbers": "{value} became {value}, with the same numbers{signs}",
    "date_format": "the date format {value} became {value}",
    "shifted": "the time moved by {number} h",
    "letter_case": "the text became {} case",
    "type": "the type changed and the value stayed",
    "boxed": "the value moved {} {value}",
    "emptied": "any value became {value}",
    "filled": "{value} became any value",
    "any_value": "it was {}, with any value",
    "any_text": "{value} was {}, with any text",
    "any_numbers": "{value} was {}, with any numbers",
    "reversed": "the order was reversed",
    "any_order": "the order changed, in any way",
    "slower": "it takes at most {number} times as long",
    "came_or_went": "{value} was {}",
    "replaced": "{value} became {value}",
}
EXACT_KINDS = ("came_or_went", "replaced")

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_SLOTS = {
    "{number}": r"(-?\d{1,40}(?:\.\d{1,40})?)",
    "{value}": r"""(?:["\[{\d-].*|true|false|null)""",
    "{signs}": r"(?:, from a decimal (?:point|comma) to a decimal (?:point|comma)|, with a decimal comma)?",
    "{}": "(?:added|removed|wrapped around it|unwrapped|to the nearest|down to|up to|upper|lower|another|into|out of)",
}
_SLOT = re.compile(r"\{\w*\}")
_FORMS = {kind: _SLOT.sub("{}", form) for kind, form in _SENTENCES.items()}
_PATTERNS = {kind: re.compile(_SLOT.sub(lambda slot: _SLOTS[slot[0]], form)) for kind, form in _SENTENCES.items()}
_WHERE = re.compile(rf"(?:at (?P<label>{_QUOTED}|any label),? ?)?(?:beside (?P<beside>{_QUOTED}))? ?: *")
_MAX_SENTENCE_CHARS = 4_000
_ENCODER = json.JSONEncoder(ensure_ascii=False, sort_keys=True)


class Edit(NamedTuple):
    kind: str
    what: str
    """The sentence without its place."""
    label: str = ""
    """The label of the place, or `ANY_LABEL`. An edit without a label applies only where there is none."""
    beside: str = ""
    """The word next to a number in a text. An edit without one applies beside any word."""

    def __str__(self) -> str:
        label = "any label" if self.label == ANY_LABEL else quote(self.label)
        where = [f"at {label}"] if self.label else []
        if self.beside:
            where.append(f"beside {quote(self.beside)}")
        return f"{', '.join(where)}: {self.what}" if where else self.what

    @property
    def number(self) -> str:
        """The factor, step or count that the sentence names."""
        return str(_PATTERNS[self.kind].findall(self.what)[0])

    @property
    def values(self) -> tuple[Any, ...]:
        """The values that the sentence begins with: one, or two around "became". A truncated value is left out."""
        values: list[Any] = []
        rest = self.what.removeprefix("the date format ")
        with contextlib.suppress(ValueError, RecursionError):
            while True:
                value, end = json.JSONDecoder().raw_decode(rest)
                values.append(value)
                rest = rest[end:].removeprefix(" became ")
        return tuple(values)

    def widenings(self) -> set["Edit"]:
        """Return this edit, and the same edit at any label and beside any word."""
        return {
            Edit(self.kind, self.what, label, beside)
            for label in (self.label, ANY_LABEL)
            for beside in (self.beside, "")
        }


def make_edit(kind: str, *values: object) -> Edit:
    return Edit(kind, _FORMS[kind].format(*values))


def parse_edit(text: str) -> Edit:
    """Raises ValueError, with a message for the user, if the text is not an edit."""
    what, label, beside = text.strip(), "", ""
    error = ValueError(f"{quote(what[:200])} is not an edit: copy it from the report, or let `neo accept` write it")
    if len(what) > _MAX_SENTENCE_CHARS:
        raise error
    if where := _WHERE.match(what):
        what = what[where.end() :]
        try:
            label = ANY_LABEL if where["label"] == "any label" else json.loads(where["label"] or '""')
            beside = json.loads(where["beside"] or '""')
        except json.JSONDecodeError:
            raise error from None
    for kind, pattern in _PATTERNS.items():
        if pattern.fullmatch(what):
            return Edit(kind, what, label, beside)
    raise error


def read_edit(text: str) -> Edit:
    """Read an edit of a delta. A later release may write edits that this one cannot read: each equals only itself."""
    try:
        return parse_edit(text)
    except ValueError:
        return Edit("unknown", text)


def quote(value: object) -> str:
    """Write a JSON value on one line."""
    return _ENCODER.encode(value).encode(errors="backslashreplace").decode()
