"""An element of HTML or XML, as the tree walk sees it. Its parts are read only when the walk gets there."""

import re
import weakref
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from functools import cached_property
from itertools import pairwise
from typing import TypeAlias

Node: TypeAlias = "Element | str"

TEXT = "#text"
_WHITESPACE = re.compile(r"[ \t\n\r\f]{2,}|[\t\n\r\f]")
_MAX_LABEL_CHARS = 120
_BLANKS = " \t\n\r\f"


class Element(ABC):
    def __init__(self, tag: str, parent: "Element | None", keeps_whitespace: bool = False) -> None:
        self.tag = tag
        self.keeps_whitespace: bool = keeps_whitespace or (parent is not None and parent.keeps_whitespace)
        # Weak, so that a large page is freed with its pair and not at some later collection.
        self._parent = None if parent is None else weakref.ref(parent)

    @property
    def parent(self) -> "Element | None":
        return self._parent() if self._parent else None

    @property
    @abstractmethod
    def markup(self) -> str:
        """Equal markup means equal elements, but not the reverse."""

    @property
    @abstractmethod
    def attributes(self) -> dict[str, str]:
        """Each in its one spelling."""

    @property
    @abstractmethod
    def parts(self) -> list[Node]:
        """The children, with text as it was written."""

    @property
    @abstractmethod
    def text(self) -> str:
        """All the text within."""

    @abstractmethod
    def identity(self) -> Hashable | None:
        """What tells it from its siblings and outlasts a change of its content."""

    @abstractmethod
    def selector(self, other: "Element | None" = None) -> str:
        """A short CSS selector, free of values and of what differs from its counterpart."""

    @abstractmethod
    def selector_below(self, child: "Element") -> str:
        """The selector that an element of the other side would have here."""

    @cached_property
    def children(self) -> list[Node]:
        return self.tidied(self.parts)

    @cached_property
    def signature(self) -> Hashable:
        return self.tag, self.attributes.get("class"), self.identity()

    def tidied(self, parts: Iterable[Node]) -> list[Node]:
        """With neighbouring texts joined, and without the whitespace that is only formatting."""
        nodes: list[Node] = []
        texts: list[str] = []
        for part in (*parts, None):
            if isinstance(part, str):
                texts.append(part)
                continue
            if texts:
                text = "".join(texts)
                texts.clear()
                if text := text if self.keeps_whitespace else text.strip(_BLANKS):
                    nodes.append(text if self.keeps_whitespace else _WHITESPACE.sub(" ", text))
            if part is not None:
                nodes.append(part)
        return nodes

    def location(self) -> str:
        """The last steps from the root, with positions."""
        steps: list[str] = []
        element = self
        while element.parent is not None and len(steps) < 4:
            if own_id := element.attributes.get("id"):
                steps.append(f"{element.tag}#{own_id}")
                break
            steps.append(element.tag + element.parent._positions.get(id(element), ""))
            element = element.parent
        return " > ".join(reversed(steps))

    def label(self) -> str:
        """The words just before it, as in `Took: <b>3 ms</b>` or in the cell beside it."""
        before = self.parent._predecessors.get(id(self), "") if self.parent else ""
        if not isinstance(before, str):
            before = before.text if len(before.markup) < _MAX_LABEL_CHARS else ""
        return before[-_MAX_LABEL_CHARS:].strip()

    @cached_property
    def _predecessors(self) -> dict[int, Node]:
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


def markup_of(node: Node) -> str:
    return node if isinstance(node, str) else node.markup


def key_of(node: Node) -> Hashable:
    return (node,) if isinstance(node, str) else node.markup


def meaning_of(node: Node) -> list[object]:
    """Equal for every spelling of a node."""
    nodes = [node]
    for node in nodes:
        if not isinstance(node, str):
            nodes += node.children
    return [
        node if isinstance(node, str) else (node.tag, sorted(node.attributes.items()), len(node.children))
        for node in nodes
    ]


def signature_of(node: Node) -> Hashable:
    return TEXT if isinstance(node, str) else node.signature
