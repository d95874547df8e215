"""XML: the tree walk, blind to prefixes, attribute order, CDATA, comments and indentation."""

from collections.abc import Hashable
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING
from xml.parsers import expat

from neo.comparators.core.collector import Notes
from neo.comparators.core.limits import MAX_DEPTH, Unfit, check_tags, too_deep
from neo.comparators.markup.element import Element, Node, markup_of
from neo.comparators.markup.tree import TreeWalk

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

    def selector(self, other: Element | None = None) -> str:
        return self.parent.selector_below(self) if self.parent else ":root"

    def selector_below(self, child: Element) -> str:
        return f"{self.tag} > {child.tag}" if self.parent else child.tag

    def write_markup(self) -> None:
        """Once the children have theirs."""
        attributes = "".join(f' {name}="{escape(value)}"' for name, value in sorted(self.attributes.items()))
        inside = "".join(
            escape(node, quote=False) if isinstance(node, str) else markup_of(node) for node in self.children
        )
        self._markup = f"<{self.tag}{attributes}>{inside}</{self.tag}>"


def read_xml(text: str) -> XmlElement:
    from bs4 import BeautifulSoup
    from bs4.element import CData, NavigableString, Tag

    text = text.lstrip()
    _check(text)
    document = XmlElement("", {}, None)
    # The text is decoded by now, so its declaration no longer holds.
    body = text.partition("?>")[2] if text.startswith("<?xml") else text
    made: list[tuple[Tag, XmlElement]] = [(BeautifulSoup(body, "xml", huge_tree=True), document)]
    for tag, element in made:
        for child in tag.children:
            if isinstance(child, Tag):
                below = XmlElement(child.name.rpartition(":")[2], _attributes(child, tag), element)
                element.parts.append(below)
                made.append((child, below))
            elif type(child) in (NavigableString, CData):
                element.parts.append(str(child))
    written = 0
    for _, element in reversed(made):
        element.write_markup()
        if (written := written + len(element.markup)) > _MAX_MARKUP_CHARS:
            raise Unfit("too large for its depth")
    return document


def compare_xml(base: XmlElement, new: XmlElement, notes: Notes) -> None:
    TreeWalk(notes).run(base, new)


def _attributes(tag: "Tag", parent: "Tag") -> dict[str, str]:
    attributes = {}
    for name, value in tag.attrs.items():
        if name.partition(":")[0] != "xmlns":
            local = name.rpartition(":")[2]
            attributes[name if local in tag.attrs or local in attributes else local] = str(value)
    if (tag.namespace or "") != (parent.namespace or ""):
        attributes["xmlns"] = tag.namespace or ""
    return attributes


def _check(text: str) -> None:
    """Beautiful Soup mends broken XML in silence, and would expand whatever entities a document declares."""
    check_tags(text)
    depth = 0

    def enter(*_: object) -> None:
        nonlocal depth
        if (depth := depth + 1) > MAX_DEPTH:
            raise too_deep()

    def leave(*_: object) -> None:
        nonlocal depth
        depth -= 1

    def refuse_entities(*_: object) -> None:
        raise Unfit("XML with entities of its own")

    parser = expat.ParserCreate(namespace_separator=" ")
    parser.StartElementHandler, parser.EndElementHandler = enter, leave
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entities
    try:
        parser.Parse(text, True)
    except (expat.ExpatError, ValueError):
        raise Unfit("not well-formed XML") from None
