"""Finds the data in JavaScript, in one pass: objects and lists that hold no code, and strings that hold JSON.

It is no parser. A regular expression or a template can mislead it, but then the text stays code and is still compared.
"""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from neo.comparators.core.limits import CannotCompare
from neo.comparators.embedded import LITERAL_MARK
from neo.comparators.json.parse import read_json
from neo.text.memo import memoised

_MARK_AS_JSON = '"…"'
_CONSTANTS = {"!0": "true", "!1": "false", "undefined": '"‹undefined›"', LITERAL_MARK: _MARK_AS_JSON}
_TOKEN = re.compile(
    rf"""(?P<string>"(?>[^"\\\n]+|\\.)*+"|'(?>[^'\\\n]+|\\.)*+')
    |(?P<constant>{re.escape(LITERAL_MARK)}|(?:![01]|undefined)\b(?!\s*:))
    |(?P<open>[\[{{])
    |(?P<close>[\]}}])
    |(?P<key>[\w$]++(?=\s*+:))
    |(?P<last_comma>,(?=\s*+[\]}}]))
    |(?P<fraction>-?\.\d++)
    |(?P<json>\s++|[,:]|-?\d++(?:\.\d++)?(?:[eE][+-]?\d++)?|(?:true|false|null)\b)
    |(?P<code>["'][^\n]*+|//[^\n]*+|/\*.*?(?:\*/|\Z)|[\w$]++|.)""",
    re.VERBOSE | re.DOTALL,
)
_JSON_IN_STRING = re.compile(r"""["'](?:[\[{]|\\(?:x|u00)[57][bB])""")
# A bracket after a value is an index or a block.
_AFTER_A_VALUE = re.compile(r"[\w$)\]](?<!return)(?<!default)\s*$")
_ESCAPE = re.compile(
    r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|u\{(10[0-9a-fA-F]{4}|[0-9a-fA-F]{1,5})\}|(.))", re.DOTALL
)
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}


class Literal(NamedTuple):
    start: int
    end: int
    value: Any


@memoised
def find_literals(code: str) -> list[Literal]:
    literals = []
    for start, end in _data_spans(code):
        if end - start > len("[]") and not _AFTER_A_VALUE.search(code, max(0, start - 20), start):
            with suppress(CannotCompare):
                value = read_json(_TOKEN.sub(_as_json, code[start:end]))
                value = value.replace(LITERAL_MARK, _MARK_AS_JSON) if isinstance(value, str) else value
                literals.append(Literal(start, end, value))
    return literals


def _data_spans(code: str) -> list[tuple[int, int]]:
    """Return the outermost pairs of brackets that hold only data, and the strings outside them that hold JSON."""
    spans: list[tuple[int, int]] = []
    opened: list[int] = []
    for token in _TOKEN.finditer(code):
        if token.lastgroup == "code":
            opened.clear()
        elif token.lastgroup == "open":
            opened.append(token.start())
        elif token.lastgroup == "close" and opened:
            start = opened.pop()
            while spans and spans[-1][0] > start:
                spans.pop()
            spans.append((start, token.end()))
        elif token.lastgroup == "string" and _JSON_IN_STRING.match(token[0]):
            spans.append(token.span())
    return spans


def _as_json(token: re.Match[str]) -> str:
    match token.lastgroup:
        case "string":
            return json.dumps(_ESCAPE.sub(_unescape, token[0][1:-1]))
        case "constant":
            return _CONSTANTS[token[0]]
        case "key":
            return f'"{token[0]}"'
        case "last_comma":
            return ""
        case "fraction":
            return token[0].replace(".", "0.")
    return token[0]


def _unescape(escape: re.Match[str]) -> str:
    digits = escape[1] or escape[2] or escape[3]
    return chr(int(digits, 16)) if digits else _ESCAPED.get(escape[4], escape[4])
