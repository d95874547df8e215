"""Compares HTML. It adds to the tree walk the doctype, scripts, styles, and spaces between inline elements."""

import re
from collections.abc import Hashable, Iterator

from neo.comparators.core.collector import DifferenceCollector
from neo.comparators.core.named_place import place_at
from neo.comparators.embedded import compare_code
from neo.comparators.markup.element import Element, Node, markup_key
from neo.comparators.markup.html_elements import CODE_TAGS, HtmlDocument
from neo.comparators.markup.redesign import alias_redesign
from neo.comparators.markup.tree import TreeWalk, place_of
from neo.place import Step

_INLINE = frozenset(
    "a abbr b bdi cite code del dfn em font i ins kbd label mark q s samp small span strong sub sup time u var".split()  # noqa: SIM905
)
_WORD = re.compile(r"\w+")
_CSS_SPACING = re.compile(r"""("[^"]{0,500}"|'[^']{0,500}')| ?([{};,>]) ?|(:) """)


def compare_html(base: HtmlDocument, new: HtmlDocument, collector: DifferenceCollector) -> None:
    doctypes = (f"<!doctype {page.doctype}>" if page.doctype is not None else None for page in (base, new))
    base_doctype, new_doctype = doctypes
    collector.compare_strings(
        place_at(Step("doctype")), base_doctype, new_doctype, lambda: (base_doctype or "", new_doctype or "")
    )
    start = len(collector)
    _HtmlWalk(collector).run(base, new)
    alias_redesign(collector.since(start), collector)


class _HtmlWalk(TreeWalk):
    def compare_children(self, base: Element, new: Element) -> Iterator[tuple[Element, Element]]:
        if base.tag == new.tag and base.tag in CODE_TAGS and not any(map(_is_element, base.parts + new.parts)):
            if base.text != new.text:
                compare_code(_normalised_code(base), _normalised_code(new), place_of(base, new), self.collector)
            return
        yield from super().compare_children(base, new)
        if base.tag not in _INLINE and not base.keeps_whitespace and _has_other_inline_text(base, new):
            self._compare_spacing(base, new)

    def _compare_spacing(self, base: Element, new: Element) -> None:
        """Report whitespace beside an inline element only if two words run together without it."""
        one, other = _inline_pieces(base), _inline_pieces(new)
        base_words, new_words = _WORD.findall("".join(one)), _WORD.findall("".join(other))
        if base_words != new_words and _WORD.findall(" ".join(one)) == _WORD.findall(" ".join(other)):
            values = " ".join("".join(one).split()), " ".join("".join(other).split())
            self.collector.changed(place_of(base, new), *values, lambda: values)


def _normalised_code(element: Element) -> str:
    if element.tag == "script":
        return element.text
    compact = _CSS_SPACING.sub(r"\1\2\3", " ".join(element.text.split()))
    return compact.replace(";}", "}").replace("}", "}\n")


def _has_other_inline_text(base: Element, new: Element) -> bool:
    """A quick test for whether N's block has inline elements, and its inline text may differ from that of N+1's."""
    if not any(map(_is_inline, base.children)):
        return False
    return list(map(_inline_key, base.parts)) != list(map(_inline_key, new.parts))


def _inline_key(part: Node) -> Hashable:
    return markup_key(part) if isinstance(part, str) or part.tag in _INLINE else None


def _inline_pieces(element: Element) -> list[str]:
    """Return the inline text of this block, with a space in place of each element that is not inline."""
    pieces: list[str] = []
    pending = element.parts[::-1]
    follows_text = False
    while pending:
        part = pending.pop()
        if isinstance(part, str):
            pieces.append(pieces.pop() + part if follows_text else part)
        elif part.tag in _INLINE:
            pending += ["", *part.parts[::-1]]
        else:
            pieces.append(" ")
        follows_text = isinstance(part, str) and part != ""
    return pieces


def _is_element(node: Node) -> bool:
    return not isinstance(node, str)


def _is_inline(node: Node) -> bool:
    return not isinstance(node, str) and node.tag in _INLINE
