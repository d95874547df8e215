"""Refuses pages that would take too long to parse.

The HTML parser is quadratic in the nesting depth, in unclosed formatting tags, and in the attributes of one tag.
"""

import re
from collections import Counter

from neo.comparators.core.limits import MAX_DEPTH, CannotCompare, check_tag_count, too_deep_error

_NEVER_NEST = frozenset(
    """a area base body br button caption col colgroup dd dt embed form head hr html img input li link meta optgroup
    option p param rp rt select source tbody td tfoot th thead tr track wbr""".split()  # noqa: SIM905
)
_SVG_SHAPES = frozenset(
    {"circle", "ellipse", "g", "image", "line", "path", "polygon", "polyline", "rect", "stop", "use"}
)
_TAG = re.compile(
    r"<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1|\Z)|<(/?)([a-z][^\s/<>]*)([^<>]*)", re.IGNORECASE | re.DOTALL
)
_QUOTED = re.compile(r"\"[^\"]*\"?|'[^']*'?")
# Below these, even the parser's quadratic cases take well under a second.
_SAFE_CHARS = 150_000
_SAFE_TAGS = 6_000
_MAX_ATTRIBUTES = 1_000
_FORMATTING = frozenset({"b", "big", "code", "em", "font", "i", "s", "small", "strike", "strong", "tt", "u"})
_FORMATTING_START = re.compile(rf"<(?i:{'|'.join(sorted(_FORMATTING))})(?![^\s/<>])")
_BLOCKS = frozenset({"article", "div", "main", "nav", "ol", "section", "svg", "table", "template", "ul"})
_MAX_COPIES = 1_000_000


def check_size(text: str) -> None:
    tags = text.count("<")
    if len(text) < _SAFE_CHARS and tags < _SAFE_TAGS and _has_few_copies(text, tags):
        return
    check_tag_count(text)
    stack: list[str] = []
    on_stack: Counter[str] = Counter()
    formatting = copies = 0
    for _, closing, tag, rest in _TAG.findall(text):
        tag = tag.lower()
        if len(rest) > 2 * _MAX_ATTRIBUTES and len(_QUOTED.sub(" ", rest).split()) > _MAX_ATTRIBUTES:
            raise CannotCompare(f"a tag has over {_MAX_ATTRIBUTES:,} attributes")
        if tag in _FORMATTING:
            formatting = max(0, formatting + (-1 if closing else 1))
        # A browser may reopen all unclosed formatting tags in each new block.
        if (copies := copies + formatting) > _MAX_COPIES:
            raise CannotCompare("too many unclosed formatting tags")
        if not tag or tag in _NEVER_NEST or (tag in _SVG_SHAPES and rest.endswith("/")):
            continue
        if not closing:
            stack.append(tag)
            on_stack[tag] += 1
            # Tags that a browser closes by itself inflate this count, so the limit is generous.
            if len(stack) > 10 * MAX_DEPTH:
                raise too_deep_error()
        elif on_stack[tag] and (stack[-1] == tag or tag in _BLOCKS):
            while (closed := stack.pop()) != tag:
                on_stack[closed] -= 1
            on_stack[tag] -= 1


def _has_few_copies(text: str, tags: int) -> bool:
    """Each tag may copy every unclosed formatting tag. These are three bounds on their number, the cheapest first."""
    most = _MAX_COPIES / max(tags, 1)
    return tags < most or tags - 2 * text.count("</") < most or len(_FORMATTING_START.findall(text)) < most
