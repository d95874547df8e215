"""Reverts one finding on a page, and leaves the page's other differences as they are.

A page with a new price may also have a new time in its footer, and a new attribute that nobody sees. To see the effect
of one finding, the real page is compared with a copy in which only that finding is taken from the other side. The edit
is guessed from the finding's place. The comparators then check it, and a wrong guess is discarded.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from neo.comparators.core.truncate import ELLIPSIS
from neo.difference import Difference
from neo.place import element_steps, format_steps
from neo.record import Side
from neo.visual.pages import Pages, parse_html, serialize_html


@dataclass(frozen=True)
class RevertedPage:
    side: Side
    edited: str
    """The page of `side`, with the finding reverted."""
    is_complete: bool
    """Whether the edit covers every place where the finding occurs on the page."""


def revert_finding(pages: Pages, pool: str, fingerprint: str) -> RevertedPage | None:
    """Return the page with the finding reverted, or None if no edit reverts this finding alone."""

    def fingerprints(base: str, new: str) -> set[str]:
        return {difference.fingerprint(pool) for difference in pages.differences(base, new)}

    all_differences = pages.differences(pages.base, pages.new)
    differences = [difference for difference in all_differences if difference.fingerprint(pool) == fingerprint]
    if not differences:
        return None
    # A removed element exists only on N's page.
    side: Side = "BASE" if differences[0].kind in ("removed", "unwrapped") else "NEW"
    page, other = (pages.base, pages.new) if side == "BASE" else (pages.new, pages.base)
    if len(differences) == len(all_differences):
        return RevertedPage(side, other, is_complete=True)
    for edited in _candidate_edits(differences, page, other):
        reverted, remaining = (
            (fingerprints(page, edited), fingerprints(edited, other))
            if side == "BASE"
            else (fingerprints(edited, page), fingerprints(other, edited))
        )
        if reverted == {fingerprint}:
            return RevertedPage(side, edited, is_complete=fingerprint not in remaining)
    return None


def _candidate_edits(differences: list[Difference], page: str, other: str) -> Iterator[str]:
    first = differences[0]
    selector, attributes = format_steps(first.place.elements), _attribute_names(first)
    other_tree = parse_html(other)
    if "element" in (first.base_type, first.new_type) and first.kind not in ("changed", "reordered"):
        tree = parse_html(page)
        _remove_elements(tree, differences)
        yield serialize_html(tree, page)
        return
    # First try the general selector, which works only if both pages have the same number of matches.
    # Then try each exact selector.
    for selectors in ([selector], dict.fromkeys(map(_exact_selector, differences))):
        tree = parse_html(page)
        for each in selectors:
            nodes, others = _select(tree, each), _select(other_tree, each)
            # Children go first, so that no node is used after its parent's content has been replaced.
            for node, source in reversed(list(zip(nodes, others, strict=False))):
                if attributes:
                    _copy_attributes(node, source, attributes)
                elif node.html != source.html:
                    _copy_content(node, source, whole=first.base_type == "element")
        yield serialize_html(tree, page)


def _attribute_names(difference: Difference) -> tuple[str, ...]:
    """Return the attributes that changed, or that hold the JSON that changed."""
    return difference.place.attributes or tuple(
        step.name for step in difference.place.steps if step.kind == "attribute"
    )


def _exact_selector(difference: Difference) -> str:
    return format_steps(element_steps(difference.place.exact_steps or difference.place.steps))


def _remove_elements(tree: LexborHTMLParser, differences: list[Difference]) -> None:
    """Remove the elements of the differences. All are located first, because a location counts siblings."""
    to_remove: dict[int, LexborNode] = {}
    for difference in differences:
        markup = str(difference.base if difference.kind in ("removed", "unwrapped") else difference.new)
        for first_node in _select(tree, _exact_selector(difference)):
            if _contains_node(markup, first_node):
                nodes = [first_node] if "wrapped" in difference.kind else _adjacent_nodes(first_node, markup)
                to_remove |= {node.mem_id: node for node in nodes}
    for node in to_remove.values():
        if "wrapped" in differences[0].kind:
            node.unwrap()
        else:
            node.decompose(recursive=False)


def _adjacent_nodes(first_node: LexborNode, markup: str) -> list[LexborNode]:
    """Return the node and its following siblings that are in `markup`. Adjacent nodes share one difference."""
    nodes, node, rest = [], first_node, markup
    while _contains_node(rest, node):
        nodes.append(node)
        rest = rest.partition(_markup(node))[2] if _markup(node) else rest
        if node.next is None:
            break
        node = node.next
    return [node for node in nodes if _markup(node)]


def _contains_node(markup: str, node: LexborNode) -> bool:
    html = _markup(node)
    is_truncated = markup.endswith(ELLIPSIS)
    return html in markup or (is_truncated and html.startswith(markup.lstrip().removesuffix(ELLIPSIS)))


def _markup(node: LexborNode) -> str:
    return (node.html or "").strip()


def _copy_attributes(node: LexborNode, source: LexborNode, names: tuple[str, ...]) -> None:
    for name in names:
        if name in source.attributes:
            node.attrs[name] = source.attributes[name] or ""
        elif name in node.attributes:
            del node.attrs[name]


def _copy_content(node: LexborNode, source: LexborNode, *, whole: bool) -> None:
    texts, others = (
        [child for child in each.iter(include_text=True) if child.is_text_node and _markup(child)]
        for each in (node, source)
    )
    if not whole and len(texts) == len(others):
        for text, other in zip(texts, others, strict=True):
            text.replace_with(other.text_content or "")
    elif node.tag not in ("html", "head", "body"):
        node.replace_with(source)


def _select(tree: LexborHTMLParser, selector: str) -> list[LexborNode]:
    try:
        return tree.css(selector) if selector else []
    except SelectolaxError:
        return []
