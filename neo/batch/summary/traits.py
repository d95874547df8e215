"""Finds a trait, such as a header or a kind of value, that the differing pairs have and a route's other pairs lack."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

from msgspec.structs import replace

from neo.batch.bounded import clip, stable_hash, trim
from neo.batch.summary.features import (
    REPLY,
    Feature,
    feature_rank,
    quoted_words,
    reply_features,
    showable,
    value_features,
)
from neo.batch.summary.url_counts import UrlCounts, url_of
from neo.comparators import ParsedRecord
from neo.delta import Trait
from neo.http.tag import BAGGAGE, TAG_HEADERS
from neo.http.urls import split_url
from neo.mask_token import tokens_to_placeholders

_MAX_NAMES = 64
_MAX_VALUES = 64
_MAX_FEATURES = 400
_MAX_PATH_PARTS = 8
_MAX_LENGTH = 100
_MIN_SHARE_OF_REPLIES = 0.9
"""A reply has many features. One counts only if most replies lack it, and it nearly always comes with the finding."""
_MIN_PAIRS = 3
_MAX_DIGITS = 2
_MAX_RECHECKED_TRAITS = 5
_TRAIT_SIGNIFICANCE = 0.001
_NAME_BITS = 512
_IGNORED_HEADERS = (*TAG_HEADERS, BAGGAGE, "content-length", "traceparent", "tracestate")
_CLIENTS = {
    "bot": "a bot", "edg/": "Edge", "firefox/": "Firefox", "chrome/": "Chrome", "safari/": "Safari", "curl/": "curl",
}  # fmt: skip


class PairTraits(NamedTuple):
    id: str
    url: str
    values: dict[str, str]
    """Each name is the subject of a phrase in the report, such as `header accept`."""
    features: set[Feature]
    new_side: ParsedRecord


def traits_of(base_side: ParsedRecord, new_side: ParsedRecord, route: str) -> PairTraits:
    base, new = base_side.record, new_side.record
    traits, features = {}, set(reply_features(base_side.response_body.text))
    for name, value in base.request.headers[:_MAX_NAMES]:
        if subject := _header_subject(name):
            traits[subject] = value
    _, path, query = split_url(base.request.url)
    parts = filter(None, path[:4000].split("/")[: _MAX_PATH_PARTS + 1])
    in_url = [(f"part {number} of the path", unquote(part)) for number, part in enumerate(parts, 1)]
    for key, value in parse_qsl(query[:4000], keep_blank_values=True)[:_MAX_NAMES] if query else ():
        in_url.append((f"query key {clip(tokens_to_placeholders(key), _MAX_LENGTH)}", value))
    for subject, value in in_url:
        traits[subject] = value
        features.update(value_features(subject, value))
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
    values = {name: clip(value, _MAX_LENGTH) for name, value in traits.items()}
    return PairTraits(base.id, url_of(base.request, route), values, features, new_side)


@dataclass(slots=True)
class TraitCounts:
    """Counts how often each trait occurs in a set of pairs."""

    pairs: int = 0
    names: dict[str, int] = field(default_factory=dict)
    values: dict[str, dict[str, int] | None] = field(default_factory=dict)
    """The count of each value of each name, or None for a name with too many values."""
    features: Counter[Feature] = field(default_factory=Counter)
    urls: UrlCounts = field(default_factory=UrlCounts)

    def add(self, traits: PairTraits) -> None:
        self.pairs += 1
        self.urls.add(traits.url, traits.id)
        self.features.update(traits.features)
        if len(self.features) > 2 * _MAX_FEATURES:  # Sorting is slow, so the exact cut is left to `merge`.
            trim(self.features, _MAX_FEATURES, feature_rank)
        for name, value in traits.values.items():
            self.names[name] = self.names.get(name, 0) + 1
            if (values := self.values.setdefault(name, {})) is not None:
                values[value] = values.get(value, 0) + 1
                if len(values) > _MAX_VALUES:
                    self.values[name] = None
        self._trim()

    def merge(self, other: "TraitCounts") -> None:
        self.pairs += other.pairs
        self.urls.merge(other.urls)
        self.features.update(other.features)
        trim(self.features, _MAX_FEATURES, feature_rank)
        for name, count in other.names.items():
            self.names[name] = self.names.get(name, 0) + count
            mine, theirs = self.values.get(name, {}), other.values[name]
            both = None if mine is None or theirs is None else dict(Counter(mine) + Counter(theirs))
            self.values[name] = both if both is not None and len(both) <= _MAX_VALUES else None
        self._trim()

    def _trim(self) -> None:
        for name, _ in trim(self.names, _MAX_NAMES, lambda name: (not name.startswith("the "), len(name), name)):
            del self.values[name]

    def count(self, trait: Trait) -> int | None:
        """Counts the pairs with the trait's feature, value or name. Returns None if the count is unknown."""
        name, value = trait.name, trait.value
        if trait.has:
            return self.features.get((name, trait.has), 0 if len(self.features) < _MAX_FEATURES else None)
        if name not in self.names:
            return 0 if len(self.names) < _MAX_NAMES else None
        if value is None:
            return self.names[name]
        values = self.values[name]
        return None if values is None else values.get(value, 0)


@dataclass(frozen=True, slots=True)
class SharedTraits:
    """The traits that all pairs of a set have in common."""

    values: dict[str, str | None]
    """The value is None if all pairs have the name, but with different values."""
    name_filter: int
    """A Bloom filter of every name that any of the pairs has."""
    features: frozenset[Feature]

    @staticmethod
    def of(traits: PairTraits) -> "SharedTraits":
        features = frozenset(showable(traits.features, traits.new_side.response_body.text))
        return SharedTraits(dict(traits.values), sum(set(map(_filter_bit, traits.values))), features)

    def intersect(self, other: "SharedTraits") -> "SharedTraits":
        theirs = other.values
        values = {
            name: value if value == theirs[name] else None for name, value in self.values.items() if name in theirs
        }
        return SharedTraits(values, self.name_filter | other.name_filter, self.features & other.features)


def distinguishing_trait(
    shared: SharedTraits, differing: int, routes: list[TraitCounts], path: str, *, may_name_reply: bool
) -> Trait | None:
    """Of the traits that all differing pairs share, returns the rarest in other pairs, if it is significant."""
    pairs = sum(route.pairs for route in routes)
    if differing < _MIN_PAIRS or differing >= pairs:
        return None
    counted = [
        (having, trait)
        for trait in _list_traits(shared, routes)
        if differing <= (having := round(trait.share * pairs)) < pairs
        and (trait.name != REPLY or (may_name_reply and having <= min(differing / _MIN_SHARE_OF_REPLIES, pairs / 2)))
    ]
    # That a reply has the place which changed explains nothing, and neither does what always comes with that place.
    place_names = set(re.findall(r"[\w-]+", path))
    if any(trait.name == REPLY and quoted_words((REPLY, trait.has))[0] in place_names for _, trait in counted):
        counted = [(having, trait) for having, trait in counted if trait.name != REPLY]
    if not counted:
        return None
    having, rarest = min(counted, key=lambda one: (one[0], _preference(one[1]), one[1].phrase))
    # This is the probability that as many randomly drawn pairs all have the trait.
    log_probability = _log_binomial(having, differing) - _log_binomial(pairs, differing)
    sets_apart = having - differing <= (pairs - differing) / 2
    return rarest if sets_apart and log_probability < math.log(_TRAIT_SIGNIFICANCE / len(counted)) else None


def traits_to_recheck(
    shared: SharedTraits, differing: int, route: list[TraitCounts], distinguishing: str | None
) -> list[Trait]:
    """Returns what later requests need in order to show the same difference: its trait, and its shared query.

    The query counts even if all pairs of the route had it. Hosts, builds and N's reply do not, since a
    deployment may replace them.
    """

    def is_needed(trait: Trait) -> bool:
        # A date, an id or a build's hash may never be asked for again.
        may_recur = sum(map(str.isdigit, trait.value or "")) <= _MAX_DIGITS
        if trait.phrase == distinguishing:
            return may_recur if trait.name.startswith("part ") else not trait.name.startswith(("the N", REPLY))
        if not trait.name.startswith("query key ") or trait.is_absent or trait.has:
            return False
        return trait.value is None or (differing >= _MIN_PAIRS and may_recur)

    by_name: dict[str, Trait] = {}
    needed = filter(is_needed, _list_traits(shared, route))
    for trait in sorted(needed, key=lambda trait: (trait.share, trait.value is None, trait.name)):
        by_name.setdefault(trait.name, trait)
    return list(by_name.values())[:_MAX_RECHECKED_TRAITS]


def pairs_with(trait: Trait, routes: list[TraitCounts]) -> int | None:
    """Counts the pairs that have the trait. Returns None if the count is unknown."""
    counts = [route.count(trait) for route in routes]
    if None in counts:
        return None
    having = sum(filter(None, counts))
    return sum(route.pairs for route in routes) - having if trait.is_absent else having


def _list_traits(shared: SharedTraits, routes: list[TraitCounts]) -> Iterator[Trait]:
    """Returns the shared traits whose share of the routes' pairs is known."""
    absent = {name for route in routes for name in route.names if not shared.name_filter & _filter_bit(name)}
    traits = [
        *(Trait(name=name, value=value) for name, value in shared.values.items() if value is not None),
        *(Trait(name=name) for name in shared.values),
        *(Trait(name=name, has=has) for name, has in shared.features),
        *(Trait(name=name, is_absent=True) for name in absent),
    ]
    pairs = sum(route.pairs for route in routes)
    return (replace(trait, share=having / pairs) for trait in traits if (having := pairs_with(trait, routes)))


def _preference(trait: Trait) -> int:
    if trait.has:
        return 5 if trait.name == REPLY else 4
    if trait.value is None:
        return 3 if trait.is_absent else 1
    return 0 if trait.name.startswith("the ") else 2


def _log_binomial(of: int, chosen: int) -> float:
    return math.lgamma(of + 1) - math.lgamma(chosen + 1) - math.lgamma(of - chosen + 1)


@lru_cache(maxsize=1024)
def _filter_bit(name: str) -> int:
    return 1 << stable_hash(name) % _NAME_BITS


@lru_cache(maxsize=1024)
def _header_subject(name: str) -> str | None:
    return None if name.lower().startswith(_IGNORED_HEADERS) else f"header {clip(name.lower(), _MAX_LENGTH)}"
