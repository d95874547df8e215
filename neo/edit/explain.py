"""Finds the edits that explain one change: a whole difference, or one piece of a text."""

import hashlib
import re
from collections.abc import Set
from decimal import Decimal
from typing import Any, NamedTuple

from neo.difference import Difference, Kind, Piece
from neo.edit import ANY_LABEL, Edit, make_edit, quote
from neo.edit.dates import explain_date_format, explain_shift
from neo.edit.numbers import explain_arithmetic, explain_same_numbers, is_multiplied
from neo.mask_token import tokens_to_placeholders
from neo.place import ROW_TAGS, Step
from neo.text.memo import memoised

Level = tuple[Edit, ...]
"""Edits that explain a change equally well, such as the roundings that turn 9.7 into 10."""

_MAX_SHOWN_CHARS = 160
_MAX_EXPLAINED_CHARS = 400
_MAX_PIECES_OF_FORMATS = 20
_MAX_CHARS_OF_A_NUMBER = 24
_NAMED_STEPS = ("header", "cookie", "field", "attribute")
_LIST_STEPS = ("item", "any_key")
_WHOLE_COMPARATORS = ("status", "calls", "binary", "latency")
_BARE_FRACTION = re.compile(r"^(?=\.\d)")
_DIGIT = re.compile(r"\d")
_WORD_WITH_DIGIT = re.compile(r"\b(?:[0-9a-f]{8}(?:-[0-9a-f]{4,12}){4}|(?=\w{0,64}\d)\w+(?:[.,]\d+)*)")
_CODE_HASH = re.compile(r"(?<=[.-])(?=[^\W\d]{0,64}\d)\w{8,64}(?=(?:\.min)?\.(?:m?js|css)\b)")
FAILED_VALUE = re.compile(r"\b(?:undefined|NaN|Traceback|Fatal error)\b|\[object |\{\{ ?\w")
_NAME_AS_KEY = re.compile(r"(?!/|https?:)(?=.*[^\W\d_])(?:\D*\d){0,2}\D*")
_TEXT_BETWEEN_TAGS = re.compile(r"(?:^|(?<=>))\s*[^<\s][^<]*")
_DATA_ATTRIBUTE_VALUE = re.compile(r"""(\s(?!(?:class|style|type|role|rel)=)[\w:-]+=)(?:"[^"]*"|'[^']*')""")
_EMPTY: tuple[object, ...] = (None, "", [], {})


class Explanation(NamedTuple):
    levels: tuple[Level, ...]
    """The broadest comes first. The last one is the exact edit, unless the change has no values that matter."""
    base: str
    new: str

    def is_one_of(self, edits: Set[Edit]) -> bool:
        if any(not edits.isdisjoint(edit.widenings()) for level in self.levels for edit in level):
            return True
        own = self.levels[0][0]
        return any(
            edit.label in (own.label, ANY_LABEL) and edit.beside in (own.beside, "") and self._fits_factor(edit)
            for edit in edits
            if edit.kind in ("multiplied", "slower")
        )

    def _fits_factor(self, edit: Edit) -> bool:
        if self.levels[0][0].kind == "slower":
            return edit.kind == "slower" and Decimal(self.base) <= Decimal(edit.number)
        return edit.kind == "multiplied" and is_multiplied(self.base, self.new, edit.number)


def explain(difference: Difference, piece: Piece | None = None) -> Explanation:
    """For a latency, `base` and `new` are the ends of the interval of N+1's slowdown."""
    if difference.comparator in _WHOLE_COMPARATORS:
        piece = None
    base, new = (_as_text(value) for value in ((piece.base, piece.new) if piece else (difference.base, difference.new)))
    label, beside = _label(difference), ""
    if piece is None:
        levels = _explain_whole(difference, base, new)
    elif formats := _explain_formats(difference):
        levels = [formats]
    else:
        is_truncated = "…" in base[-1:] + new[-1:]
        levels = [_explain_texts(base, new), (_exact(base, new, difference.digest if is_truncated else ""),)]
        if _DIGIT.search(base + new):
            beside = tokens_to_placeholders(piece.before.strip() or piece.after.strip())[-_MAX_SHOWN_CHARS:]
    placed = (tuple(Edit(edit.kind, edit.what, label, beside) for edit in level) for level in levels if level)
    return Explanation(tuple(placed), base, new)


def _explain_whole(difference: Difference, base: str, new: str) -> list[Level]:
    if difference.comparator == "latency":
        return [(make_edit("slower", new),)]
    if difference.comparator == "status":
        outcomes = (each if each.isdecimal() else quote(each) for each in (difference.base_type, difference.new_type))
        return [(make_edit("replaced", *outcomes),)]
    values = _show(difference.base, difference.digest), _show(difference.new, difference.digest)
    exact = (make_edit("replaced", *values),)
    if difference.comparator in _WHOLE_COMPARATORS:
        return [exact]
    match difference.kind:
        case "added":
            return _explain_presence(difference, new, values[1])
        case "removed":
            return _explain_presence(difference, base, values[0])
        case "wrapped" | "unwrapped":
            return _explain_wrapper(difference, new if difference.kind == "wrapped" else base)
        case "reordered":
            is_whole_list = isinstance(difference.base, list) and not difference.digest
            is_reversed = is_whole_list and difference.base[::-1] == difference.new
            return [(make_edit("any_order"),), (make_edit("reversed"),) if is_reversed else (), exact]
    if difference.new in _EMPTY:
        return [(make_edit("emptied", values[1]),), exact]
    if difference.base in _EMPTY and not FAILED_VALUE.search(new):
        return [(make_edit("filled", values[0]),), exact]
    return [() if difference.digest else _explain_values(difference, base, new), exact]


def _explain_presence(difference: Difference, text: str, shown: str) -> list[Level]:
    last = difference.place.steps[-1] if difference.place.steps else None
    is_element = "element" in (difference.base_type, difference.new_type)
    return _explain_presence_at(last, difference.kind, text, shown, is_element, bool(difference.digest))


@memoised
def _explain_presence_at(
    last: Step | None, kind: Kind, text: str, shown: str, is_element: bool, is_truncated: bool
) -> list[Level]:
    """A lost or new item of a list is data, so no pattern explains it."""
    text, shown = (_CODE_HASH.sub("{hash}", each) for each in (text, shown))
    exact, any_value = (make_edit("came_or_went", shown, kind),), (make_edit("any_value", kind),)
    if last is None or last.kind in _LIST_STEPS or last.tag in ROW_TAGS:
        return [exact]
    if kind == "added" and FAILED_VALUE.search(text):
        return [exact]
    if last.kind in ("member", "variable") or (last.kind in _NAMED_STEPS and kind == "removed"):
        return [any_value]
    if is_truncated or not is_element:
        broadest = any_value
    else:
        outline = _TEXT_BETWEEN_TAGS.sub("…", _DATA_ATTRIBUTE_VALUE.sub(r"\1…", text))
        broadest = (make_edit("any_text", _show(_WORD_WITH_DIGIT.sub("#", outline)), kind),)
    return [broadest, () if is_truncated else _with_any_numbers(text, kind), exact]


def _explain_wrapper(difference: Difference, markup: str) -> list[Level]:
    """What is inside a wrapper is compared by itself."""
    verb = "wrapped around it" if difference.kind == "wrapped" else "unwrapped"
    if difference.base_type != "element":
        return [(make_edit("came_or_went", quote(difference.place.label), verb),)]
    tag = "".join(markup.partition(">")[:2])
    return [_with_any_numbers(tag, verb), (make_edit("came_or_went", _show(tag), verb),)]


def _with_any_numbers(text: str, verb: str) -> Level:
    shape = _WORD_WITH_DIGIT.sub("#", text)
    return (make_edit("any_numbers", _show(shape), verb),) if shape != text else ()


def _explain_values(difference: Difference, base: str, new: str) -> Level:
    for direction, inner, outer in (
        ("into", difference.base, difference.new),
        ("out of", difference.new, difference.base),
    ):
        if isinstance(outer, list) and outer == [inner]:
            return (make_edit("boxed", direction, quote(["…"])),)
        if isinstance(outer, dict) and inner == list(outer.values()):
            return (make_edit("boxed", direction, _show(dict.fromkeys(outer, "…"))),)
        if isinstance(outer, dict) and inner in outer.values():
            box = {key: "…" if value == inner else value for key, value in outer.items()}
            return (make_edit("boxed", direction, _show(box)),)
    if isinstance(difference.base, dict | list) or isinstance(difference.new, dict | list):
        return ()
    found = _explain_texts(base, new)
    is_kept = base == new or {base, new} in ({"1", "true"}, {"0", "false"}) or any(map(_keeps_number, found))
    return (make_edit("type"),) if difference.kind == "type_changed" and is_kept else found


def _keeps_number(edit: Edit) -> bool:
    return edit.kind == "decimals" or edit == make_edit("number_format", "")


def _explain_texts(base: str, new: str) -> Level:
    if base == new or not base or not new or max(len(base), len(new)) > _MAX_EXPLAINED_CHARS:
        return ()
    return _explain_short_texts(base, new)


@memoised
def _explain_short_texts(base: str, new: str) -> Level:
    if base.lower() == new.lower():
        return (make_edit("letter_case", "upper" if new.isupper() else "lower" if new.islower() else "another"),)
    if dates := explain_date_format(base, new) or explain_shift(base, new):
        return dates
    return explain_same_numbers(base, new) or explain_arithmetic(base, new)


def _explain_formats(difference: Difference) -> Level:
    """A date or a number in another format may fall into several pieces, so the whole text is read first."""
    if difference.digest or len(difference.pieces) > _MAX_PIECES_OF_FORMATS:
        return ()
    base, new = (_BARE_FRACTION.sub("0", _as_text(value)) for value in (difference.base, difference.new))
    return _explain_formats_of_texts(base, new, len(difference.pieces) > 1)


@memoised
def _explain_formats_of_texts(base: str, new: str, has_several_pieces: bool) -> Level:
    if dates := explain_date_format(base, new):
        return dates
    # The pieces around one number, such as a currency's sign and its code, are one edit. Half of it is a fault.
    one, other = map(" ".join, without_common_ends(base.split(" "), new.split(" ")))
    is_one_phrase = has_several_pieces and max(len(one), len(other)) <= _MAX_CHARS_OF_A_NUMBER
    if is_one_phrase and (phrase := explain_same_numbers(one, other)):
        return phrase
    return tuple(edit for edit in explain_same_numbers(base, new) if edit.kind != "same_numbers")


def without_common_ends(base: list[str], new: list[str]) -> tuple[list[str], list[str]]:
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        while base and new and base[end] == new[end]:
            base, new = base[rest], new[rest]
    return base, new


def _exact(base: str, new: str, digest: str) -> Edit:
    if base and new:
        return make_edit("replaced", _show(base, digest), _show(new, digest))
    return make_edit("came_or_went", _show(base or new, digest), "removed" if base else "added")


def _label(difference: Difference) -> str:
    """The keys of a map are not in the path, so those that are names go before the place's own label."""
    place = difference.place
    keys = [
        exact.name[:_MAX_SHOWN_CHARS]
        for step, exact in zip(reversed(place.steps), reversed(place.exact_steps), strict=False)
        if step.kind == "any_key" and _NAME_AS_KEY.fullmatch(exact.name[:_MAX_SHOWN_CHARS])
    ]
    return " ".join(filter(None, [*keys[2::-1], place.label])).replace(ANY_LABEL, "")


def _as_text(value: Any) -> str:
    """Tokens become placeholders, because one value has another token in each pair."""
    if isinstance(value, float):
        return format(Decimal(repr(value)), "f")
    return tokens_to_placeholders(value if isinstance(value, str) else quote(value))


def _show(value: Any, digest: str = "") -> str:
    """Write a value. A long one ends in a hash of all of it, so that its end counts too."""
    text = tokens_to_placeholders(quote(value))
    if len(text) <= _MAX_SHOWN_CHARS and not digest:
        return text
    return f"{text[:_MAX_SHOWN_CHARS]}… (hash {digest or hashlib.sha256(text.encode()).hexdigest()[:12]})"
