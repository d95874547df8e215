"""The path of an HTML element. It feeds fingerprints, so it holds no position, value, state or generated name."""

import re

from neo.comparators.markup.element import Element

_STABLE = re.compile(r"[A-Za-z_][A-Za-z_-]{0,39}")
_GENERATED = re.compile(r"^(?:css|sc|jsx|svelte|emotion)-|neo_|[a-z][A-Z]{2}|[A-Z][a-z][A-Z]")
_STATE = re.compile(
    r"(?:^|[-_])(?:odd|even|first|last|active|selected|current|open|closed|hidden|disabled|checked|new)$|^(?:is|has|js)-"
)
_FIELD_NAME = re.compile(r"[A-Za-z_][\w:.\[\]-]{0,39}")
_DIGITS = re.compile(r"\d+")
_NAMED_BY = {"meta": ("name", "property", "http-equiv"), "link": ("rel",), "script": ("type",)} | dict.fromkeys(
    ("input", "select", "textarea", "button"), ("name", "type")
)
_ALONE = frozenset({"html", "head", "body", "title"})
_LANDMARKS = _ALONE | {"header", "footer", "nav", "main", "aside", "article", "form", "table", "dialog", "template"}
# Their ids are made from their content.
_REPEATED = frozenset({"tr", "td", "li", "option", "dt", "dd", "article", "h1", "h2", "h3", "h4", "h5", "h6"})
_SIBLINGS_READ = 12


def css_selector(element: Element, parent: Element | None, other: Element | None) -> str:
    """The element's own name where it has one, else its tag after the nearest ancestor that has one."""
    own = _named(element, other)
    if own != element.tag or element.tag in _ALONE:
        return own
    while parent is not None:
        above = _named(parent, None)
        if above != parent.tag or above in _LANDMARKS:
            return f"{above} {own}"
        parent = parent.parent
    return own


def _named(element: Element, other: Element | None) -> str:
    tag, attributes = element.tag, element.attributes
    others = attributes if other is None else other.attributes
    if tag in _ALONE:
        return tag
    own_id = attributes.get("id", "")
    if own_id == others.get("id") and _is_stable(own_id) and not _is_one_of_many(element):
        return f"{tag}#{own_id}"
    for name in _NAMED_BY.get(tag, ()):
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


def _is_one_of_many(element: Element) -> bool:
    """Whether it is an item of a list, whose id names the item rather than the place."""
    if element.tag in _REPEATED:
        return True
    classes = element.attributes.get("class")
    if element.parent is None or element.tag in _NAMED_BY or (not classes and element.tag != "section"):
        return False
    return any(
        not isinstance(sibling, str)
        and sibling is not element
        and (sibling.tag, sibling.attributes.get("class")) == (element.tag, classes)
        and "id" in sibling.attributes
        for sibling in element.parent.children[:_SIBLINGS_READ]
    )
