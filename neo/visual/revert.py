"""One finding apart from all else that differs between two pages.

A page that shows a new price also has a new time in its footer, and perhaps a new attribute that nobody sees. To tell
what each does, one real page is set beside a copy in which that finding alone is taken from the other side. The edit
is a guess from the finding's path; the comparators then check it, and a wrong guess is thrown away.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from neo.comparators.core.truncate import MORE
from neo.difference import Difference
from neo.record import Side
from neo.visual.pages import Pages, parse, serialized


@dataclass(frozen=True)
class Isolated:
    side: Side
    edited: str
    """That side's page, but for the finding."""
    is_complete: bool
    """Whether the edit took in every place where the finding shows on the page."""


def isolate(pages: Pages, pool: str, fingerprint: str) -> Isolated | None:
    def fingerprints(base: str, new: str) -> set[str]:
        return {difference.fingerprint(pool) for difference in pages.differences(base, new)}

    found = pages.differences(pages.base, pages.new)
    own = [difference for difference in found if difference.fingerprint(pool) == fingerprint]
    if not own:
        return None
    # What was taken away can be pointed at only on N's page.
    side: Side = "BASE" if own[0].kind in ("removed", "unwrapped") else "NEW"
    page, other = (pages.base, pages.new) if side == "BASE" else (pages.new, pages.base)
    if len(own) == len(found):
        return Isolated(side, other, is_complete=True)
    for edited in _guesses(own, page, other):
        with_it, without_it = (
            (fingerprints(page, edited), fingerprints(edited, other))
            if side == "BASE"
            else (fingerprints(edited, page), fingerprints(other, edited))
        )
        if with_it == {fingerprint}:
            return Isolated(side, edited, is_complete=fingerprint not in without_it)
    return None


def _guesses(own: list[Difference], page: str, other: str) -> Iterator[str]:
    first = own[0]
    selector, _, attributes = first.path.partition(" $")[0].partition("@")
    other_tree = parse(other)
    if "element" in (first.base_type, first.new_type) and first.kind not in ("changed", "reordered"):
        tree = parse(page)
        _take_out(tree, own)
        yield serialized(tree, page)
        return
    # The path finds every place, but pairs them rightly only if both pages have as many. A location finds one.
    for selectors in ([selector], dict.fromkeys(each.location.partition("@")[0] for each in own)):
        tree = parse(page)
        for each in selectors:
            nodes, others = _select(tree, each), _select(other_tree, each)
            # From the inside out, so that no node is touched after its parent's content has been replaced.
            for node, counterpart in reversed(list(zip(nodes, others, strict=False))):
                if attributes:
                    _copy_attributes(node, counterpart, attributes.split(","))
                elif node.html != counterpart.html:
                    _copy_content(node, counterpart, whole=first.base_type == "element")
        yield serialized(tree, page)


def _take_out(tree: LexborHTMLParser, own: list[Difference]) -> None:
    """All are found before any is taken out, as their locations count siblings."""
    doomed: dict[int, LexborNode] = {}
    for difference in own:
        markup = str(difference.base if difference.kind in ("removed", "unwrapped") else difference.new)
        for lead in _select(tree, difference.location or difference.path):
            if _is_part_of(markup, lead):
                run = [lead] if "wrapped" in difference.kind else _run_from(lead, markup)
                doomed |= {node.mem_id: node for node in run}
    for node in doomed.values():
        if "wrapped" in own[0].kind:
            node.unwrap()
        else:
            node.decompose(recursive=False)


def _run_from(lead: LexborNode, markup: str) -> list[LexborNode]:
    """Neighbours that came or went together are one difference."""
    run, node, rest = [], lead, markup
    while _is_part_of(rest, node):
        run.append(node)
        rest = rest.partition(_markup(node))[2] if _markup(node) else rest
        if node.next is None:
            break
        node = node.next
    return [node for node in run if _markup(node)]


def _is_part_of(markup: str, node: LexborNode) -> bool:
    own = _markup(node)
    return own in markup or (markup.endswith(MORE) and own.startswith(markup.lstrip().removesuffix(MORE)))


def _markup(node: LexborNode) -> str:
    return (node.html or "").strip()


def _copy_attributes(node: LexborNode, counterpart: LexborNode, names: list[str]) -> None:
    for name in names:
        if name in counterpart.attributes:
            node.attrs[name] = counterpart.attributes[name] or ""
        elif name in node.attributes:
            del node.attrs[name]


def _copy_content(node: LexborNode, counterpart: LexborNode, *, whole: bool) -> None:
    texts, others = (
        [child for child in each.iter(include_text=True) if child.is_text_node and _markup(child)]
        for each in (node, counterpart)
    )
    if not whole and len(texts) == len(others):
        for text, other in zip(texts, others, strict=True):
            text.replace_with(other.text_content or "")
    elif node.tag not in ("html", "head", "body"):
        node.replace_with(counterpart)


def _select(tree: LexborHTMLParser, selector: str) -> list[LexborNode]:
    try:
        return tree.css(selector) if selector else []
    except SelectolaxError:
        return []
