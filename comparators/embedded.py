"""Compares what is embedded in scripts, styles and values: code line by line, and the JSON in it as JSON."""

import re
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from neo.comparators.core.collector import DifferenceCollector
from neo.comparators.core.named_place import NamedPlace
from neo.comparators.json.parse import read_json_start
from neo.comparators.json.walk import compare_json
from neo.comparators.text import JAVASCRIPT, open_or_compare_lines
from neo.place import Step

LITERAL_MARK = "{…}"
"""Stands in code for a literal that is compared by itself."""

_LITERAL = re.compile(r"""[=(,:]\s{0,8}(?=\{\s{0,64}"|\[\s{0,64}[{"\d])""")
_NAME_BEFORE = re.compile(r"([A-Za-z_$][\w$]{0,40})\s{0,8}[=(:]\s{0,8}$")
_MAX_ATTEMPTS = 40


def compare_embedded_json(base: str, new: str, place: NamedPlace, collector: DifferenceCollector) -> bool:
    """Compare two texts as JSON if both are an object or a list. Otherwise report nothing and return False."""
    base, new = base.strip(), new.strip()
    if not (base.startswith(("{", "[")) and new.startswith(("{", "["))):
        return False
    first, second = read_json_start(base), read_json_start(new)
    if first is None or second is None or (first[1], second[1]) != (len(base), len(new)):
        return False
    compare_json(first[0], second[0], collector, place)
    return True


def compare_code(base: str, new: str, place: NamedPlace, collector: DifferenceCollector) -> None:
    if compare_embedded_json(base, new, place, collector):
        return
    (base_code, base_literals), (new_code, new_literals) = _extract_json(base), _extract_json(new)
    if [name for name, _ in base_literals] == [name for name, _ in new_literals]:
        base, new = base_code, new_code
        for (name, first), (_, second) in zip(base_literals, new_literals, strict=True):
            compare_json(first, second, collector, variable_place(place, name))
    open_or_compare_lines(_stripped_lines(base), _stripped_lines(new), replace(place, media_type=JAVASCRIPT), collector)


def name_before(code: str, at: int) -> str:
    """Return the name that a literal is assigned or passed to, without its digits, or an empty text."""
    return _name_at_end(code[max(0, at - 60) : at])


@lru_cache(maxsize=1024)
def _name_at_end(code: str) -> str:
    named = _NAME_BEFORE.search(code)
    return re.sub(r"\d+", "", named[1]) if named else ""


def variable_place(script: NamedPlace, name: str) -> NamedPlace:
    return script.child(Step("variable", name), name=name) if name else replace(script, name="", media_type="")


def _extract_json(code: str) -> tuple[str, list[tuple[str, Any]]]:
    """Return the code without its JSON literals, and each literal with the name that it is assigned to."""
    pieces, literals = [], []
    kept = at = 0
    for _ in range(_MAX_ATTEMPTS):
        if (found := _LITERAL.search(code, at)) is None:
            break
        at = found.end()
        if (literal := read_json_start(code[at:])) is not None:
            literals.append((name_before(code, at), literal[0]))
            pieces.append(code[kept:at].rstrip())
            kept = at = at + literal[1]
    return f" {LITERAL_MARK}".join([*pieces, code[kept:]]), literals


def _stripped_lines(code: str) -> list[str]:
    return [stripped for line in code.split("\n") if (stripped := line.strip())]
