"""Marks the differences of one pair in which only random-looking values changed, with what the pair shows of them.

`judging/noise/fresh_values.py` and `build_identity.py` weigh that over all pairs.
"""

import re

from propcache.api import cached_property

from neo.batch.pairing.control_outcome import (
    POTENTIAL_ISSUE,
    Change,
    CheckedDifference,
    ControlOutcome,
    Opaque,
    Role,
)
from neo.batch.pairing.issued_values import IssuedValues
from neo.comparators import ParsedRecord, Swap, find_swaps, is_key_name, name_words
from neo.difference import Difference
from neo.http.same_request import request_identity
from neo.mask_token import TOKEN
from neo.place import Place

_WEIGHED = (POTENTIAL_ISSUE | {ControlOutcome.THREE_VALUES}) - {ControlOutcome.UNCHANGED_IN_CONTROL}
_RUN = re.compile(r"[A-Za-z0-9]+")
_MIN_TELLING_CHARS = 7
_MAX_SEARCHES = 50
_CODE_FILE_AFTER = re.compile(r"[\w./-]*\.(?:m?js|css|wasm|woff2?|ttf|otf)\b")
_CODE_FILE_BEFORE = re.compile(r"\.(?:m?js|css|wasm|woff2?|ttf|otf)\?\w{0,10}=?$")
_SCRIPT_OR_STYLE = re.compile(r"\.(?:m?js|css)\b(?:\?\w{1,10}=([0-9a-f]{7,40})\b)?")
_HASH_AT_END = re.compile(r"[./_-]([0-9a-f]{7,40})(?:\.min)?\Z")
_MAX_CHARS_OF_A_HASH = 45
_COMMIT = re.compile(r"[0-9a-f]{7,64}")
_ID_NAME = re.compile(r"(?:^| )(?:id|uuid|guid|sku)s?(?: value| content)?$")
_NAMED_ROLE = re.compile(
    r"(?:^| )(?:(?P<build>build|commit|rev|revision|release|deploy|deployment|version|git)|(?P<action>action)"
    r"|(?P<class>class(?: name)?))(?: (?:id|hash|sha|ref|content|value))*$"
)


class _Words:
    """The runs of letters and digits in a text. Listing them costs as much as many searches, so it is put off."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._searches = 0

    def __contains__(self, word: str) -> bool:
        self._searches += 1
        return (self._searches > _MAX_SEARCHES or word in self._text) and word in self._all

    @cached_property
    def _all(self) -> set[str]:
        return set(_RUN.findall(self._text))


class OpaqueValues:
    def __init__(self, base: ParsedRecord, new: ParsedRecord) -> None:
        self._sides = base, new
        self._issued = IssuedValues(base)
        self._whole_swaps: dict[int, list[Swap]] = {}

    def mark(self, checked: CheckedDifference) -> CheckedDifference:
        """A difference is marked only if each of its changes is a swap, so noise hides nothing beside it."""
        if (
            checked.outcome not in _WEIGHED
            or checked.difference.kind != "changed"
            or not checked.difference.place.steps
        ):
            return checked
        found: dict[tuple[Swap, Role], None] = {}
        for change in checked.changes:
            if not (swaps := self._swaps_in(change)):
                return checked._replace(difference=change[0]) if found else checked
            found.update(((swap, self._role_of(swap, change[0])), None) for swap in swaps)
        roles = {role for _, role in found}
        role = roles.pop() if len(roles) == 1 else Role.RESOURCE if Role.RESOURCE in roles else Role.UNKNOWN
        swaps = list({swap[:2]: swap for swap, _ in found}.values())
        notes = [self._notes_of(swap) for swap in swaps]
        opaque = Opaque(
            role,
            swaps,
            self._request,
            is_repeated=any("repeated" in both for both in notes),
            is_redrawn=any(base == "redrawn" for base, _ in notes),
        )
        return checked._replace(opaque=opaque)

    def _swaps_in(self, change: Change) -> list[Swap]:
        """Base64 may fall into several pieces, so the whole text is tried first."""
        difference, piece = change
        if not (isinstance(difference.base, str) and isinstance(difference.new, str)):
            return []
        place = difference.place
        are_classes = place.steps[-1].tag == "style" or _named_role(place, "") is Role.CLASS
        if id(difference) not in self._whole_swaps:
            whole = [] if difference.digest else find_swaps(difference.base, difference.new, are_classes=are_classes)
            self._whole_swaps[id(difference)] = whole
        swaps = self._whole_swaps[id(difference)]
        if not swaps and piece and "…" not in piece.base + piece.new:
            before, after = piece.before.removesuffix("#"), piece.after.removeprefix("#")
            swaps = [
                swap._replace(before=before + swap.before, after=swap.after + after)
                for swap in find_swaps(piece.base, piece.new, are_classes=are_classes)
            ]
        return swaps if all(map(self._is_opaque, swaps)) else []

    def _is_opaque(self, swap: Swap) -> bool:
        """A value that both sides have has only moved. Of a masked one, only the masker knows how it looks."""
        if TOKEN.fullmatch(swap.base) and not all(self._notes_of(swap)):
            return False
        for value, others in zip((swap.base, swap.new), reversed(self._words), strict=True):
            longest = max(_RUN.findall(value), key=len, default="")
            if (len(longest) >= _MIN_TELLING_CHARS or longest == value) and longest in others:
                return False
        return True

    def _notes_of(self, swap: Swap) -> list[str | None]:
        values = zip(self._sides, (swap.base, swap.new), strict=True)
        return [side.record.mask_notes.get(value.rpartition("_")[2]) for side, value in values]

    def _role_of(self, swap: Swap, difference: Difference) -> Role:
        place = difference.place
        if difference.part == "response" and self._issued.holds(swap.base, place):
            return Role.ISSUED
        if TOKEN.fullmatch(swap.base):
            return Role.UNKNOWN
        if _CODE_FILE_AFTER.match(swap.after) or _CODE_FILE_BEFORE.search(swap.before):
            return Role.ASSET
        if "/" in swap.before.rpartition(" ")[2] or swap.after.startswith("/"):
            return Role.RESOURCE
        if role := _named_role(place, swap.before):
            return role
        if _is_named_as_id(difference):
            return Role.RESOURCE
        return Role.BUILD if self._stamps_code_files(swap) else Role.UNKNOWN

    def _stamps_code_files(self, swap: Swap) -> bool:
        """Whether each side names a script or a style sheet by its value, as a build does with its commit."""
        if not (_COMMIT.fullmatch(swap.base) and _COMMIT.fullmatch(swap.new)):
            return False
        values = zip((swap.base, swap.new), self._hashes_of_code_files, strict=True)
        return all(any(is_same_commit(value, one) for one in hashes) for value, hashes in values)

    @cached_property
    def _hashes_of_code_files(self) -> list[set[str]]:
        return [set(map(_hash_of_file, _SCRIPT_OR_STYLE.finditer(side.response_text))) for side in self._sides]

    @cached_property
    def _words(self) -> list[_Words]:
        return [_Words(f"{side.request_text}\n{side.response_text}") for side in self._sides]

    @cached_property
    def _request(self) -> int | None:
        """Masked credentials may be those of two people, so such a request equals no other."""
        side = self._sides[0]
        has_tokens = any(token["kind"] != "ip" for token in TOKEN.finditer(side.request_text))
        return None if has_tokens else request_identity(side.record.request)


def is_same_commit(one: str, other: str) -> bool:
    """A commit's hash may be cut after seven characters or more."""
    return (one.startswith(other) or other.startswith(one)) and all(map(_COMMIT.fullmatch, (one, other)))


def _hash_of_file(ending: re.Match[str]) -> str:
    """Returns the hash in the file's name, or else that in its query. It may have neither."""
    in_name = _HASH_AT_END.search(ending.string, max(0, ending.start() - _MAX_CHARS_OF_A_HASH), ending.start())
    return (in_name or ending)[1] or ""


def _named_role(place: Place, before: str) -> Role | None:
    """Reads what the words before a value call it, or else the last steps of its place: `$.build.id`."""
    for name in (before, _last_names(place)):
        if named := _NAMED_ROLE.search(name_words(name)):
            return Role(named.lastgroup or "")
    return None


def _is_named_as_id(difference: Difference) -> bool:
    """The `id` of an HTML element names only the element."""
    place = difference.place
    if difference.comparator == "html" and place.attributes == ("id",):
        return False
    return is_key_name(place.label) or _ID_NAME.search(name_words(_last_names(place))) is not None


def _last_names(place: Place) -> str:
    return " ".join([step.name for step in place.steps if step.kind != "item"][-2:])
