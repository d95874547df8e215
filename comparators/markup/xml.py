"""Compares XML with the tree walk. Prefixes, attribute order, CDATA, comments and indentation do not matter."""

from collections.abc import Hashable
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING
from xml.parsers import expat

from neo.comparators.core.collector import DifferenceCollector
from neo.comparators.core.limits import MAX_DEPTH, CannotCompare, check_tag_count, too_deep_error
from neo.comparators.markup.element import Element, Node, markup_of
from neo.comparators.markup.tree import TreeWalk
from neo.place import Step

if TYPE_CHECKING:
    from bs4 import Tag

_IDENTIFYING = ("id", "key", "sku", "name")
_MAX_MARKUP_CHARS = 100_000_000


class XmlElement(Element):
    def __init__(self, tag: str, attributes: dict[str, str], parent: "XmlElement | None") -> None:
        super().__init__(tag, parent, attributes.get("space") == "preserve")
        self._attributes = attributes
        self._parts: list[Node] = []
        self._markup = ""

    @property
    def markup(self) -> str:
        return self._markup

    @property
    def attributes(self) -> dict[str, str]:
        return self._attributes

    @property
    def parts(self) -> list[Node]:
        return self._parts

    @cached_property
    def text(self) -> str:
        texts, pending = [], self.parts[::-1]
        while pending:
            if isinstance(part := pending.pop(), str):
                texts.append(part)
            else:
                pending += part.parts[::-1]
        return "".join(texts)

    def identity(self) -> Hashable | None:
        return next((f"{self.tag} {self.attributes[name]}" for name in _IDENTIFYING if name in self.attributes), None)

    def selector(self, other: Element | None = None) -> tuple[Step, ...]:
        return self.parent.selector_below(self) if self.parent else (Step("element", ":root"),)

    def selector_below(self, child: Element) -> tuple[Step, ...]:
        if self.parent is None:
            return (Step("element", child.tag, child.tag),)
        return Step("element", self.tag, self.tag), Step("child_element", child.tag, child.tag)

    def label(self) -> str:
        return self.tag

    def build_markup(self) -> None:
        """Call this after the markup of the children has been built."""
        attributes = "".join(f' {name}="{escape(value)}"' for name, value in sorted(self.attributes.items()))
        inside = "".join(
            escape(node, quote=False) if isinstance(node, str) else markup_of(node) for node in self.children
        )
        self._markup = f"<{self.tag}{attributes}>{inside}</{self.tag}>"


def read_xml(text: str) -> XmlElement:
    from bs4 import BeautifulSoup
    from bs4.element import CData, NavigableString, Tag

    text = text.lstrip()
    _check_well_formed(text)
    document = XmlElement("", {}, None)
    # The text is already decoded, so the encoding in its declaration no longer applies.
    body = text.partition("?>")[2] if text.startswith("<?xml") else text
    pending: list[tuple[Tag, XmlElement]] = [(BeautifulSoup(body, "xml", huge_tree=True), document)]
    for tag, element in pending:
        for child in tag.children:
            if isinstance(child, Tag):
                child_element = XmlElement(child.name.rpartition(":")[2], _attributes(child, tag), element)
                element.parts.append(child_element)
                pending.append((child, child_element))
            elif type(child) in (NavigableString, CData):
                element.parts.append(str(child))
    written = 0
    for _, element in reversed(pending):
        element.build_markup()
        if (written := written + len(element.markup)) > _MAX_MARKUP_CHARS:
            raise CannotCompare("XML that is both large and deeply nested")
    return document


def compare_xml(base: XmlElement, new: XmlElement, collector: DifferenceCollector) -> None:
    TreeWalk(collector).run(base, new)


def _attributes(tag: "Tag", parent: "Tag") -> dict[str, str]:
    attributes = {}
    for name, value in tag.attrs.items():
        if name.partition(":")[0] != "xmlns":
            local = name.rpartition(":")[2]
            attributes[name if local in tag.attrs or local in attributes else local] = str(value)
    if (tag.namespace or "") != (parent.namespace or ""):
        attributes["xmlns"] = tag.namespace or ""
    return attributes


def _check_well_formed(text: str) -> None:
    """Beautiful Soup silently repairs broken XML, and would expand the entities that a document declares."""
    check_tag_count(text)
    depth = 0

    def enter(*_: object) -> None:
        nonlocal depth
        if (depth := depth + 1) > MAX_DEPTH:
            raise too_deep_error()

    def leave(*_: object) -> None:
        nonlocal depth
        depth -= 1

    def refuse_entities(*_: object) -> None:
        raise CannotCompare("XML with entities of its own")

    parser = expat.ParserCreate(namespace_separator=" ")
    parser.StartElementHandler, parser.EndElementHandler = enter, leave
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entities
    try:
        parser.Parse(text, True)
    except (expat.ExpatError, ValueError):
        raise CannotCompare("not well-formed XML") from None
