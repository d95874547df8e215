"""Compares XML with the tree walk. Prefixes, attribute order, CDATA, comments and indentation do not matter."""

from collections.abc import Hashable, Iterator
from html import escape
from typing import TYPE_CHECKING
from xml.parsers import expat

from propcache.api import cached_property

from neo.comparators.core.collector import DifferenceCollector
from neo.comparators.core.limits import MAX_DEPTH, CannotCompare, check_tag_count, too_deep_error
from neo.comparators.markup.element import Element, Node, markup_of
from neo.comparators.markup.tree import TreeWalk, place_of
from neo.place import Step

if TYPE_CHECKING:
    from bs4 import Tag

_IDENTIFYING = ("id", "key", "sku", "name")
_MAX_MARKUP_CHARS = 100_000_000
_XSI = "http://www.w3.org/2001/XMLSchema-instance"
_MALFORMED = "not well-formed XML"


class XmlElement(Element):
    def __init__(self, tag: str, parent: "XmlElement | None") -> None:
        super().__init__(tag, parent)
        self.attribute_namespaces: dict[str, str] = {}
        self._prefixes: dict[str, str] = parent._prefixes if parent else {}
        self._attributes: dict[str, str] = {}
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

    def read_attributes(self, tag: "Tag", parent: "Tag") -> None:
        """Name each attribute without its prefix, unless two would then have one name."""
        if declared := {name[6:]: str(uri) for name, uri in tag.attrs.items() if name.partition(":")[0] == "xmlns"}:
            self._prefixes = self._prefixes | declared
        for name, value in tag.attrs.items():
            if name.partition(":")[0] == "xmlns":
                continue
            prefix, _, local = name.rpartition(":")
            key = name if local in tag.attrs or local in self._attributes else local
            if prefix:
                self.attribute_namespaces[key] = self._prefixes.get(prefix, prefix)
            is_type = local == "type" and self.attribute_namespaces.get(key) == _XSI
            self._attributes[key] = self._expanded_name(str(value)) if is_type else str(value)
        if (tag.namespace or "") != (parent.namespace or ""):
            self._attributes["xmlns"] = tag.namespace or ""
        if space := tag.attrs.get("xml:space"):
            self.keeps_whitespace = space == "preserve"

    def _expanded_name(self, name: str) -> str:
        """Return `a:Book` as `{urn:shop}Book`. A name whose prefix is not declared stays as it is."""
        prefix, _, local = name.strip().rpartition(":")
        return f"{{{namespace}}}{local}" if (namespace := self._prefixes.get(prefix)) else name.strip()

    def build_markup(self) -> None:
        """Call this after the markup of the children has been built."""
        namespaces = [(f"xmlns:{name}", namespace) for name, namespace in self.attribute_namespaces.items()]
        attributes = "".join(
            f' {name}="{escape(value)}"' for name, value in sorted([*self.attributes.items(), *namespaces])
        )
        inside = "".join(
            escape(node, quote=False) if isinstance(node, str) else markup_of(node) for node in self.children
        )
        self._markup = f"<{self.tag}{attributes}>{inside}</{self.tag}>"


def read_xml(text: str) -> XmlElement:
    from bs4 import BeautifulSoup
    from bs4.element import CData, NavigableString, Tag

    text = text.lstrip()
    _check_well_formed(text)
    document = XmlElement("", None)
    # The text is already decoded, so the encoding in its declaration no longer applies.
    body = text.partition("?>")[2] if text.startswith("<?xml") else text
    # Beautiful Soup would shorten text that is only whitespace, even under `xml:space="preserve"`.
    soup = BeautifulSoup(body, "xml", huge_tree=True, preserve_whitespace_tags={BeautifulSoup.ROOT_TAG_NAME})
    pending: list[tuple[Tag, XmlElement]] = [(soup, document)]
    for tag, element in pending:
        for child in tag.children:
            if isinstance(child, Tag):
                child_element = XmlElement(child.name.rpartition(":")[2], element)
                child_element.read_attributes(child, tag)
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
    _XmlWalk(collector).run(base, new)


def is_malformed(text: str) -> bool:
    try:
        _check_well_formed(text)
    except CannotCompare as error:
        return error.cause == _MALFORMED
    return False


class _XmlWalk(TreeWalk):
    def compare_children(self, base: Element, new: Element) -> Iterator[tuple[Element, Element]]:
        assert isinstance(base, XmlElement)
        assert isinstance(new, XmlElement)
        if base.attribute_namespaces != new.attribute_namespaces:
            for name in sorted(base.attributes.keys() & new.attributes.keys()):
                self._compare_namespaces(base, new, name)
        return super().compare_children(base, new)

    def _compare_namespaces(self, base: XmlElement, new: XmlElement, attribute: str) -> None:
        one, other = base.attribute_namespaces.get(attribute), new.attribute_namespaces.get(attribute)
        place = place_of(base, new).child(Step("attribute", f"xmlns:{attribute}"), name="xmlns")
        self.collector.compare_strings(place, one, other, lambda: (one or "", other or ""))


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
        raise CannotCompare(_MALFORMED) from None
