"""The two pages of an example, as they may be shown."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice, product

from msgspec.structs import replace
from selectolax.lexbor import LexborHTMLParser, LexborNode

from neo.comparators import compare
from neo.comparators.core.unmasked_values import stand_in, token_kinds
from neo.comparators.noise.normalise import Levelling
from neo.difference import Difference
from neo.mask_token import TOKEN
from neo.masking import Masker
from neo.record import Record, Response
from neo.rules.compare import CompareRules

BLACKED_OUT = "████"
_MOST_CANDIDATES = 25
_WORD = re.compile(r"\w+")
_STAND_IN_END = stand_in("value").removeprefix("neo_value_string")
_SHOWN_ATTRIBUTE = re.compile(r"value|placeholder|alt|title|label|aria-.*|data-.*")
_CSS_CONTENT = re.compile(r"""(?<![\w-])(content\s{0,20}:)([^;}]*)""")


@dataclass(frozen=True)
class Pages:
    record: Record
    """N's, which gives both pages their address and their time."""
    base: str
    new: str
    rules: CompareRules
    may_leak: bool
    """One side may have held in the clear what the other masked, so its own words are blacked out."""

    def differences(self, base: str, new: str) -> list[Difference]:
        """Between any two versions of this page."""
        headers = [("Content-Type", "text/html")]
        one, other = (
            replace(self.record, response=Response(status=200, headers=headers, body=body)) for body in (base, new)
        )
        return compare(one, other, self.rules).differences


def find_pages(records: list[Record], pool: str, fingerprint: str, masker: Masker, rules: CompareRules) -> Pages | None:
    """Among the records of one mirror id, the pair that shows this finding."""
    pages = [masker.refresh(record) for record in records if record.pool == pool]
    sides = ([page for page in pages if page.side == side and _body(page)] for side in ("BASE", "NEW"))
    pairs = sorted(
        islice(product(*sides), _MOST_CANDIDATES**2), key=lambda pair: pair[0].request.url != pair[1].request.url
    )
    for pair in pairs[:_MOST_CANDIDATES]:
        base, new = masker.align(pair)
        if base and new:
            differences = compare(base, new, rules).differences
            if any(difference.fingerprint(pool) == fingerprint for difference in differences):
                return _fit_to_show(base, new, differences, rules)
    return None


def parse(page: str) -> LexborHTMLParser:
    return LexborHTMLParser(page.removeprefix("\ufeff").encode(errors="replace"))


def serialized(tree: LexborHTMLParser, source: str) -> str:
    """With the source's own doctype: the parser keeps only its name, and the rest decides on quirks mode."""
    doctype = re.match(r"(?:\s|\ufeff|<!--.*?-->|<\?[^>]*>)*+(<!doctype[^<>]*>)", source, re.IGNORECASE | re.DOTALL)
    return (doctype[1] if doctype else "") + (tree.root.html or "" if tree.root else "")


def _body(record: Record) -> str:
    return record.response.body or "" if record.response else ""


def _fit_to_show(base: Record, new: Record, differences: list[Difference], rules: CompareRules) -> Pages:
    levelling = Levelling(base, new)
    one, other = levelling.text(_body(base)), levelling.text(_body(new))
    base_may_leak = _may_leak(one, other, [each.base for each in differences])
    new_may_leak = _may_leak(other, one, [each.new for each in differences])
    return Pages(
        base,
        _without_new_words(one, other) if base_may_leak else one,
        _without_new_words(other, one) if new_may_leak else other,
        rules,
        may_leak=base_may_leak or new_may_leak,
    )


def _may_leak(page: str, other: str, differing_values: list[object]) -> bool:
    """Whether the page may hold in the clear what the other has a token for."""
    lacking: Counter[str] = token_kinds(other) - token_kinds(page)
    return bool(lacking) or _STAND_IN_END in repr(differing_values)


def _without_new_words(page: str, other: str) -> str:
    """Which words a token stands for is unknown, so each word that the other page lacks is blacked out."""
    known = {word for text in _shown_texts(parse(other)) for word in _WORD.findall(text)}

    def black_out(word: re.Match[str]) -> str:
        return word[0] if word[0] in known or TOKEN.fullmatch(word[0]) else BLACKED_OUT

    tree = parse(page)
    for node in _nodes(tree):
        if node.is_text_node and (text := node.text_content):
            parent = node.parent.tag if node.parent else ""
            if parent == "style":
                node.replace_with(_CSS_CONTENT.sub(lambda css: css[1] + _in_strings(css[2], black_out), text))
            elif parent != "script":
                node.replace_with(_WORD.sub(black_out, text))
        for name, value in _shown_attributes(node):
            node.attrs[name] = _WORD.sub(black_out, value)
    return serialized(tree, page)


def _in_strings(css: str, replacement: Callable[[re.Match[str]], str]) -> str:
    return re.sub(r""""[^"]*"|'[^']*'""", lambda string: _WORD.sub(replacement, string[0]), css)


def _nodes(tree: LexborHTMLParser) -> list[LexborNode]:
    return list(tree.root.traverse(include_text=True)) if tree.root else []


def _shown_texts(tree: LexborHTMLParser) -> Iterator[str]:
    for node in _nodes(tree):
        yield node.text_content or "" if node.is_text_node else ""
        yield from (value for _, value in _shown_attributes(node))


def _shown_attributes(node: LexborNode) -> list[tuple[str, str]]:
    attributes = node.attributes if node.is_element_node else {}
    return [(name, value) for name, value in attributes.items() if value and _SHOWN_ATTRIBUTE.fullmatch(name)]
