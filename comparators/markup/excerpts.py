"""Chooses the nodes that are shown around a difference: the changed node and its two neighbours, in their parent."""

from functools import partial

from neo.comparators.core.collector import MakeExcerpts
from neo.comparators.core.truncate import ELLIPSIS, truncate_near_change
from neo.comparators.markup.element import Element, Node

_MAX_LINE_CHARS = 360
_MAX_ELEMENT_LINES = 12
_MAX_NEIGHBOUR_LINES = 3


def element_excerpts(base: Element, new: Element) -> tuple[str, str]:
    return _among_siblings(base), _among_siblings(new)


def excerpts_for_text(excerpts: MakeExcerpts, base: str, new: str) -> MakeExcerpts:
    """Show a long or multi-line text by itself, because in its markup it would be cut before the change."""
    if max(len(base), len(new)) <= _MAX_LINE_CHARS and "\n" not in base + new:
        return excerpts
    return partial(truncate_near_change, base, new, 2 * _MAX_LINE_CHARS)


def sibling_excerpt(parent: Element, nodes: list[Node], at: int) -> str:
    """Show the node at this position with its neighbours, inside their parent's tags."""
    start, end = max(0, min(at, len(nodes)) - 1), at + 2
    shown: list[tuple[Node, int]] = [(ELLIPSIS, 1)] if start else []
    for index, node in enumerate(nodes[start:end], start):
        shown.append((node, _MAX_ELEMENT_LINES if index == at else _MAX_NEIGHBOUR_LINES))
    if end < len(nodes):
        shown.append((ELLIPSIS, 1))
    return _lay_out(parent, shown)


def _among_siblings(element: Element) -> str:
    if element.parent is None:
        return _lay_out(element, [(child, _MAX_ELEMENT_LINES) for child in element.children])
    return sibling_excerpt(element.parent, element.parent.children, element.parent.children.index(element))


def _lay_out(parent: Element, nodes: list[tuple[Node, int]]) -> str:
    from neo.comparators.markup.prettify import prettify  # Beautiful Soup takes 8 MB, and only examples need it.

    return prettify(parent, nodes, _MAX_LINE_CHARS)
