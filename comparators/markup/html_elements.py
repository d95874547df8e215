"""Parses HTML as a browser does, and normalises attributes that can be written in several ways."""

import re
from collections.abc import Hashable, Mapping
from itertools import islice

from propcache.api import cached_property
from selectolax.lexbor import LexborHTMLParser, LexborNode

from neo.comparators.core.limits import CannotCompare
from neo.comparators.markup.element import Element, Node
from neo.comparators.markup.html_size import check_size
from neo.comparators.markup.labels import find_label
from neo.comparators.markup.next_scripts import join_next_scripts
from neo.comparators.markup.selectors import css_selector
from neo.place import Step

CODE_TAGS = frozenset({"script", "style"})
_KEEP_WHITESPACE = CODE_TAGS | {"pre", "textarea", "listing", "plaintext", "xmp"}
_BOOLEAN = frozenset(
    """allowfullscreen async autofocus autoplay checked controls default defer disabled formnovalidate hidden inert
    ismap itemscope loop multiple muted nomodule novalidate open playsinline readonly required reversed
    selected""".split()  # noqa: SIM905
)
_TOKEN_SETS = frozenset({"class", "rel", "sandbox"})
_CASE_INSENSITIVE = frozenset({"charset", "method", "http-equiv", "enctype", "lang", "dir"})
_IDENTIFYING = ("id", "data-id", "data-key", "data-sku")
_TOKEN = re.compile(r"[^ \t\n\r\f]+")
_STYLE_SPACING = re.compile(r" ?([:;,]) ?")
_DOCTYPE = re.compile(r"<!doctype([^>]{0,300})", re.IGNORECASE)


class HtmlElement(Element):
    def __init__(self, node: LexborNode, parent: "HtmlElement | None") -> None:
        tag = node.tag or ""
        super().__init__(tag, parent, tag in _KEEP_WHITESPACE)
        self._node = node

    @cached_property
    def markup(self) -> str:
        return self._node.html or ""

    @cached_property
    def attributes(self) -> dict[str, str]:
        return normalise_attributes(self.tag, self._node.attributes)

    @cached_property
    def parts(self) -> list[Node]:
        container = self._node
        if self.tag == "template" and container.first_child is None:
            container = next(iter(container.template_fragments()), container)
        parts: list[Node] = []
        node = container.first_child
        while node is not None:
            if node.is_text_node:
                parts.append(node.text_content or "")
            elif node.is_element_node:
                parts.append(HtmlElement(node, self))
            node = node.next
        return parts

    @cached_property
    def text(self) -> str:
        return self._node.text()

    def is_shorter_than(self, chars: int) -> bool:
        """Counting a few tags is much faster than writing an element that holds most of the page."""
        has_many_tags = next(islice(self._node.traverse(), chars // len("<a>"), None), None) is not None
        return not has_many_tags and super().is_shorter_than(chars)

    def identity(self) -> Hashable | None:
        attributes = self.attributes
        for name in _IDENTIFYING:
            if name in attributes:
                return f"{name}={attributes[name]}"
        if self.tag in ("script", "link"):
            source = attributes.get("src") or attributes.get("href")
            return (self.tag, source.partition("?")[0]) if source else None
        field = attributes.get("name") or attributes.get("property")
        if self.tag == "option" or attributes.get("type") in ("radio", "checkbox"):
            return self.tag, field, attributes.get("value")
        return (self.tag, field) if field else None

    def selector(self, other: Element | None = None) -> tuple[Step, ...]:
        return css_selector(self, self.parent, other)

    def selector_below(self, child: Element) -> tuple[Step, ...]:
        return css_selector(child, self, None)

    def label(self) -> str:
        return find_label(self, self._label_for)

    def _label_for(self, field_id: str) -> Element | None:
        root = self
        while isinstance(parent := root.parent, HtmlElement):
            root = parent
        return root._labels_by_field_id.get(field_id)

    @cached_property
    def _labels_by_field_id(self) -> dict[str, Element]:
        labels = reversed(self._node.css("label[for]"))
        return {label.attributes["for"] or "": HtmlElement(label, None) for label in labels}


class HtmlDocument(HtmlElement):
    def __init__(self, text: str) -> None:
        check_size(text)
        parser = LexborHTMLParser(text.encode(errors="backslashreplace"))
        if parser.root is None or parser.root.parent is None:
            raise CannotCompare("not valid HTML")
        if "self.__next_f" in text:
            join_next_scripts(parser)
        super().__init__(parser.root, None)
        # The parser keeps only the doctype's name, but the rest decides on quirks mode.
        first = parser.root.parent.first_child
        while first is not None and first.is_comment_node:
            first = first.next
        written = _DOCTYPE.search(text) if first is not None and first.tag == "-doctype" else None
        self.doctype = " ".join(written[1].lower().replace("'", '"').split()) if written else None


def normalise_attributes(tag: str, given: Mapping[str, str | None]) -> dict[str, str]:
    attributes = {}
    for name, written in given.items():
        value = written or ""
        if name in _TOKEN_SETS:
            value = " ".join(sorted(set(_TOKEN.findall(value))))
        elif name in _BOOLEAN and value != "until-found":
            value = ""
        elif name in _CASE_INSENSITIVE:
            value = value.lower()
        elif name == "style":
            value = _STYLE_SPACING.sub(r"\1", " ".join(value.split())).strip(";")
        if value or name not in ("class", "style"):
            attributes[name] = value
    if tag == "meta":
        _drop_charset(attributes)
    return attributes


def _drop_charset(attributes: dict[str, str]) -> None:
    """The page is already decoded, and the same text in another charset means the same."""
    if "charset" in attributes or attributes.get("http-equiv") == "content-type":
        attributes.pop("http-equiv", None)
        attributes.pop("content", None)
        attributes["charset"] = ""
