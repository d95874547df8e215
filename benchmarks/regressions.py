"""Single regressions to plant in a recorded reply. This file knows nothing of the comparators.

Each takes a reply, the replies of other processes to the same request, and a source of chance. It returns the changed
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


def _bumped(text: str) -> str:
    return re.sub(r"\d(?!.*\d)", lambda digit: str((int(digit[0]) + 1) % 10), text, count=1, flags=re.DOTALL)


def _misspelled(text: str) -> str:
    return re.sub(r"(?<=[A-Za-z]{2})[a-z]", "", text, count=1)


_TEXT_EDITS: dict[str, Callable[[str], str]] = {
    "one digit": _bumped,
    "one letter": _misspelled,
    "letter case": str.swapcase,
    "escaped twice": lambda text: re.sub(r"[&<>\"']", lambda char: f"&#{ord(char[0])};", text),
    "undefined": lambda text: "undefined",
    "emptied": lambda text: "",
}


def _places(value: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any, Any]]:
    """The path, the holder and the key of everything in a JSON value."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield (*path, key), value, key
        yield from _places(value[key], (*path, key))


def _in_json(fits: Callable[[Any], Any], edit: Callable[[Any], Any], *, steady: bool = True) -> Regression:
    def plant(reply: Response, others: list[Response], pick: Random) -> Response:
        document = json.loads(reply.body or "")
        seen = [{path: holder[key] for path, holder, key in _places(json.loads(other.body or ""))} for other in others]
        root = [document]
        holder, key = pick.choice(
            [
                (holder, key)
                for path, holder, key in _places(root)
                if fits(holder[key])
                and not (steady and any(values.get(path[1:]) != holder[key] for values in seen))
                and json.dumps(edit(holder[key])) != json.dumps(holder[key])
            ]
        )
        holder[key] = edit(holder[key])
        return replace(reply, body=json.dumps(root[0]))

    return plant


def _is(*types: type, least: int = 0) -> Callable[[Any], bool]:
    return lambda value: type(value) in types and (not least or len(value) >= least)


JSON_REGRESSIONS: dict[str, Regression] = {
    **{f"string: {name}": _in_json(_is(str), edit) for name, edit in _TEXT_EDITS.items()},
    "number: off by one": _in_json(_is(int, float), lambda number: number + 1),
    "number: rounded": _in_json(lambda value: type(value) is float and value % 1, round),
    "number: as a string": _in_json(_is(int, float), str, steady=False),
    "boolean: flipped": _in_json(_is(bool), lambda flag: not flag),
    "boolean: as a number": _in_json(_is(bool), int),
    "value: null": _in_json(_is(str, int, float), lambda _: None, steady=False),
    "null: as empty text": _in_json(_is(type(None)), lambda _: ""),
    "member: lost": _in_json(_is(dict, least=1), lambda members: dict([*members.items()][:-1]), steady=False),
    "member: added": _in_json(_is(dict), lambda members: members | {"debug": False}, steady=False),
    "member: renamed": _in_json(
        _is(dict, least=1), lambda members: {key + "s" * (not at): members[key] for at, key in enumerate(members)}
    ),
    "item: lost": _in_json(_is(list, least=1), lambda items: items[1:]),
    "item: doubled": _in_json(_is(list, least=1), lambda items: items[:1] + items),
    "items: swapped": _in_json(_is(list, least=2), lambda items: [items[1], items[0], *items[2:]]),
}


def _own_text(node: LexborNode) -> str:
    return node.text(deep=False).strip()


def _in_html(selector: str, edit: Callable[[LexborNode, str], object]) -> Regression:
    """The edit gets a node and what the other processes agree on in it, and says whether it fits there."""

    def plant(reply: Response, others: list[Response], pick: Random) -> Response:
        page = LexborHTMLParser(reply.body or "")
        before = page.html
        nodes = page.css(selector)
        twins = [LexborHTMLParser(other.body or "").css(selector) for other in others]
        for at in pick.sample(range(len(nodes)), len(nodes)):
            same = [found[at] for found in twins if at < len(found)]
            steady = [
                name
                for name, value in nodes[at].attributes.items()
                if all(twin.attributes.get(name) == value for twin in same)
            ]
            steady += ["#text"] * all(_own_text(twin) == _own_text(nodes[at]) for twin in same)
            if edit(nodes[at], f" {' '.join(steady)} ") and page.html != before:
                return replace(reply, body=page.html)
        raise IndexError

    return plant


def _text(edit: Callable[[str], str]) -> Callable[[LexborNode, str], object]:
    def change(node: LexborNode, steady: str) -> bool:
        texts = [child for child in node.iter(include_text=True) if child.is_text_node and child.text().strip()]
        if " #text " not in steady or not texts or edit(texts[0].text()) == texts[0].text():
            return False
        texts[0].replace_with(edit(texts[0].text()))
        return True

    return change


def _attribute(name: str, edit: Callable[[str], str | None]) -> Callable[[LexborNode, str], object]:
    def change(node: LexborNode, steady: str) -> bool:
        old = node.attributes.get(name) or ""
        if (new := edit(old)) == old or (new and old and f" {name} " not in steady):
            return False
        if new is None:
            del node.attrs[name]
        else:
            node.attrs[name] = new
        return True

    return change


def _removed(node: LexborNode, _: str) -> bool:
    node.decompose()
    return True


def _doubled(node: LexborNode, _: str) -> bool:
    node.insert_after(node.clone())
    return True


def _swapped(node: LexborNode, _: str) -> bool:
    other = node.next
    while other is not None and not other.is_element_node:
        other = other.next
    if other is None or other.text().split() == node.text().split():
        return False
    other.insert_after(node.clone())
    return _removed(node, "")


def _inside(tag: str, *, whole: bool) -> Callable[[LexborNode, str], object]:
    def change(node: LexborNode, _: str) -> bool:
        holder = LexborHTMLParser(f"<{tag}>{node.html if whole else node.inner_html}</{tag}>").css_first(tag)
        node.replace_with(holder)
        return True

    return change


_WITH_TEXT = "title, h1, h2, h3, p, td, th, li, a, span, label, button, option, strong"
HTML_REGRESSIONS: dict[str, Regression] = {
    **{f"text: {name}": _in_html(_WITH_TEXT, _text(edit)) for name, edit in _TEXT_EDITS.items()},
    "script: one digit": _in_html("script", _text(_bumped)),
    "script: one letter": _in_html("script", _text(_misspelled)),
    "script: lost": _in_html("script[src]", _removed),
    "stylesheet: lost": _in_html("link[rel=stylesheet]", _removed),
    "link: one digit": _in_html("a[href]", _attribute("href", _bumped)),
    "link: one letter": _in_html("a[href]", _attribute("href", _misspelled)),
    "link: no target": _in_html("a[href]", _attribute("href", lambda _: None)),
    "form: other action": _in_html("form[action]", _attribute("action", lambda action: f"/v2{action}")),
    "field: value emptied": _in_html("input[value]", _attribute("value", lambda _: "")),
    "field: renamed": _in_html("input[name], select[name]", _attribute("name", lambda name: f"{name}_x")),
    "field: disabled": _in_html(
        "input:not([disabled]), button:not([disabled])", _attribute("disabled", lambda _: "disabled")
    ),
    "option: not selected": _in_html("option[selected]", _attribute("selected", lambda _: None)),
    "class: lost": _in_html(
        "[class]",
        _attribute("class", lambda names: " ".join(sorted(set(names.split()))[1:]) if names.strip() else names),
    ),
    "meta: one letter": _in_html("meta[content]", _attribute("content", _misspelled)),
    "row: lost": _in_html("tr, li", _removed),
    "row: doubled": _in_html("tr, li", _doubled),
    "rows: swapped": _in_html("tr, li, option", _swapped),
    "block: lost": _in_html("p, form, nav, footer, table, div", _removed),
    "block: wrapped": _in_html("ul, table, form, h1", _inside("article", whole=True)),
    "heading: other level": _in_html("h1, h2", _inside("h4", whole=False)),
}


def _in_headers(names: str, edit: Callable[[str], str | None]) -> Regression:
    def plant(reply: Response, others: list[Response], pick: Random) -> Response:
        at = pick.choice(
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
    "header: one digit": _in_headers("cache-control|link|location", _bumped),
    "header: other type": _in_headers("content-type", lambda _: "application/octet-stream"),
    "cookie: attribute lost": _in_headers("set-cookie", lambda line: line.rpartition(";")[0] or line),
}
