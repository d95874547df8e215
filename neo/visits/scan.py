"""Walks over the values of a URL, a header or a body, and replaces those that a function asks for.

Each value is decoded before the function sees it, and formats within formats are opened: a URL in JSON in a form
field. A value that changes is escaped again for its place. All else stays as it was, character for character.
"""

import html
import json
import re
from collections.abc import Callable
from typing import Literal, NamedTuple
from urllib.parse import quote, quote_plus, unquote, unquote_plus

from neo.http.body_format import BodyFormat, likely_formats
from neo.visits.names import is_id_name, is_number, is_token_name, kind_of_hidden_input, may_be_id, thing_of, words_of

Kind = Literal["token", "id", "ruled", "other"]
"""What a value's place says that it is. A `ruled` one is named by the `[visits]` table."""


class Value(NamedTuple):
    text: str
    place: str
    """The same for the values that two replies have in the same position. The items of a list share one."""
    name: str
    """The name of its field, if it is a whole one."""
    thing: str
    """What it would be the id of."""
    kind: Kind


Replace = Callable[[Value], str | None]

_MAX_BODY_CHARS = 1024 * 1024
_MAX_NESTING = 4
_MAX_PLACE_CHARS = 200
_URL = re.compile(r"(?P<origin>(?>https?:)?//[^/?#\s]*+|(?=[/?]))(?P<path>[^?#\s]*+)(?P<query>\S*+)")
_FIELD = re.compile(r"(?<![^?&#])([^=&#?]*+)=([^&#]*+)")
_STEP = re.compile(r"(.*?)(\.[a-z]{2,5})?", re.DOTALL)
_JSON_START = re.compile(r'\s*+[\[{]\s*+["\[{\d]')
_JSON_PART = re.compile(
    r"""(?P<scalar>"(?>[^"\\]++|\\.)*+"?|'(?>[^'\\\n]++|\\.)*+'?|-?\d[\w.+-]*+|[A-Za-z_$][\w$]*+)"""
    r"(?P<is_key>\s*+(?>:|=(?![=>])))?|[\[\]{};]",
    re.DOTALL,
)
# The variable `id` of a GraphQL request belongs to its first field: `{ post(id: $id) }`.
_GRAPHQL_FIELD = re.compile(r'"query"\s*+:\s*+"[^{"]{0,1000}+\{(?>\s|\\[nt])*+(\w++)\s*+\(')
_MARKUP_PART = re.compile(
    r"""<(?P<tag>[A-Za-z][^\s/<>]*+)(?P<attributes>(?>[^>"']++|"[^"]*+"?|'[^']*+'?)*+)>?(?P<text>[^<]*+)"""
    r"|</[^<>]*+>(?P<tail>[^<]++)"
)
_SCRIPT = re.compile(r"(<(?>script|style)\b[^<>]*+>)(.*?)(?=</(?>script|style)|\Z)", re.IGNORECASE | re.DOTALL)
_ATTRIBUTE = re.compile(r"""(?<![^\s"'])([^\s="']++)\s*+=\s*+(?>"([^"]*+)"|'([^']*+)'|([^\s"']++))""")
_MULTIPART_FIELD = re.compile(
    r'(?im)^content-disposition: *+form-data; *+name="([^"\r\n]*+)"\r\n(?>[^\r\n]++\r\n){0,4}\r\n([^\r]*+)(?=\r\n--)'
)
_MAY_HOLD_VALUE = re.compile(r"\d|[A-Za-z_+/-]{20}")
_WORD = re.compile(r"(?<![\w+/~.%-])(?=[\w+/~.%:-]{0,20}\d|[\w+/~.%:-]{20})[\w+/~%-]++(?>[.:][\w+/~%-]++)*+=*+")
_PART_OF_WORD = re.compile(r"[\w-]++(?>\.\d++)?")
_NUMBERED = re.compile(r"([A-Za-z][A-Za-z_-]*[_-])(\d+)")
# Such as "Order #5", "your order number is" and `order(id: 5)`.
_LABEL = re.compile(
    r"(?i)\b(?P<thing>[a-z]{2,20})(?P<marker>[ (]{1,2}(?>number|no\b\.?|id|reference)(?> is)?:?\s*+#?| ?#)?[\s\"]*+\Z"
)
_LABEL_CHARS = 48


class Scanner:
    def __init__(self, replace: Replace, owner: str = "") -> None:
        """`owner` is the thing that a bare `id` belongs to, where nothing around it names one."""
        self._replace = replace
        self._owner = owner
        self._nesting = 0

    def body(self, text: str, media_type: str) -> str:
        body_format = likely_formats(media_type, text[:4096].encode(errors="replace"))[0]
        if len(text) <= _MAX_BODY_CHARS or body_format == "multipart":  # The files of a form are skipped quickly.
            return self._body(text, body_format)
        end = max(0, *(text.rfind(mark, 0, _MAX_BODY_CHARS) for mark in "<,&\n"))
        return self._body(text[:end], body_format) + text[end:]

    def _body(self, text: str, body_format: BodyFormat) -> str:
        match body_format:
            case "json" | "json_lines" | "code":
                field = _GRAPHQL_FIELD.search(text)
                return self._json(text, "$", thing_of(field[1]) if field else self._owner)
            case "html" | "xml":
                return self._markup(text)
            case "form":
                return self._fields(text, "form", self._owner)
            case "multipart":
                return _MULTIPART_FIELD.sub(
                    lambda part: _with_group(part, 2, self.field(part[2], f"form {part[1]}", part[1], self._owner)),
                    text,
                )
        return self._words(text, "text")

    def url(self, text: str, place: str) -> str:
        if not (url := _URL.fullmatch(text)):
            return self._words(text, place)
        steps, thing, owner = url["path"].split("/"), "", ""
        for index, step in enumerate(steps):
            parts = _STEP.fullmatch(step)
            assert parts  # Any text matches.
            value = unquote(parts[1], errors="surrogateescape")
            if may_be_id(value):
                place = f"{place}/*"[-_MAX_PLACE_CHARS:]
                if (new := self._replace(Value(value, place, "", thing, "id"))) is not None:
                    steps[index] = quote(new, safe=":=", errors="surrogateescape") + (parts[2] or "")
                thing = f"{thing} part"[:_MAX_PLACE_CHARS]  # As the second id in `/orders/5/1`.
            elif step:
                place, thing = f"{place}/{step}"[-_MAX_PLACE_CHARS:], thing_of(value)
                owner = thing
                if (new := self._replace(Value(value, place, "", "", "other"))) is not None:
                    steps[index] = quote(new, safe=":=", errors="surrogateescape") + (parts[2] or "")
        return url["origin"] + "/".join(steps) + self._fields(url["query"], place, owner)

    def field(self, text: str, place: str, name: str, owner: str, kind: Kind = "other") -> str:
        """Scan a decoded value that has a name: first as a whole, then for what it holds."""
        kind = "token" if is_token_name(name) else "id" if is_id_name(name) else kind
        thing = thing_of(name, owner)
        if (new := self._replace(Value(text, place, name, thing, kind))) is not None:
            return new
        if is_number(text) or self._nesting >= _MAX_NESTING or not _MAY_HOLD_VALUE.search(text):
            return text
        self._nesting += 1
        if _JSON_START.match(text):
            text = self._json(text, place, thing)
        elif _URL.fullmatch(text):
            text = self.url(text, place)
        else:
            text = self._words(text, place, "token" if kind == "token" else "other")
        self._nesting -= 1
        return text

    def _fields(self, text: str, place: str, owner: str) -> str:
        def scan(field: re.Match[str]) -> str:
            name, value = unquote_plus(field[1]), unquote_plus(field[2], errors="surrogateescape")
            new = self.field(value, f"{place}?{name}", name, owner)
            return field[0] if new == value else f"{field[1]}={quote_plus(new, errors='surrogateescape')}"

        return _FIELD.sub(scan, text)

    def _json(self, text: str, place: str, owner: str) -> str:
        """Read by position, so that cut JSON and the literals of a script are read too."""
        outer: list[tuple[str, str, str]] = []
        key = ""

        def scan(part: re.Match[str]) -> str:
            nonlocal place, owner, key
            written = part["scalar"]
            if part["is_key"]:
                key = written.strip("\"'")[:_MAX_PLACE_CHARS]
            elif written and not (written[0].isalpha() or written[0] in "_$"):
                return self._scalar(written, f"{place}.{key}", key, owner)
            elif part[0] == "{":
                outer.append((place, owner, key))
                place, owner, key = f"{place}.{key}"[-_MAX_PLACE_CHARS:], thing_of(key, owner), ""
            elif part[0] == "[":
                outer.append((place, owner, key))
                place = f"{place}[]"[-_MAX_PLACE_CHARS:]
            elif part[0] in "]}" and outer:
                place, owner, key = outer.pop()
            elif part[0] == ";":
                key = ""
            return part[0]

        return _JSON_PART.sub(scan, text)

    def _scalar(self, written: str, place: str, key: str, owner: str) -> str:
        if written[0] not in "\"'":
            new = self.field(written, place, key, owner) if is_number(written) else written
            return new if new == written or is_number(new) else json.dumps(new)
        if len(written) < 2 or written[-1] != written[0]:
            return written
        value = written[1:-1]
        if "\\" in value:
            try:
                value = json.loads(f'"{value}"', strict=False)
                value.encode()  # Half a surrogate pair could not be written again.
            except ValueError:
                return written
        if (new := self.field(value, place, key, owner)) == value:
            return written
        escaped = json.dumps(new, ensure_ascii=written.isascii())[1:-1]
        return written[0] + (escaped.replace("/", "\\/") if "\\/" in written else escaped) + written[0]

    def _markup(self, text: str) -> str:
        pieces = _SCRIPT.split(text)
        scanners = (self._elements, self._elements, lambda code: self._json(code, "script", ""))
        return "".join(scanners[index % 3](piece) for index, piece in enumerate(pieces))

    def _elements(self, text: str) -> str:
        label = ""

        def scan(part: re.Match[str]) -> str:
            nonlocal label
            tag, content = part["tag"] or "", part["text"] or part["tail"] or ""
            before = label
            if content.strip():
                label = content.rstrip()[-_LABEL_CHARS:]
            if not _MAY_HOLD_VALUE.search(part[0]) and tag.lower() not in ("input", "meta") and "data-" not in part[0]:
                return part[0]
            written = part[0][: len(part[0]) - len(content)]
            if part["attributes"]:
                start, end = (position - part.start() for position in part.span("attributes"))
                written = written[:start] + self._attributes(part["attributes"], tag.lower()) + written[end:]
            value = html.unescape(content)
            if not (word := value.strip()):
                return part[0] if not part["attributes"] else written + content
            if link := is_number(word) and re.search(rf"/([A-Za-z_-]{{1,40}})/{word[:20]}\b", part["attributes"] or ""):
                new = value.replace(word, self.field(word, f"<{tag}> {link[1]}", link[1], ""))
            elif is_id_name(tag) or is_token_name(tag):
                new = value.replace(word, self.field(word, f"<{tag}>", tag, self._owner))
            else:
                new = self._words(value, "text", before=before + " ")
            return written + (content if new == value else html.escape(new, quote=False))

        return _MARKUP_PART.sub(scan, text)

    def _attributes(self, text: str, tag: str) -> str:
        given = {found[1].lower(): found[found.lastindex or 0] for found in _ATTRIBUTE.finditer(text)}
        field_name = given.get("name") or given.get("id") or ""

        def scan(attribute: re.Match[str]) -> str:
            group, name = attribute.lastindex or 0, attribute[1].lower()
            value, place = html.unescape(attribute[group]), f"<{tag} {name}>"
            if name in ("value", "content"):
                kind = kind_of_hidden_input(value) if given.get("type", "").lower() == "hidden" else "other"
                new = self.field(value, f"{place} {field_name}", field_name, "", kind)
            elif name in ("id", "for") and (numbered := _NUMBERED.fullmatch(value)):
                thing = " ".join(words_of(numbered[1]))
                new = numbered[1] + (
                    self._replace(Value(numbered[2], f"{place} {thing}", "", thing, "id")) or numbered[2]
                )
            elif name == "id":  # This names the element, and no record.
                new = self._words(value, place)
            else:
                new = self.field(value, place, name, "")
            return attribute[0] if new == value else _with_group(attribute, group, html.escape(new))

        return _ATTRIBUTE.sub(scan, text)

    def _words(self, text: str, place: str, kind: Kind = "other", before: str = "") -> str:
        """Scan free text, in which the words before a value may say what it is."""

        def scan(word: re.Match[str]) -> str:
            lead = (before + text[max(0, word.start() - _LABEL_CHARS) : word.start()])[-_LABEL_CHARS:]
            label = _LABEL.search(lead)
            thing = thing_of(label["thing"]) if label else ""
            value = Value(word[0], f"{place} {thing}", "", thing, "id" if label and label["marker"] else kind)
            if (new := self._replace(value)) is not None:
                return new
            if "%" in word[0] and (new := self._replace(value._replace(text=unquote(word[0])))) is not None:
                return quote(new, safe="", errors="surrogateescape")
            if word[0].startswith(("/", "http://", "https://")):
                return self.url(word[0], place)
            if numbered := _NUMBERED.fullmatch(word[0]):  # Such as `order_5`.
                new = self._replace(Value(numbered[2], f"{place} {numbered[1]}", "", thing_of(numbered[1]), "other"))
                return numbered[1] + (new or numbered[2])
            if _PART_OF_WORD.fullmatch(word[0]):
                return word[0]
            # Two tokens in Base64 have unequally many parts, so the parts must not share the place of the whole.
            inside = f"{place} (part)"
            return _PART_OF_WORD.sub(lambda it: self._replace(Value(it[0], inside, "", "", "other")) or it[0], word[0])

        return _WORD.sub(scan, text)


def owner_of(url_path: str) -> str:
    """Return the thing that a path is about: `order` for `/api/orders/5`."""
    steps = [step for step in url_path.split("/") if step and not may_be_id(step)]
    return thing_of(steps[-1].partition(".")[0]) if steps else ""


def _with_group(found: re.Match[str], group: int, new: str) -> str:
    start, end = found.span(group)
    return found.string[found.start() : start] + new + found.string[end : found.end()]
