"""Regular expressions must mean the same on every supported Python.

Before 3.11.5, so on Debian 12, `(?:ab)*+` keeps the text that its last, failed repetition read (CPython gh-100061).
Masking then misses values. An atomic group gives that text back, so write `(?>ab)*+`.
"""

import ast
import re

from tests.support.programs import ROOT
from tests.support.source import SOURCE

TOKEN = re.compile(
    r"\\.|\[\^?\]?(?:\\.|[^\]])*\]|(?P<open>\((?:\?>)?)|(?P<close>\)(?P<possessive>(?:[*+?]|\{[\d,]+\})\+)?)", re.DOTALL
)


def repeats_a_plain_group_possessively(pattern):
    opened = []
    for token in TOKEN.finditer(pattern):
        if token["open"]:
            opened.append(token["open"])
        elif token["close"]:
            opening = opened.pop() if opened else None
            if token["possessive"] and opening != "(?>":
                return True
    return False


def test_the_check_tells_the_two_kinds_of_group_apart():
    assert all(map(repeats_a_plain_group_possessively, [r"(?:ab)*+", r"(?>(a[)]){1,3}+)", r"b)++"]))
    assert not any(map(repeats_a_plain_group_possessively, [r"(?>a(?:b))*+", r"(?:ab)*", r"\)++[)]*+"]))


def test_every_possessively_repeated_group_is_atomic():
    found = []
    for path in SOURCE:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
                text = node.value if isinstance(node.value, str) else node.value.decode("latin-1")
                if repeats_a_plain_group_possessively(text):
                    found.append(f"{path.relative_to(ROOT)}:{node.lineno}")
    assert found == []
