"""Which names are sensitive, in any spelling."""

import re
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import unquote_to_bytes

from neo.masking.hit import EXEMPT, Reason
from neo.masking.names import vocabulary
from neo.rules.mask import MaskRules, sort_fields

# One character of a name, and what may stand between two of its words.
NAME_CHARACTER = rb"(?:[\w.$\[\]\x80-\xfe-]|%5[bd])"
_GAP = rb"(?:[ _.+\[\]-]|%5[bd]|%20){0,2}"
_WORD = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_A-Za-z]+")
_NESTING = re.compile(rb"[.\[:]|%5[Bb]")
_LONGEST_NAME = 160
_MOST_WORDS = 12

_TRAILERS = frozenset(vocabulary.TRAILERS.split())
_SWITCH_WORDS = frozenset(vocabulary.SWITCH_WORDS.split())
_SWITCHES = frozenset(vocabulary.SWITCHES.split())
_COUNTS = frozenset(vocabulary.COUNTS.split())
_DESCRIPTIVE = frozenset(vocabulary.DESCRIPTIVE.split())
_ROLES = frozenset(vocabulary.ROLES.split())
_THINGS = frozenset(vocabulary.THINGS.split())
_NOT_NAMES = frozenset(vocabulary.NOT_NAMES.split())
_BARE_PERSON = "person beside their contact details"
_IDENTIFIER = re.compile(rb"[^\s\d]*+\d\S*+")
_PHRASES = {phrase: kind for kind, phrases in vocabulary.SENSITIVE.items() for phrase in phrases.split()}
_BUILT_IN: dict[str, Reason | None] = {
    **{phrase.replace("-", ""): Reason(kind, f"name {phrase}", echoes=True) for phrase, kind in _PHRASES.items()},
    **{phrase.replace("-", ""): None for phrase in vocabulary.ORDINARY.split()},
}
_LABELS = frozenset(name.encode() for name in _BUILT_IN if len(name) > 4)
_WEAK = {
    phrase.replace("-", ""): Reason(kind, f"{phrase} beside contact details", echoes=True)
    for phrase, kind in vocabulary.WEAK.items()
}


class Names:
    def __init__(self, rules: MaskRules) -> None:
        self._exempt = frozenset(map(_joined, sort_fields(rules.exempt)[0]))
        self._own = {_joined(key): Reason("custom", f"keys: {key}", echoes=True) for key in rules.keys}
        self._allowed = frozenset(map(_joined, sort_fields(rules.allow)[0]))
        self._cached_reason = lru_cache(maxsize=8192)(self._reason)
        self._cached_allowed = lru_cache(maxsize=8192)(self._is_allowed)
        own = map(_letters_pattern, [*self._own, *self._exempt])
        self.pattern = _name_pattern([*map(_phrase_pattern, _PHRASES), *own])
        """Finds every name that `reason` knows, and a few more."""

    def reason(self, name: bytes) -> Reason | None:
        """Why a value of this name is masked; `EXEMPT` if it must not be."""
        return self._cached_reason(name[-_LONGEST_NAME:])

    def nested_reason(self, name: bytes) -> Reason | None:
        """For a form's field: `address[country]` and `address.country` lie below a sensitive key."""
        if reason := self.reason(name):
            return reason
        outer_names = _NESTING.split(name[-_LONGEST_NAME:])[:-1]
        return next(filter(None, map(self.reason, outer_names)), None) if outer_names else None

    def is_allowed(self, name: bytes) -> bool:
        return self._cached_allowed(name[-_LONGEST_NAME:])

    def _is_allowed(self, name: bytes) -> bool:
        return _is_listed(name, self._allowed)

    def _reason(self, name: bytes) -> Reason | None:
        if self._exempt and _is_listed(name, self._exempt):
            return EXEMPT
        words = _words(name)
        while words:
            tails = ["".join(words[index:]) for index in range(len(words))]
            for known in (self._own, _BUILT_IN):
                for index, tail in enumerate(tails):
                    for form in (tail, tail.removesuffix("s"), tail.removesuffix("sses") + "ss"):
                        if form in known:
                            return _with_whose(known[form], name, words[index:])
            for ending in vocabulary.GLUED:
                if words[-1].endswith(ending):
                    return _with_whose(_BUILT_IN[ending], name, [ending])
            last = words.pop()
            if not last.isdigit() and last.removesuffix("s") not in _TRAILERS:
                trailer = next((word for word in ("number", "line", "hash") if last.endswith(word)), None)
                if trailer is None:
                    return None
                words.append(last.removesuffix(trailer))
        return None


def _with_whose(reason: Reason | None, name: bytes, phrase: list[str]) -> Reason | None:
    if reason is None or reason.kind not in vocabulary.CONTACT_KINDS:
        return reason
    before, found, _ = " ".join(_own_words(name)).rpartition(" ".join(phrase))
    return reason._replace(whose=before.strip()) if found else reason


@lru_cache(maxsize=1024)
def is_own_contact(reason: Reason) -> bool:
    """Whether it makes a bare `name` beside it personal, as `work_phone` does and `support_phone` does not."""
    return reason.kind in vocabulary.CONTACT_KINDS and (not reason.whose or _ROLES.isdisjoint(reason.whose.split()))


@lru_cache(maxsize=1024)
def person_reached(reason: Reason) -> str:
    """`maintainer` for `maintainer_email`, and nothing if the field is no named person's e-mail or phone."""
    is_personal = reason.kind in ("email", "phone") and reason.whose.rpartition(" ")[2] not in _THINGS
    return reason.whose if is_personal else ""


def person_reason(name: bytes) -> Reason | None:
    """For `X` and `X_name`. It holds only beside a contact whose `person_reached` is its `whose`."""
    return _person_reason(name[-_LONGEST_NAME:])


@lru_cache(maxsize=1024)
def _person_reason(name: bytes) -> Reason | None:
    words = _own_words(name)
    if words and words[-1].endswith("name"):
        whose = " ".join(words).removesuffix("name").strip()
        return Reason("name", "name beside its contact details", echoes=True, whose=whose) if whose else None
    if not words or words[-1] in _NOT_NAMES or words[0] in _SWITCH_WORDS:
        return None
    return Reason("name", _BARE_PERSON, echoes=True, whose=" ".join(words))


def is_reference(value: bytes, reason: Reason) -> bool:
    """Whether a bare `customer` holds an id, such as `cus_42`, in place of a name."""
    return reason.rule == _BARE_PERSON and _IDENTIFIER.fullmatch(value) is not None


def is_role(name: bytes) -> bool:
    return _is_role(name[-_LONGEST_NAME:])


@lru_cache(maxsize=1024)
def _is_role(name: bytes) -> bool:
    return not _ROLES.isdisjoint(_own_words(name))


def weak_reason(name: bytes) -> Reason | None:
    """For `name`, `user[name]` and `data-name`, but not `product_name`."""
    return _weak_reason(name[-_LONGEST_NAME:])


@lru_cache(maxsize=1024)
def _weak_reason(name: bytes) -> Reason | None:
    return _WEAK.get("".join(_own_words(name)))


def is_label(value: bytes) -> bool:
    """Whether a value only spells a sensitive name, as in `"firstName": "First name"`."""
    return value.lower().replace(b" ", b"") in _LABELS


def is_switch(name: bytes) -> bool:
    words = _words(name[-_LONGEST_NAME:])
    return not _SWITCH_WORDS.isdisjoint(words[:1]) or "".join(words) in _SWITCHES


def is_count(name: bytes) -> bool:
    return name.endswith(b"s") and not _COUNTS.isdisjoint(_words(name[-_LONGEST_NAME:])[-1:])


def is_descriptive(name: bytes) -> bool:
    return _is_descriptive(name[-_LONGEST_NAME:])


@lru_cache(maxsize=1024)
def _is_descriptive(name: bytes) -> bool:
    return not _DESCRIPTIVE.isdisjoint(_words(name)[-1:])


def _words(name: bytes) -> list[str]:
    return [word.lower() for word in _WORD.findall(unquote_to_bytes(name).decode(errors="replace"))[-_MOST_WORDS:]]


def _own_words(name: bytes) -> list[str]:
    """Without those of the fields that it is nested in."""
    return _words(_NESTING.split(name.removeprefix(b"data-"))[-1])


def _is_listed(name: bytes, listed: frozenset[str]) -> bool:
    """What spares a field must name it whole: `id` does not spare `national_id`."""
    return any("".join(_words(part)) in listed for part in (name, _NESTING.split(name)[-1]))


def _joined(name: str) -> str:
    return "".join(_words(name.encode()))


def _phrase_pattern(phrase: str) -> bytes:
    return phrase.encode().replace(b"-", _GAP)


def _letters_pattern(joined: str) -> bytes:
    """Where the words of a user's key part is not known, so they may part anywhere."""
    return _GAP.join(b"(?:%b|%b)" % (letter.encode(), letter.upper().encode()) for letter in joined)


def _name_pattern(stems: Iterable[bytes]) -> bytes:
    trailer = _GAP + rb"(?:%b|\d)" % "|".join(sorted(_TRAILERS)).encode()
    return rb"%b*(?:%b)(?:e?s)?(?:%bs?)*(?:[_\[\]]|%%5[bd])*" % (NAME_CHARACTER, b"|".join(stems), trailer)


def weak_pattern(more_endings: Iterable[str]) -> bytes:
    """Finds the names that `weak_reason` knows, and those that end with one of these words."""
    endings = map(_phrase_pattern, [*vocabulary.WEAK, *more_endings])
    return rb"%b*(?:%b)(?:\]|%%5d)?" % (NAME_CHARACTER, b"|".join(endings))
