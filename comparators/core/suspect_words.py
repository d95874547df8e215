"""Finds the words of one side that may be a value which the other side has masked at another place.

A token is lost if this side has neither the same token nor another of its kind in its place. Its value may then be
anywhere, in part, and in any spelling. So each word that the masked side lacks is suspect, unless the token's kind
rules it out or it is the name of a field.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from neo.comparators.core.unmasked_values import texts_in, words_in
from neo.comparators.noise.random_words import is_id
from neo.comparators.noise.rules import ID_TOKEN_KINDS
from neo.difference import Difference
from neo.mask_token import TOKEN
from neo.place import ROW_TAGS, Place, Step

_GENERATED_KINDS = ID_TOKEN_KINDS | {"cookie", "token", "key", "auth"}
_NUMBER_KINDS = frozenset({"phone", "ip", "nationalid", "card"})
_LETTER_KINDS = frozenset({"name", "email"})
_LABEL_TAGS = frozenset({"th", "dt", "label", "legend", "caption", "button"})

_WORD = re.compile(r"\w+")
# A number is one run however it is grouped, so that no group of it stays readable.
_RUN = re.compile(r"\w+(?:(?<=\d)[.,' \u00a0\u202f-]\d\w*)*")
_ID_RUN = re.compile(r"\w+(?:[+/=.:~%$!|-]+\w+)*", re.ASCII)
_MAX_ID_CHARS = 100
_NEIGHBOUR_CHARS = 100
_DIGIT = re.compile(r"\d")
_LETTER = re.compile(r"[^\W\d]")
_FIELD_NAME = re.compile(r"[a-z_$@#][\w$.:\[\]-]*", re.ASCII)
_PLACEHOLDER = re.compile(r"\{[a-z]{1,20}\}")
_PLAIN_LABEL = re.compile(r"[^\W\d_]+(?: [^\W\d_]+){0,3}:?")

_TokensByPosition = dict[tuple[str, str, str], list[re.Match[str]]]
"""A position is a kind, the word before and the word after."""


class OneSide(NamedTuple):
    """A difference as one side sees it. A value is None where its side lacks the place."""

    difference: Difference
    own: Any
    other: Any

    @classmethod
    def of(cls, found: Difference, side: int) -> "OneSide":
        return cls(found, found.new, found.base) if side else cls(found, found.base, found.new)


class Suspects(NamedTuple):
    kind: str
    words: set[str]
    in_paths: set[str]
    """Hiding these changes a fingerprint, so they are only the words of keys that look like data."""


class _Lost(NamedTuple):
    """What is known of a masked value that this side lacks."""

    kind: str
    is_number: bool
    with_row: bool
    """Whether it went with a whole row or list item. Rows come and go, and their values seldom move."""


def find_suspects(changes: list[OneSide], written: list[Any], masked_text: str) -> Iterator[Suspects]:
    """`written` holds this side's texts with their escapes, as excerpts show them."""
    if not (losses := _lost_tokens(changes)):
        return
    others = [one.other for one in changes]
    runs = set(_runs([masked_text, others], _RUN))
    known = runs | words_in([" ".join(runs), others])  # The runs hold each word of the page, and are much shorter.
    styles = {_style(key) for where in losses.values() for one in where for key in _keys_around_token(one)}
    added = [one for one in changes if one.other is None]
    keys = {key for one in changes for key in _keys_in(one.own)}
    keys.update(key for one in added for key in _key_names(one.difference.place.steps[-1:]))
    data_keys = [key for key in keys if not _FIELD_NAME.fullmatch(key) and _style(key) not in styles]
    map_keys = [key for one in added for key in _map_keys(one.difference.place)]
    in_differences = words_in([[one.own, one.difference.path, one.difference.place.location] for one in changes])
    spellings = [run for run in set(_runs(written, _RUN)) - known if not words_in(run) <= in_differences]
    new_values = [one.own for one in added]
    for lost in sorted(losses, reverse=True):
        changed = [one.own for one in changes if one.other is not None and not _is_ordinary_edit(one, lost)]
        in_paths = _possible_words(data_keys, lost, known) - known
        words = in_paths | _possible_words([new_values, changed, map_keys, spellings], lost, known)
        if lost.kind not in ID_TOKEN_KINDS:  # A value that is new as a whole may be this one under another name.
            words |= words_in(new_values, keys=False) - known
        yield Suspects(lost.kind, words, in_paths)


def _lost_tokens(changes: list[OneSide]) -> dict[_Lost, list[OneSide]]:
    """Return the lost tokens, each with the differences that hold it."""
    spare: Counter[str] = Counter()
    unpaired = []
    for one in changes:
        own, other = _unpaired_tokens(one)
        spare.update(map(_identity, own))
        spare.subtract(map(_identity, other))
        unpaired += [(token, one) for token in other]
    losses: dict[_Lost, list[OneSide]] = {}
    for token, one in unpaired:
        if spare[_identity(token)] < 0:
            lost = _Lost(token["kind"], token["type"] in ("number", "boolean"), _is_row(one))
            losses.setdefault(lost, []).append(one)
    return losses


def _unpaired_tokens(one: OneSide) -> tuple[list[re.Match[str]], list[re.Match[str]]]:
    """Return the tokens of each side, without those that only changed: one kind between the same two words."""
    own, other = (_tokens_by_position(value) for value in (one.own, one.other))
    return _surplus(own, other), _surplus(other, own)


def _tokens_by_position(value: Any) -> _TokensByPosition:
    tokens: _TokensByPosition = {}
    for text in texts_in(value):
        for token in TOKEN.finditer(text):
            before = _WORD.findall(TOKEN.sub(" ", text[max(0, token.start() - _NEIGHBOUR_CHARS) : token.start()]))
            after = _WORD.findall(TOKEN.sub(" ", text[token.end() : token.end() + _NEIGHBOUR_CHARS]))
            tokens.setdefault((token["kind"], "".join(before[-1:]), "".join(after[:1])), []).append(token)
    return tokens


def _surplus(tokens: _TokensByPosition, others: _TokensByPosition) -> list[re.Match[str]]:
    surplus = []
    for position, here in tokens.items():
        across = others.get(position, [])
        same = {token[0] for token in across}
        surplus += sorted(here, key=lambda token: token[0] not in same)[len(across) :]
    return surplus


def _identity(token: re.Match[str]) -> str:
    """A session id or a CSRF token is fresh on each side, so any other of its kind is its partner."""
    return token["kind"] if token["kind"] in ID_TOKEN_KINDS else token[0].rpartition("_")[2]


def _is_row(one: OneSide) -> bool:
    steps = one.difference.place.steps[-1:]
    return one.own is None and any(step.kind == "item" or step.tag in ROW_TAGS for step in steps)


def _is_ordinary_edit(one: OneSide, lost: _Lost) -> bool:
    """Whether a change is readable beside a row that went: a number that stays a number, or a renamed label."""
    if not lost.with_row:
        return False
    if one.difference.shaped:
        return True
    texts = [text for text in (one.own, one.other) if isinstance(text, str) and _PLAIN_LABEL.fullmatch(text)]
    if len(texts) < 2:
        return False
    if any(map(_is_label, one.difference.place.steps[-2:])):
        return True
    # Anywhere else a name may have replaced the text, but an e-mail address does not look like this.
    is_reworded = all(text[0].isupper() for text in texts) and words_in(one.own).isdisjoint(words_in(one.other))
    return lost.kind == "email" and is_reworded


def _is_label(step: Step) -> bool:
    return step.tag in _LABEL_TAGS or "label" in step.name.lower()


def words_of_kind(value: Any, kind: str) -> set[str]:
    """Return the words in a value that may belong to a token of this kind in the same place."""
    if kind in ID_TOKEN_KINDS | _NUMBER_KINDS:
        return _possible_words([value], _Lost(kind, is_number=False, with_row=False), set())
    return words_in(value, keys=False)


def _possible_words(values: list[Any], lost: _Lost, known: set[str]) -> set[str]:
    """Return the new words in these values that a value of this kind may have."""
    if lost.is_number or lost.kind in _NUMBER_KINDS:
        return words_in([run for run in _runs(values, _RUN) if run not in known and _DIGIT.search(run)])
    if lost.kind in _GENERATED_KINDS:
        return words_in([run for run in _runs(values, _ID_RUN) if is_id(run[:_MAX_ID_CHARS])]) - known
    runs = (run for run in _runs(values, _RUN) if run not in known)
    return words_in([run for run in runs if lost.kind not in _LETTER_KINDS or _LETTER.search(run)])


def _runs(values: list[Any], pattern: re.Pattern[str]) -> Iterator[str]:
    for text in texts_in(values, keys=False):
        yield from pattern.findall(TOKEN.sub(" ", text))


def _keys_around_token(one: OneSide) -> set[str]:
    return _key_names(one.difference.place.steps).union(_keys_in(one.other))


def _keys_in(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        if isinstance(value := pending.pop(), dict):
            yield from value
            pending.extend(value.values())
        elif isinstance(value, list):
            pending.extend(value)


def _map_keys(place: Place) -> set[str]:
    """Return the keys that the path leaves out, because they are data."""
    return _key_names(place.exact_steps) - _key_names(place.steps)


def _key_names(steps: Iterable[Step]) -> set[str]:
    return {_PLACEHOLDER.sub("", step.name) for step in steps if step.kind in ("member", "field")}


def _style(key: str) -> tuple[bool, ...]:
    """Tell `FirstName`, `FIRST_NAME` and `First name` apart. An application names its fields in one style."""
    return key[:1].isupper(), key[:1].islower(), key.isupper(), " " in key, key.isascii()
