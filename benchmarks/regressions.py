"""Single regressions to plant in a recorded reply. This file knows nothing of the comparators.

Each takes a reply, the replies of other processes to the same request, and a random generator. It returns the changed
reply, or raises IndexError if the reply has no place for it. A value that the processes disagree on is noise, and
another value there is no regression, so only its loss or another type is planted.
"""

import json
import re
from collections.abc import Callable, Iterator
from random import Random
from typing import Any

from msgspec.structs import replace
from selectolax.lexbor import LexborHTMLParser, LexborNode

from neo.record import Response

Regression = Callable[[Response, list[Response], Random], Response]


def _change_last_digit(text: str) -> str:
    return re.sub(r"\d(?!.*\d)", lambda digit: str((int(digit[0]) + 1) % 10), text, count=1, flags=re.DOTALL)


def _drop_one_letter(text: str) -> str:
    return re.sub(r"(?<=[A-Za-z]{2})[a-z]", "", text, count=1)


_TEXT_EDITS: dict[str, Callable[[str], str]] = {
    "one digit": _change_last_digit,
    "one letter": _drop_one_letter,
    "letter case": str.swapcase,
    "escaped twice": lambda text: re.sub(r"[&<>\"']", lambda char: f"&#{ord(char[0])};", text),
    "undefined": lambda text: "undefined",
    "emptied": lambda text: "",
}


def _descendants(value: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any, Any]]:
    """Yield the path, the parent and the key of everything in a JSON value."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield (*path, key), value, key
        yield from _descendants(value[key], (*path, key))


def _in_json(fits: Callable[[Any], Any], edit: Callable[[Any], Any], *, stable: bool = True) -> Regression:
    def plant(reply: Response, others: list[Response], rng: Random) -> Response:
        document = json.loads(reply.body or "")
        seen = [
            {path: parent[key] for path, parent, key in _descendants(json.loads(other.body or ""))} for other in others
        ]
        root = [document]
        parent, key = rng.choice(
            [
                (parent, key)
                for path, parent, key in _descendants(root)
                if fits(parent[key])
                and not (stable and any(values.get(path[1:]) != parent[key] for values in seen))
                and json.dumps(edit(parent[key])) != json.dumps(parent[key])
            ]
        )
        parent[key] = edit(parent[key])
        return replace(reply, body=json.dumps(root[0]))

    return plant


def _has_type(*types: type, min_length: int = 0) -> Callable[[Any], bool]:
    return lambda value: type(value) in types and (not min_length or len(value) >= min_length)


JSON_REGRESSIONS: dict[str, Regression] = {
    **{f"string: {name}": _in_json(_has_type(str), edit) for name, edit in _TEXT_EDITS.items()},
    "number: off by one": _in_json(_has_type(int, float), lambda number: number + 1),
    "number: rounded": _in_json(lambda value: type(value) is float and value % 1, round),
    "number: as a string": _in_json(_has_type(int, float), str, stable=False),
    "boolean: flipped": _in_json(_has_type(bool), lambda flag: not flag),
    "boolean: as a number": _in_json(_has_type(bool), int),
    "value: null": _in_json(_has_type(str, int, float), lambda _: None, stable=False),
    "null: as empty text": _in_json(_has_type(type(None)), lambda _: ""),
    "member: lost": _in_json(
        _has_type(dict, min_length=1), lambda members: dict([*members.items()][:-1]), stable=False
    ),
    "member: added": _in_json(_has_type(dict), lambda members: members | {"debug": False}, stable=False),
    "member: renamed": _in_json(
        _has_type(dict, min_length=1),
        lambda members: {key + "s" * (not at): members[key] for at, key in enumerate(members)},
    ),
    "item: lost": _in_json(_has_type(list, min_length=1), lambda items: items[1:]),
    "item: doubled": _in_json(_has_type(list, min_length=1), lambda items: items[:1] + items),
    "items: swapped": _in_json(_has_type(list, min_length=2), lambda items: [items[1], items[0], *items[2:]]),
}


def _own_text(node: LexborNode) -> str:
    return node.text(deep=False).strip()


def _in_html(selector: str, edit: Callable[[LexborNode, str], object]) -> Regression:
    """`edit` gets a node and the names of its parts that all processes agree on. It returns whether it applied."""

    def plant(reply: Response, others: list[Response], rng: Random) -> Response:
        page = LexborHTMLParser(reply.body or "")
        before = page.html
        nodes = page.css(selector)
        other_nodes = [LexborHTMLParser(other.body or "").css(selector) for other in others]
        for at in rng.sample(range(len(nodes)), len(nodes)):
            same = [found[at] for found in other_nodes if at < len(found)]
            stable = [
                name
                for name, value in nodes[at].attributes.items()
                if all(other_node.attributes.get(name) == value for other_node in same)
            ]
            stable += ["#text"] * all(_own_text(other_node) == _own_text(nodes[at]) for other_node in same)
            if edit(nodes[at], f" {' '.join(stable)} ") and page.html != before:
                return replace(reply, body=page.html)
        raise IndexError

    return plant


def _edit_text(edit: Callable[[str], str]) -> Callable[[LexborNode, str], object]:
    def change(node: LexborNode, stable: str) -> bool:
        texts = [child for child in node.iter(include_text=True) if child.is_text_node and child.text().strip()]
        if " #text " not in stable or not texts or edit(texts[0].text()) == texts[0].text():
            return False
        texts[0].replace_with(edit(texts[0].text()))
        return True

    return change


def _edit_attribute(name: str, edit: Callable[[str], str | None]) -> Callable[[LexborNode, str], object]:
    def change(node: LexborNode, stable: str) -> bool:
        old = node.attributes.get(name) or ""
        if (new := edit(old)) == old or (new and old and f" {name} " not in stable):
            return False
        if new is None:
            del node.attrs[name]
        else:
            node.attrs[name] = new
        return True

    return change


def _remove(node: LexborNode, _: str) -> bool:
    node.decompose()
    return True


def _duplicate(node: LexborNode, _: str) -> bool:
    node.insert_after(node.clone())
    return True


def _swap_with_next(node: LexborNode, _: str) -> bool:
    other = node.next
    while other is not None and not other.is_element_node:
        other = other.next
    if other is None or other.text().split() == node.text().split():
        return False
    other.insert_after(node.clone())
    return _remove(node, "")


def _wrap_in(tag: str, *, whole: bool) -> Callable[[LexborNode, str], object]:
    def change(node: LexborNode, _: str) -> bool:
        parent = LexborHTMLParser(f"<{tag}>{node.html if whole else node.inner_html}</{tag}>").css_first(tag)
        node.replace_with(parent)
        return True

    return change


_WITH_TEXT = "title, h1, h2, h3, p, td, th, li, a, span, label, button, option, strong"
HTML_REGRESSIONS: dict[str, Regression] = {
    **{f"text: {name}": _in_html(_WITH_TEXT, _edit_text(edit)) for name, edit in _TEXT_EDITS.items()},
    "script: one digit": _in_html("script", _edit_text(_change_last_digit)),
    "script: one letter": _in_html("script", _edit_text(_drop_one_letter)),
    "script: lost": _in_html("script[src]", _remove),
    "stylesheet: lost": _in_html("link[rel=stylesheet]", _remove),
    "link: one digit": _in_html("a[href]", _edit_attribute("href", _change_last_digit)),
    "link: one letter": _in_html("a[href]", _edit_attribute("href", _drop_one_letter)),
    "link: no target": _in_html("a[href]", _edit_attribute("href", lambda _: None)),
    "form: other action": _in_html("form[action]", _edit_attribute("action", lambda action: f"/v2{action}")),
    "field: value emptied": _in_html("input[value]", _edit_attribute("value", lambda _: "")),
    "field: renamed": _in_html("input[name], select[name]", _edit_attribute("name", lambda name: f"{name}_x")),
    "field: disabled": _in_html(
        "input:not([disabled]), button:not([disabled])", _edit_attribute("disabled", lambda _: "disabled")
    ),
    "option: not selected": _in_html("option[selected]", _edit_attribute("selected", lambda _: None)),
    "class: lost": _in_html(
        "[class]",
        _edit_attribute("class", lambda names: " ".join(sorted(set(names.split()))[1:]) if names.strip() else names),
    ),
    "meta: one letter": _in_html("meta[content]", _edit_attribute("content", _drop_one_letter)),
    "row: lost": _in_html("tr, li", _remove),
    "row: doubled": _in_html("tr, li", _duplicate),
    "rows: swapped": _in_html("tr, li, option", _swap_with_next),
    "block: lost": _in_html("p, form, nav, footer, table, div", _remove),
    "block: wrapped": _in_html("ul, table, form, h1", _wrap_in("article", whole=True)),
    "heading: other level": _in_html("h1, h2", _wrap_in("h4", whole=False)),
}


def _in_headers(names: str, edit: Callable[[str], str | None]) -> Regression:
    def plant(reply: Response, others: list[Response], rng: Random) -> Response:
        at = rng.choice(
            [
                at
                for at, (name, value) in enumerate(reply.headers)
                if re.fullmatch(names, name.lower()) and edit(value) != value
            ]
        )
        name, value = reply.headers[at]
        line = [] if (new := edit(value)) is None else [(name, new)]
        return replace(reply, headers=[*reply.headers[:at], *line, *reply.headers[at + 1 :]])

    return plant


REPLY_REGRESSIONS: dict[str, Regression] = {
    "status: 500": lambda reply, _, __: replace(reply, status=500 if reply.status != 500 else 502, body="Oops"),
    "body: empty": lambda reply, _, __: replace(reply, body=""),
    "header: lost": _in_headers("cache-control|vary|link|.*-policy|x-.*-options|set-cookie", lambda _: None),
    "header: added": lambda reply, _, __: replace(reply, headers=[*reply.headers, ("X-Debug", "1")]),
    "header: one digit": _in_headers("cache-control|link|location", _change_last_digit),
    "header: other type": _in_headers("content-type", lambda _: "application/octet-stream"),
    "cookie: attribute lost": _in_headers("set-cookie", lambda line: line.rpartition(";")[0] or line),
}
