"""Traits: the facts about a request that may set the differing pairs apart from the others of their routes."""

import math
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import parse_qsl

from neo.batch.bounded import clip, stable_hash, trim
from neo.http.tag import BAGGAGE, TAG_HEADERS
from neo.http.urls import split_url
from neo.mask_token import with_kinds
from neo.record import Record

_MOST_NAMES = 64
_MOST_VALUES = 64
_LONGEST = 100
_LEAST_PAIRS = 3
_CHANCE = 0.001
_NAME_BITS = 512
_NOT_THE_CLIENTS = (*TAG_HEADERS, BAGGAGE, "content-length", "traceparent", "tracestate")
_CLIENTS = {
    "bot": "a bot", "edg/": "Edge", "firefox/": "Firefox", "chrome/": "Chrome", "safari/": "Safari", "curl/": "curl",
}  # fmt: skip


def traits_of(base: Record, new: Record) -> dict[str, str]:
    """By a name that reads as the subject of a phrase."""
    traits = {}
    for name, value in base.request.headers[:_MOST_NAMES]:
        if subject := _header_subject(name):
            traits[subject] = value
    if query := split_url(base.request.url).query:
        for key, value in parse_qsl(query[:4000], keep_blank_values=True)[:_MOST_NAMES]:
            traits[f"query key {clip(with_kinds(key), _LONGEST)}"] = value
    if agent := traits.get("header user-agent", "").lower():
        traits["the client"] = next((client for sign, client in _CLIENTS.items() if sign in agent), "other")
        traits["the device"] = "mobile" if "mobi" in agent else "not mobile"
    facts = {
        "the N+1 host": base.target or new.host,
        "the N+1 build": new.build,
        "the N host": base.host,
        "the N build": base.build,
    }
    traits.update({name: value for name, value in facts.items() if value})
    return {name: clip(value, _LONGEST) for name, value in traits.items()}


@dataclass(slots=True)
class TraitCounts:
    """Of some pairs of a route."""

    pairs: int = 0
    names: dict[str, int] = field(default_factory=dict)
    values: dict[str, dict[str, int] | None] = field(default_factory=dict)
    """None for a name with too many values to count."""

    def add(self, traits: dict[str, str]) -> None:
        self.pairs += 1
        for name, value in traits.items():
            self.names[name] = self.names.get(name, 0) + 1
            if (values := self.values.setdefault(name, {})) is not None:
                values[value] = values.get(value, 0) + 1
                if len(values) > _MOST_VALUES:
                    self.values[name] = None
        self._trim()

    def merge(self, other: "TraitCounts") -> None:
        self.pairs += other.pairs
        for name, count in other.names.items():
            self.names[name] = self.names.get(name, 0) + count
            mine, theirs = self.values.get(name, {}), other.values[name]
            both = None if mine is None or theirs is None else dict(Counter(mine) + Counter(theirs))
            self.values[name] = both if both is not None and len(both) <= _MOST_VALUES else None
        self._trim()

    def _trim(self) -> None:
        for name, _ in trim(self.names, _MOST_NAMES, lambda name: (not name.startswith("the "), len(name), name)):
            del self.values[name]

    def count(self, name: str, value: str | None) -> int | None:
        """The pairs with this value, or with any for None. None where that was not counted."""
        if name not in self.names:
            return 0 if len(self.names) < _MOST_NAMES else None
        if value is None:
            return self.names[name]
        values = self.values[name]
        return None if values is None else values.get(value, 0)


@dataclass(frozen=True, slots=True)
class SharedTraits:
    """What all of some pairs have in common."""

    values: dict[str, str | None]
    """None where all have the name, with differing values."""
    seen: int
    """A Bloom filter of every name that any of them has."""

    @staticmethod
    def of(traits: dict[str, str]) -> "SharedTraits":
        return SharedTraits(dict(traits), sum(set(map(_bit, traits))))

    def meet(self, other: "SharedTraits") -> "SharedTraits":
        theirs = other.values
        values = {
            name: value if value == theirs[name] else None for name, value in self.values.items() if name in theirs
        }
        return SharedTraits(values, self.seen | other.seen)


def telling_trait(shared: SharedTraits, differing: int, routes: list[TraitCounts]) -> str | None:
    """The trait of all differing pairs that the fewest others have, if that can hardly be chance."""
    pairs = sum(route.pairs for route in routes)
    if differing < _LEAST_PAIRS or differing >= pairs:
        return None

    def count(name: str, value: str | None) -> int | None:
        counts = [route.count(name, value) for route in routes]
        return None if None in counts else sum(filter(None, counts))

    candidates: list[tuple[int | None, int, str]] = []
    for name, value in shared.values.items():
        plainness = 0 if name.startswith("the ") else 2
        if value is not None:
            candidates.append((count(name, value), plainness, f'{name} is "{value}"'))
        candidates.append((count(name, None), 1, f"{name} is present"))
    for name in {name for route in routes for name in route.names if not shared.seen & _bit(name)}:
        if (present := count(name, None)) is not None:
            candidates.append((pairs - present, 3, f"{name} is absent"))
    counted = [
        (having, order, phrase) for having, order, phrase in candidates if having and differing <= having < pairs
    ]
    if not counted:
        return None
    having, _, phrase = min(counted)
    # The chance that so many pairs, drawn at random, all have the trait.
    log_chance = _log_choices(having, differing) - _log_choices(pairs, differing)
    sets_apart = having - differing <= (pairs - differing) / 2
    return phrase if sets_apart and log_chance < math.log(_CHANCE / len(counted)) else None


def _log_choices(of: int, chosen: int) -> float:
    return math.lgamma(of + 1) - math.lgamma(chosen + 1) - math.lgamma(of - chosen + 1)


@lru_cache(maxsize=1024)
def _bit(name: str) -> int:
    return 1 << stable_hash(name) % _NAME_BITS


@lru_cache(maxsize=1024)
def _header_subject(name: str) -> str | None:
    return None if name.lower().startswith(_NOT_THE_CLIENTS) else f"header {clip(name.lower(), _LONGEST)}"
