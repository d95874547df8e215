"""The markup around a difference, one element a line."""

from functools import partial
from html import escape

from neo.comparators.core.collector import MakeExcerpts
from neo.comparators.core.truncate import MORE, truncate, truncate_near_change
from neo.comparators.markup.element import Element, Node

_INDENT = "  "
_LINE_CHARS = 360
_LINES_OF_THE_ELEMENT = 12
_LINES_OF_A_NEIGHBOUR = 3


def element_excerpts(base: Element, new: Element) -> tuple[str, str]:
    return _among_siblings(base), _among_siblings(new)


def excerpts_for_text(excerpts: MakeExcerpts, base: str, new: str) -> MakeExcerpts:
    """A long text would be cut before its change shows, so it stands alone, with its own lines."""
    if max(len(base), len(new)) <= _LINE_CHARS and "\n" not in base + new:
        return excerpts
    return partial(truncate_near_change, base, new, 2 * _LINE_CHARS)


def sibling_excerpt(parent: Element, nodes: list[Node], at: int) -> str:
    """The node at this position with its neighbours, inside their parent's tags."""
    start, end = max(0, min(at, len(nodes)) - 1), at + 2
    lines = [MORE] if start else []
    for index, node in enumerate(nodes[start:end], start):
        lines += _lines(node, _LINES_OF_THE_ELEMENT if index == at else _LINES_OF_A_NEIGHBOUR)
    lines += [MORE] if end < len(nodes) else []
    if parent.parent is None:
        return "\n".join(lines)
    return "\n".join([_start_tag(parent), *(_INDENT + line for line in lines), f"</{parent.tag}>"])


def _among_siblings(element: Element) -> str:
    if element.parent is None:
        return "\n".join(line for child in element.children for line in _lines(child, _LINES_OF_THE_ELEMENT))
    return sibling_excerpt(element.parent, element.parent.children, element.parent.children.index(element))


def _lines(node: Node, room: int) -> list[str]:
    if isinstance(node, str):
        return [truncate(escape(node, quote=False).replace("\n", " "), _LINE_CHARS)]
    start, end = _start_tag(node), f"</{node.tag}>"
    if not node.children:
        return [start + end if node.markup.endswith(end) else start]
    if len(node.children) == 1 and isinstance(node.children[0], str):
        return [start + _lines(node.children[0], 1)[0] + end]
    if room < 3:
        return [start + MORE + end]
    inner: list[str] = []
    for child in node.children:
        if len(inner) >= room - 2:
            inner.append(MORE)
            break
        inner += _lines(child, room - 2 - len(inner))
    return [start, *(_INDENT + line for line in inner), end]


def _start_tag(element: Element) -> str:
    attributes = "".join(
        f' {name}="{truncate(value, _LINE_CHARS).replace(chr(34), "&quot;")}"'
        for name, value in sorted(element.attributes.items())[:20]
    )
    return f"<{element.tag}{attributes}>"
