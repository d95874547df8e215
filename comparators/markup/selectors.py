"""Builds an HTML element's selector. Fingerprints use it, so it holds no position, value, state or generated name."""

import re

from neo.comparators.markup.element import Element
from neo.place import Step

_STABLE = re.compile(r"[A-Za-z_][A-Za-z_-]{0,39}")
_GENERATED = re.compile(r"^(?:css|sc|jsx|svelte|emotion)-|neo_|[a-z][A-Z]{2}|[A-Z][a-z][A-Z]")
_STATE = re.compile(
    r"(?:^|[-_])(?:odd|even|first|last|active|selected|current|open|closed|hidden|disabled|checked|new)$|^(?:is|has|js)-"
)
_FIELD_NAME = re.compile(r"[A-Za-z_][\w:.\[\]-]{0,39}")
_DIGITS = re.compile(r"\d+")
_NAMING_ATTRIBUTES = {
    "meta": ("name", "property", "http-equiv"),
    "link": ("rel",),
    "script": ("type",),
} | dict.fromkeys(("input", "select", "textarea", "button"), ("name", "type"))
_UNIQUE_TAGS = frozenset({"html", "head", "body", "title"})
_LANDMARKS = _UNIQUE_TAGS | {
    "header",
    "footer",
    "nav",
    "main",
    "aside",
    "article",
    "form",
    "table",
    "dialog",
    "template",
}
# The ids of these elements are usually made from their content.
_ITEM_TAGS = frozenset({"tr", "td", "li", "option", "dt", "dd", "article", "h1", "h2", "h3", "h4", "h5", "h6"})
_MAX_SIBLINGS_CHECKED = 12


def css_selector(element: Element, parent: Element | None, other: Element | None) -> tuple[Step, ...]:
    """Select the element by its id, name or class. If it has none, start at the nearest ancestor that has one."""
    own = Step("element", _simple_selector(element, other), element.tag)
    if own.name != element.tag or element.tag in _UNIQUE_TAGS:
        return (own,)
    while parent is not None:
        ancestor = _simple_selector(parent, None)
        if ancestor != parent.tag or ancestor in _LANDMARKS:
            return Step("element", ancestor, parent.tag), own
        parent = parent.parent
    return (own,)


def _simple_selector(element: Element, other: Element | None) -> str:
    tag, attributes = element.tag, element.attributes
    others = attributes if other is None else other.attributes
    if tag in _UNIQUE_TAGS:
        return tag
    own_id = attributes.get("id", "")
    if own_id == others.get("id") and _is_stable(own_id) and not _is_list_item(element):
        return f"{tag}#{own_id}"
    for name in _NAMING_ATTRIBUTES.get(tag, ()):
        value = attributes.get(name, "")
        if value == others.get(name) and (_FIELD_NAME.fullmatch(value) or name in ("rel", "type")) and value:
            return f'{tag}[{name}="{_DIGITS.sub("*", value[:40])}"]'
    if tag == "script" and "src" in attributes:
        return "script[src]"
    classes = set(attributes.get("class", "").split()) & set(others.get("class", "").split())
    usable = [name for name in classes if _is_stable(name) and not _STATE.search(name)]
    return f"{tag}.{min(usable, key=lambda name: (len(name), name))}" if usable else tag


def _is_stable(name: str) -> bool:
    return _STABLE.fullmatch(name) is not None and not _GENERATED.search(name)


def _is_list_item(element: Element) -> bool:
    """Return whether the element is one of several alike, so that its id names the item and not the place."""
    if element.tag in _ITEM_TAGS:
        return True
    classes = element.attributes.get("class")
    if element.parent is None or element.tag in _NAMING_ATTRIBUTES or (not classes and element.tag != "section"):
        return False
    return any(
        not isinstance(sibling, str)
        and sibling is not element
        and (sibling.tag, sibling.attributes.get("class")) == (element.tag, classes)
        and "id" in sibling.attributes
        for sibling in element.parent.children[:_MAX_SIBLINGS_CHECKED]
    )
