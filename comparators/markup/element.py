"""The base class of HTML and XML elements. An element's content is read only when the tree walk reaches it."""

import re
import weakref
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from itertools import pairwise
from typing import TypeAlias

from propcache.api import cached_property

from neo.place import Step

Node: TypeAlias = "Element | str"

TEXT = "#text"
_WHITESPACE = re.compile(r"[ \t\n\r\f]{2,}|[\t\n\r\f]")
_MAX_PRECEDING_CHARS = 120
_MAX_LOCATION_STEPS = 4
_BLANKS = " \t\n\r\f"


class Element(ABC):
    def __init__(self, tag: str, parent: "Element | None", keeps_whitespace: bool = False) -> None:
        self.tag = tag
        self.keeps_whitespace: bool = keeps_whitespace or (parent is not None and parent.keeps_whitespace)
        # The reference is weak, so that a large page is freed with its pair and does not wait for the cycle collector.
        self._parent = None if parent is None else weakref.ref(parent)

    @property
    def parent(self) -> "Element | None":
        return self._parent() if self._parent else None

    @property
    @abstractmethod
    def markup(self) -> str:
        """The element as text. Equal markup means equal elements, but equal elements may differ in markup."""

    @property
    @abstractmethod
    def attributes(self) -> dict[str, str]:
        """The attributes, with normalised values."""

    @property
    @abstractmethod
    def parts(self) -> list[Node]:
        """The children, with text as it was written."""

    @property
    @abstractmethod
    def text(self) -> str:
        """The text of the element and of all its descendants."""

    @abstractmethod
    def identity(self) -> Hashable | None:
        """Return what tells the element from its siblings even if its content changes, such as its id."""

    @abstractmethod
    def selector(self, other: "Element | None" = None) -> tuple[Step, ...]:
        """Return a short CSS selector. It holds no values, and nothing in which `other` differs."""

    @abstractmethod
    def selector_below(self, child: "Element") -> tuple[Step, ...]:
        """Return the selector that `child`, which may be from the other side, would have in this element."""

    @abstractmethod
    def label(self) -> str:
        """Return what a person would call the element's value, or an empty text."""

    @cached_property
    def children(self) -> list[Node]:
        return self.normalise_children(self.parts)

    @cached_property
    def signature(self) -> Hashable:
        return self.tag, self.attributes.get("class"), self.identity()

    def normalise_children(self, parts: Iterable[Node]) -> list[Node]:
        """Join adjacent texts, and drop the whitespace that is only formatting."""
        nodes: list[Node] = []
        texts: list[str] = []
        for part in (*parts, None):
            if isinstance(part, str):
                texts.append(part)
                continue
            if texts:
                text = "".join(texts)
                texts.clear()
                if text := text if self.keeps_whitespace else collapse_whitespace(text):
                    nodes.append(text)
            if part is not None:
                nodes.append(part)
        return nodes

    def location(self) -> tuple[Step, ...]:
        """Return the last steps from the root to this element, with positions. The root's step has no name."""
        steps: list[Step] = []
        element = self
        while (parent := element.parent) is not None and len(steps) < _MAX_LOCATION_STEPS:
            own_id = element.attributes.get("id")
            suffix = f"#{own_id}" if own_id else parent._positions.get(id(element), "")
            steps.append(Step("child_element", element.tag + suffix, element.tag))
            if own_id:
                break
            element = parent
        return tuple(reversed(steps)) or (Step("element"),)

    def is_shorter_than(self, chars: int) -> bool:
        return len(self.markup) < chars

    def previous_sibling(self) -> "Node | None":
        return self.parent._previous_siblings.get(id(self)) if self.parent else None

    def preceding_text(self) -> str:
        """Return the text just before the element, as in `Took: <b>3 ms</b>` or in the previous cell."""
        before = self.previous_sibling() or ""
        if not isinstance(before, str):
            before = before.text if before.is_shorter_than(_MAX_PRECEDING_CHARS) else ""
        return before[-_MAX_PRECEDING_CHARS:].strip()

    @cached_property
    def _previous_siblings(self) -> dict[int, Node]:
        return {id(node): before for before, node in pairwise(self.children)}

    @cached_property
    def _positions(self) -> dict[int, str]:
        by_tag: dict[str, list[Element]] = {}
        for part in self.parts:
            if not isinstance(part, str):
                by_tag.setdefault(part.tag, []).append(part)
        return {
            id(element): f":nth-of-type({position})"
            for elements in by_tag.values()
            if len(elements) > 1
            for position, element in enumerate(elements, 1)
        }


def collapse_whitespace(text: str) -> str:
    return _WHITESPACE.sub(" ", stripped) if (stripped := text.strip(_BLANKS)) else ""


def markup_of(node: Node) -> str:
    return node if isinstance(node, str) else node.markup


def markup_key(node: Node) -> Hashable:
    return (node,) if isinstance(node, str) else node.markup


def canonical_form(node: Node) -> list[object]:
    """Return a value that is equal for all ways of writing the same node."""
    nodes = [node]
    for node in nodes:
        if not isinstance(node, str):
            nodes += node.children
    return [
        node if isinstance(node, str) else (node.tag, sorted(node.attributes.items()), len(node.children))
        for node in nodes
    ]


def tag_class_id_key(node: Node) -> Hashable:
    return TEXT if isinstance(node, str) else node.signature
