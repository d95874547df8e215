"""Pairs the values that two replies hold at the same place, and decides which of them were newly issued."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator

from neo.visits.messages import HEADER
from neo.visits.names import is_number, is_opaque, is_small, may_be_id, may_be_token
from neo.visits.new_ids import NewIds
from neo.visits.pairs import MadeIds, Pairs, key_of
from neo.visits.scan import Value

ETAG = f"{HEADER}etag"
_DIGITS = re.compile(r"[0-9]+")
_MIN_DISTANCE = 10

_Shown = tuple[dict[str, Value], dict[str, Value]]
"""The values that the reference and the target have at one place, by their text."""


def learn(pairs: Pairs, made: MadeIds, new_ids: NewIds, replies: list[list[Value]], sent: Collection[str]) -> None:
    """`replies` has the values of the reference's reply and of the target's. `sent` has those of both requests."""
    doubtful = []
    new_ids.note_reply(replies[0])
    places = _by_place(replies)
    _recall(pairs, made, places)
    for one, other in list(_differing(pairs, new_ids, replies, places)):
        if one.kind == "ruled":
            _add(pairs, one, other, is_issued=True)
        elif "token" in (one.kind, other.kind):
            # By chance, a short random value may look like words. Its counterpart then speaks for both.
            is_token = may_be_token(one.text) or may_be_token(other.text)
            if is_token and not (is_small(one.text) or is_small(other.text) or " " in one.text + other.text):
                is_fresh = one.text not in sent and other.text not in sent and not one.place.startswith(ETAG)
                _add(pairs, one, other, is_issued=is_fresh and _are_alike(one.text, other.text))
        elif one.kind == "id" and (may_be_id(one.text) or may_be_id(other.text)) and _are_alike(one.text, other.text):
            if new_ids.is_new(one, other) and not pairs.of_reference(one):
                _add(pairs, one, other, is_issued=True)
                _add(made, one, other, is_issued=True)
            else:
                doubtful.append((one, other))
        elif _are_far_apart(one.text, other.text):
            doubtful.append((one, other))
        elif new_ids.is_in_new_location(one) and may_be_token(one.text) and may_be_token(other.text):
            is_fresh = one.text not in sent and other.text not in sent
            _add(pairs, one, other, is_issued=is_fresh and _are_alike(one.text, other.text))
        elif new_ids.is_field_of_new_thing(one) and may_be_token(one.text) and may_be_token(other.text):
            _add(pairs, one, other, is_issued=False)  # It may be a new key, or a checksum that is wrong.
    issued = pairs.were_issued()
    for one, other in doubtful:
        if pairs.of_reference(one):
            continue
        if (one.text, other.text) in issued:  # The same two ids, under another name.
            _add(pairs, one, other, is_issued=True)
            if one.kind == "id":
                _add(made, one, other, is_issued=True)
        elif one.kind == "id" and new_ids.may_be_new(one, other):
            _add(pairs, one, other, is_issued=False)  # A visitor to the target would have followed its link.


def _add(pairs: Pairs, one: Value, other: Value, *, is_issued: bool) -> None:
    known = pairs.of_reference(one)
    # A line break in a value would end the header that it is put in.
    if (one.text + other.text).isprintable() and (not known or known.text != other.text):
        pairs.add(one, other, is_issued=is_issued)


def _are_far_apart(one: str, other: str) -> bool:
    """A count may be 5 and 6 by a fault while an id is too. It is not 5 and 705 by chance."""
    is_number_pair = all(is_number(text) and is_small(text) for text in (one, other))
    return is_number_pair and abs(int(one) - int(other)) >= _MIN_DISTANCE


def _are_alike(one: str, other: str) -> bool:
    """A number that became a UUID, or a token that became `undefined`, is a change."""
    if _DIGITS.sub("0", one) == _DIGITS.sub("0", other):
        return True
    return len(one) == len(other) or (is_opaque(one) and is_opaque(other) and is_number(one) == is_number(other))


def _by_place(replies: list[list[Value]]) -> list[_Shown]:
    places: defaultdict[str, _Shown] = defaultdict(lambda: ({}, {}))
    for side, values in enumerate(replies):
        for value in values:
            found = places[value.place][side]
            if value.text not in found or found[value.text].kind == "other":
                found[value.text] = value
    return list(places.values())


def _recall(pairs: Pairs, made: MadeIds, places: list[_Shown]) -> None:
    """Map two ids that another visit made, once both replies show them at one place.

    Without that evidence a request's id is left alone, because the target's database may have been replaced since.
    """
    for ones, others in places if made else ():
        for one in ones.values() if ones.keys() != others.keys() else ():
            known = made.of_reference(one)
            if known and known.is_issued and known.text in others and not pairs.of_reference(one):
                _add(pairs, one, others[known.text], is_issued=True)


def _differing(
    pairs: Pairs, new_ids: NewIds, replies: list[list[Value]], places: list[_Shown]
) -> Iterator[tuple[Value, Value]]:
    """A value that the other reply has too has only moved. If a list has other ids left on one side, none is paired."""
    in_reference, in_target = ({key_of(value) for value in values} for values in replies)
    for ones, others in places:
        for one in list(ones.values()):
            if (known := pairs.of_reference(one)) and known.text in others:
                del ones[one.text], others[known.text]
        if len(ones) == len(others) and ones.keys() != others.keys():
            # Two sequences may overlap: the new ids 5 and 6 of one side are 6 and 7 on the other.
            in_order = [
                pair for pair in zip(ones.values(), others.values(), strict=True) if pair[0].text != pair[1].text
            ]
            if all(one.kind == "id" and new_ids.is_new(one, other) for one, other in in_order):
                yield from in_order
                continue
        left = [one for one in ones.values() if key_of(one) not in in_target]
        right = [other for other in others.values() if key_of(other) not in in_reference]
        if len(left) == len(right) or all(one.kind == "token" for one in left):
            yield from zip(left, right, strict=False)
