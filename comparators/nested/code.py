"""Opens the data in JavaScript and JSONP. The code around the data, with a callback's name, is compared as text."""

import re

from neo.comparators.core.collector import DifferenceCollector, TextPair
from neo.comparators.core.named_place import NamedPlace
from neo.comparators.embedded import LITERAL_MARK, name_before, variable_place
from neo.comparators.json.walk import compare_json
from neo.comparators.nested.javascript_literals import Literal, find_literals
from neo.comparators.text import compare_lines
from neo.http.body_format import declared_format

# Express writes `/**/ typeof cb === 'function' && cb(`.
_JSONP_START = re.compile(r"\s*+(?:/\*\*/\s*+)?(?:typeof [^&\n]{1,200}&& ?)?[\w$.]{1,200}+\(\s*+[\[{]")


def looks_like_code(text: str, place: NamedPlace) -> bool:
    return declared_format(place.media_type) == "code" or _JSONP_START.match(text) is not None


def compare_literals(texts: TextPair, collector: DifferenceCollector) -> bool:
    base, new = find_literals(texts.base), find_literals(texts.new)
    names = [_name(texts.base, literal) for literal in base]
    if not names or names != [_name(texts.new, literal) for literal in new]:
        return False
    for name, one, other in zip(names, base, new, strict=True):
        place = variable_place(texts.place, name)
        if isinstance(one.value, str) and isinstance(other.value, str):
            collector.compare_strings(place, one.value, other.value, texts.excerpts)
        else:
            compare_json(one.value, other.value, collector, place)
    base_code, new_code = _without(base, texts.base), _without(new, texts.new)
    if "\n" in base_code or "\n" in new_code:
        compare_lines(base_code.split("\n"), new_code.split("\n"), texts.place, collector)
    else:
        collector.compare_strings(texts.place, base_code, new_code, texts.excerpts)
    return True


def _name(code: str, literal: Literal) -> str:
    """An argument has no name. A client chooses the name of a JSONP callback, so it must stay out of the path."""
    is_argument = code[max(0, literal.start - 10) : literal.start].rstrip().endswith("(")
    return "" if is_argument else name_before(code, literal.start)


def _without(literals: list[Literal], code: str) -> str:
    starts, ends = [0, *(one.end for one in literals)], [*(one.start for one in literals), len(code)]
    return LITERAL_MARK.join(code[start:end] for start, end in zip(starts, ends, strict=True))
