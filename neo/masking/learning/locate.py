"""Names the place of a position in a text: `span.author > a.user`, `img@alt`, `$..author.name` or `column 3`.

A name holds structure alone, and no more than two steps of it, so that it fits other pages of the same template.
A position has no place if it is structure itself: a tag, a key, a class, or code.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from neo.masking.budget import metered
from neo.masking.hit import Syntax
from neo.masking.learning.pieces import Pieces, Tag
from neo.masking.syntax import json_text, markup

Locator = Callable[[int], str | None]

_PLAIN_WORD = re.compile(rb"h[1-6]|[A-Za-z_][A-Za-z_:-]{0,39}")
_FIELD_NAME = re.compile(rb"[A-Za-z_][\w\[\].-]{0,59}")
_PLAIN_KEY = re.compile(rb"[A-Za-z_][A-Za-z_-]{0,39}\d?")
_ENDED_BY = {
    name: names
    for names in ({b"td", b"th"}, {b"dt", b"dd"}, {b"li"}, {b"tr"}, {b"p"}, {b"option"})
    for name in map(bytes, names)
}
_TAG_OR_COMMENT = re.compile(rb"<!--(?s:.*?)(?:-->|\Z)|<!\[CDATA\[(?s:.*?)(?:\]\]>|\Z)|%b" % markup.TAG.pattern)
_CODE_END = {name: re.compile(rb"</%b" % name, re.IGNORECASE) for name in (b"script", b"style")}
_SPECIAL_ELEMENTS = frozenset([*_ENDED_BY, *_CODE_END])
_NAMED_ELEMENTS = (b"input", b"select", b"textarea", b"meta")
_MAX_UNCLOSED_ELEMENTS = 8
_MAX_SHORT_TAG_BYTES = 1000
# React writes an element as `["$", "b", key, {"children": ...}]`.
_JSON_PART = re.compile(
    rb'\["\$","(?P<element>[^"\\]{1,40}+)"|(?P<string>%b)(?P<colon>\s*+:)?|[][{},]|(?P<word>\b\w++):'
    % (json_text.STRING + rb"|'(?>[^'\\\n]++|\\.)*+'?")
)
_CSV_PART = re.compile(rb'"[^"]*+"?|[,;\t\n]')
_FORM_PART = re.compile(rb"(?:\A|&)([^=&]*+)=")


def locator_of(pieces: Pieces, syntax: Syntax) -> Locator:
    text = pieces.text
    if syntax in ("html", "xml"):
        return _MarkupLocator(pieces)
    if syntax == "csv":
        return _csv_locator(text)
    if syntax == "form":
        return _form_locator(text)
    if syntax in ("json", "code") or b'":' in text:
        return _JsonLocator(text)
    return _MarkupLocator(pieces) if b"</" in text else lambda position: ""


class _MarkupLocator:
    """It reads only tags, and leaves their attributes until a place needs them.

    An element is the number of the piece that opens it. The document is element 0.
    """

    def __init__(self, pieces: Pieces) -> None:
        self._text = pieces.text
        self._starts = pieces.starts
        self._tags = pieces.tags()
        self._parents = [0] * len(self._tags)
        self._holders = [0] * len(self._tags)
        """For each piece, the element that holds the text after its tag."""
        self._last_tags: dict[int, int] = {}
        """For a piece that begins with no tag, the latest piece that does."""
        self._columns: dict[int, int] = {}
        self._places: dict[int, str] = {}
        self._scripts: dict[int, Locator] = {}
        self._read_tags()

    def _read_tags(self) -> None:
        text, starts, tags, parents, holders = self._text, self._starts, self._tags, self._parents, self._holders
        names = [b""] * len(tags)
        cells: Counter[int] = Counter()
        current = position = 0
        for index, tag in enumerate(tags):
            if tag is None or starts[index] < position:
                found = _TAG_OR_COMMENT.match(text, starts[index]) if starts[index] >= position else None
                position = found.end() if found else position
                tag = tags[index] = Tag.of(found) if found and found["name"] else None
                if tag is None:
                    self._last_tags[index] = self._last_tags.get(index - 1, max(index - 1, 0))
                    continue
            name = tag.name
            if tag.is_closing:
                current = parents[current] if names[current] == name else _after_closing(current, name, names, parents)
            else:
                if name in _SPECIAL_ELEMENTS:
                    if names[current] in _ENDED_BY.get(name, ()):
                        current = parents[current]
                    if name in (b"td", b"th"):
                        self._columns[index] = cells[current] = cells[current] + 1
                    elif name in _CODE_END and tag.is_opening:
                        code_end = _CODE_END[name].search(text, starts[index] + len(tag.written))
                        position = code_end.start() if code_end else len(text)
                parents[index] = current
                if tag.is_opening:
                    current, names[index] = index, name
            holders[index] = current

    def __call__(self, position: int) -> str | None:
        index = bisect_right(self._starts, position) - 1
        index = self._last_tags.get(index, index)
        tag, offset = self._tags[index], position - self._starts[index]
        if tag and offset < len(tag.written):
            return None if tag.is_closing else self._attribute_place(index, tag, offset)
        element = self._holders[index]
        holder = self._tags[element]
        if holder is None or holder.name not in _CODE_END:
            return self._place_of(element)
        return self._script_place(index, position) if holder.name == b"script" else None

    def _script_place(self, index: int, position: int) -> str | None:
        tag = self._tags[index]
        start = self._starts[index] + len(tag.written if tag else b"")
        if index not in self._scripts:
            after = next((self._starts[one] for one in range(index + 1, len(self._tags)) if self._tags[one]), None)
            self._scripts[index] = _JsonLocator(self._text[start:after])
        inner = self._scripts[index](position - start)
        return inner and f"script {inner}".removesuffix(" $")

    def _attribute_place(self, element: int, tag: Tag, offset: int) -> str | None:
        spans = _describe(tag.written).data_attributes
        index = bisect_right(spans, (offset + 1,)) - 1
        if index < 0 or offset >= spans[index][1]:
            return None
        return f"{self._place_of(element)}@{spans[index][2]}"

    def _place_of(self, element: int) -> str:
        """An element with a class, an id, a name or a column says enough about itself. Any other has its parent too."""
        if element not in self._places:
            step, is_described = self._step_of(element)
            outer = "" if is_described else self._step_of(self._parents[element])[0]
            self._places[element] = f"{outer} > {step}" if outer else step
        return self._places[element]

    def _step_of(self, element: int) -> tuple[str, bool]:
        if (tag := self._tags[element]) is None:
            return "", True
        name, mark, _ = _describe(tag.written)
        if not mark and element in self._columns:
            mark = f":nth-child({self._columns[element]})"
        return name + mark, bool(mark)


class _Description(NamedTuple):
    name: str
    mark: str
    """The class, the id or the field's name, as a selector has it."""
    data_attributes: list[tuple[int, int, str]]
    """The span in the tag and the name of each attribute that holds data."""


def _describe(written: bytes) -> _Description:
    return _describe_short_tag(written) if len(written) <= _MAX_SHORT_TAG_BYTES else _describe_long_tag(written)


def _describe_tag(written: bytes) -> _Description:
    tag = markup.TAG.match(written)
    name, attributes = (tag["name"].lower(), list(markup.attributes(tag))) if tag else (b"", [])
    return _Description(
        name.decode() if _PLAIN_WORD.fullmatch(name) else "*",
        _mark_of(name, {attribute: written[start:end] for attribute, (start, end) in attributes}),
        [(*span, attribute.decode()) for attribute, span in attributes if _holds_data(name, attribute)],
    )


_describe_short_tag = lru_cache(maxsize=1024)(_describe_tag)
_describe_long_tag = lru_cache(maxsize=2)(_describe_tag)


def _mark_of(element: bytes, attributes: dict[bytes, bytes]) -> str:
    if element in _NAMED_ELEMENTS and _FIELD_NAME.fullmatch(field := attributes.get(b"name", b"")):
        return f"[name='{field.decode()}']"
    for mark, attribute in ((".", b"class"), ("#", b"id")):
        # Later classes often tell a state, and a word with a digit is often a hash or a row's id.
        if word := next(filter(_PLAIN_WORD.fullmatch, attributes.get(attribute, b"").split()[:3]), None):
            return mark + word.decode()
    return ""


def _holds_data(element: bytes, attribute: bytes) -> bool:
    if attribute == b"name":  # In `<author name="Ada Berg"/>` it is data.
        return element not in (b"input", b"select", b"textarea", b"button", b"meta", b"form", b"a", b"param")
    return attribute not in markup.STRUCTURAL_ATTRIBUTES and _PLAIN_WORD.fullmatch(attribute) is not None


def _after_closing(current: int, name: bytes, names: list[bytes], parents: list[int]) -> int:
    element = current
    for _ in range(_MAX_UNCLOSED_ELEMENTS):
        if names[element] == name:
            return parents[element]
        element = parents[element]
    return current


class _JsonLocator:
    """Reads JSON, and the literals of a script. A place is the last two keys, and a column in a list of rows."""

    def __init__(self, text: bytes) -> None:
        self._starts = [0]
        self._strings: list[tuple[int, tuple[bytes, bytes], int | None]] = [(0, (b"", b""), None)]
        outer: list[tuple[tuple[bytes, bytes], bytes, int | None, bool]] = []
        keys, owner = (b"", b""), b""
        column: int | None = None
        is_list = False
        for part in metered(_JSON_PART.finditer(text), 1):
            group = part.lastgroup
            if group == "string":
                self._starts.append(part.start())
                self._strings.append((part.end(), keys, column))
            elif group in ("colon", "word"):
                keys = owner, part["word"] or part["string"][1:-1]
            elif (mark := part[0][:1]) == b",":
                column = None if column is None else column + 1
            elif mark in b"[{":
                outer.append((keys, owner, column, is_list))
                if group:
                    keys = keys[1], part["element"]
                column = 0 if is_list and mark == b"[" and not group else None
                owner, is_list = keys[1], mark == b"["
            elif outer:
                keys, owner, column, is_list = outer.pop()

    def __call__(self, position: int) -> str | None:
        end, keys, column = self._strings[bisect_right(self._starts, position) - 1]
        if position >= end:
            return None
        steps = ".".join(key.decode() if _PLAIN_KEY.fullmatch(key) else "*" for key in keys if key)
        return ("$.." if keys[0] else "$." if steps else "$") + steps + ("" if column is None else f"[*][{column}]")


def _csv_locator(text: bytes) -> Locator:
    """A column has its number and not its title, because a file without titles has a person in their place."""
    starts, columns = [0], [1]
    delimiter = max((b",", b";", b"\t"), key=text.count)
    for part in metered(_CSV_PART.finditer(text), 1):
        if part[0] in (delimiter, b"\n"):
            starts.append(part.end())
            columns.append(columns[-1] + 1 if part[0] == delimiter else 1)
    return lambda position: f"column {columns[bisect_right(starts, position) - 1]}"


def _form_locator(text: bytes) -> Locator:
    fields = list(metered(_FORM_PART.finditer(text), 1))

    def locate(position: int) -> str | None:
        index = bisect_right(fields, position, key=re.Match.start) - 1
        if index < 0 or position < fields[index].end():
            return None
        return f"field {name.decode()}" if _FIELD_NAME.fullmatch(name := fields[index][1]) else "field *"

    return locate
