"""Finds the two pages of an example, and hides whatever must not appear in a picture."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice, product

from msgspec.structs import replace
from selectolax.lexbor import LexborHTMLParser, LexborNode

from neo.comparators import compare
from neo.comparators.core.unmasked_values import count_token_kinds, placeholder_token
from neo.comparators.noise.normalise import Normaliser
from neo.difference import Difference
from neo.mask_token import TOKEN
from neo.masking import Masker
from neo.record import Record, Response
from neo.rules.compare import CompareRules

REDACTED = "████"
_MAX_CANDIDATES = 25
_WORD = re.compile(r"\w+")
_PLACEHOLDER_SUFFIX = placeholder_token("value").removeprefix("neo_value_string")
_VISIBLE_ATTRIBUTE = re.compile(r"value|placeholder|alt|title|label|aria-.*|data-.*")
_CSS_CONTENT = re.compile(r"""(?<![\w-])(content\s{0,20}:)([^;}]*)""")


@dataclass(frozen=True)
class Pages:
    record: Record
    """The record of N, which gives both pages their URL and their time."""
    base: str
    new: str
    rules: CompareRules
    may_leak: bool
    """Whether one side may hold a value that is masked on the other. Words found only on that side are hidden."""

    def differences(self, base: str, new: str) -> list[Difference]:
        """Compare any two versions of this page."""
        headers = [("Content-Type", "text/html")]
        one, other = (
            replace(self.record, response=Response(status=200, headers=headers, body=body)) for body in (base, new)
        )
        return compare(one, other, self.rules).differences


def find_pages(records: list[Record], pool: str, fingerprint: str, masker: Masker, rules: CompareRules) -> Pages | None:
    """Return the pages of the pair that has this finding, among the records of one mirror id."""
    pages = [masker.refresh(record) for record in records if record.pool == pool]
    sides = ([page for page in pages if page.side == side and _body(page)] for side in ("BASE", "NEW"))
    pairs = sorted(
        islice(product(*sides), _MAX_CANDIDATES**2), key=lambda pair: pair[0].request.url != pair[1].request.url
    )
    for pair in pairs[:_MAX_CANDIDATES]:
        base, new = masker.align(pair)
        if base and new:
            differences = compare(base, new, rules).differences
            if any(difference.fingerprint(pool) == fingerprint for difference in differences):
                return _safe_pages(base, new, differences, rules)
    return None


def parse_html(page: str) -> LexborHTMLParser:
    # A stored body keeps its UTF-8 byte order mark, which the parser would read as text.
    return LexborHTMLParser(page.removeprefix("\ufeff").encode(errors="replace"))


def serialize_html(tree: LexborHTMLParser, source: str) -> str:
    """Return the tree's HTML with the source's doctype.

    The parser keeps only the doctype's name, but the rest of it decides whether a browser uses quirks mode.
    """
    doctype = re.match(r"(?>\s|\ufeff|<!--.*?-->|<\?[^>]*>)*+(<!doctype[^<>]*>)", source, re.IGNORECASE | re.DOTALL)
    return (doctype[1] if doctype else "") + (tree.root.html or "" if tree.root else "")


def _body(record: Record) -> str:
    return record.response.body or "" if record.response else ""


def _safe_pages(base: Record, new: Record, differences: list[Difference], rules: CompareRules) -> Pages:
    normalizer = Normaliser(base, new, rules)
    one, other = normalizer.text(_body(base)), normalizer.text(_body(new))
    base_may_leak = _may_leak(one, other, [each.base for each in differences])
    new_may_leak = _may_leak(other, one, [each.new for each in differences])
    return Pages(
        base,
        _redact_unique_words(one, other) if base_may_leak else one,
        _redact_unique_words(other, one) if new_may_leak else other,
        rules,
        may_leak=base_may_leak or new_may_leak,
    )


def _may_leak(page: str, other: str, differing_values: list[object]) -> bool:
    """Whether the page may hold, unmasked, a value that is masked on the other page."""
    missing_kinds: Counter[str] = count_token_kinds(other) - count_token_kinds(page)
    return bool(missing_kinds) or _PLACEHOLDER_SUFFIX in repr(differing_values)


def _redact_unique_words(page: str, other: str) -> str:
    """Hide every word that the other page lacks, because the words behind a mask token are unknown."""
    known = {word for text in _visible_texts(parse_html(other)) for word in _WORD.findall(text)}

    def redact(word: re.Match[str]) -> str:
        return word[0] if word[0] in known or TOKEN.fullmatch(word[0]) else REDACTED

    tree = parse_html(page)
    for node in _nodes(tree):
        if node.is_text_node and (text := node.text_content):
            parent = node.parent.tag if node.parent else ""
            if parent == "style":
                node.replace_with(_CSS_CONTENT.sub(lambda css: css[1] + _replace_in_css_strings(css[2], redact), text))
            elif parent != "script":
                node.replace_with(_WORD.sub(redact, text))
        for name, value in _visible_attributes(node):
            node.attrs[name] = _WORD.sub(redact, value)
    return serialize_html(tree, page)


def _replace_in_css_strings(css: str, replacement: Callable[[re.Match[str]], str]) -> str:
    return re.sub(r""""[^"]*"|'[^']*'""", lambda string: _WORD.sub(replacement, string[0]), css)


def _nodes(tree: LexborHTMLParser) -> list[LexborNode]:
    return list(tree.root.traverse(include_text=True)) if tree.root else []


def _visible_texts(tree: LexborHTMLParser) -> Iterator[str]:
    for node in _nodes(tree):
        yield node.text_content or "" if node.is_text_node else ""
        yield from (value for _, value in _visible_attributes(node))


def _visible_attributes(node: LexborNode) -> list[tuple[str, str]]:
    attributes = node.attributes if node.is_element_node else {}
    return [(name, value) for name, value in attributes.items() if value and _VISIBLE_ATTRIBUTE.fullmatch(name)]
