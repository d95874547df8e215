"""Finds what a pair has: the kinds of value in its URL, and the classes and flags in N's reply.

Every pair passes here, so the start of a reply is only searched, and never parsed.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

Feature = tuple[str, str]
"""A subject and what it has, as in `("query key q", "a non-ASCII character")`."""

REPLY = "N's reply"

_KINDS = {
    "a non-ASCII character": re.compile(r"[^\x00-\x7f]"),
    "an empty value": re.compile(r"\A\Z"),
    "a negative number": re.compile(r"\A-[\d.]+\Z"),
    "the value zero": re.compile(r"\A0+\Z"),
    "a decimal number": re.compile(r"\A-?\d*\.\d+\Z"),
    "a number of ten or more digits": re.compile(r"\A\d{10,}\Z"),
    "a space": re.compile(r" "),
    "a quote": re.compile(r"""['"]"""),
    "a symbol": re.compile(r"[!#$%&()*+/;<=>?@\[\\\]^{|}]"),
    "a comma": re.compile(r","),
    "a capital letter": re.compile(r"[A-Z]"),
    "a value that is no number": re.compile(r"[A-Za-z]"),
    "over 100 characters": re.compile(r"\A.{101}", re.DOTALL),
}
_MAX_MARKUP_CHARS = 50_000
_MAX_JSON_CHARS = 4_000
_CLASSES = re.compile(r'class="([^"<>]{1,200}+)"')
_CLASS = re.compile(r"[A-Za-z][\w-]{0,39}")
_FLAG = re.compile(r'"[A-Za-z_]\w{0,39}": ?(?:true|false|null|\[\]|\{\}|0(?=[,}\s])|"[A-Za-z_-]{0,20}")')
_QUOTED = re.compile(r'"([^"]*)"')


def value_features(subject: str, value: str) -> Iterator[Feature]:
    """A masked value has no kind, because its token says nothing about it."""
    return ((subject, kind) for kind in (() if "neo_" in value else _kinds_of(value[:200])))


def reply_features(body: str) -> Iterator[Feature]:
    if body[:100].lstrip().startswith(("{", "[")):
        return map(_flag_feature, _FLAG.findall(body, 0, _MAX_JSON_CHARS))
    return chain.from_iterable(map(_class_features, set(_CLASSES.findall(body, 0, _MAX_MARKUP_CHARS))))


def quoted_words(feature: Feature) -> list[str]:
    """Returns what the feature quotes from the reply: a class, or a member's name and perhaps its value."""
    return _QUOTED.findall(feature[1])


def showable(features: set[Feature], new_body: str) -> set[Feature]:
    """Leaves out the features that N+1's reply lacks, if they may be values that are masked there."""
    if "neo_" not in new_body:
        return features
    in_both = set(reply_features(new_body))
    return {feature for feature in features if feature[0] != REPLY or feature in in_both}


def feature_rank(feature: Feature) -> tuple[bool, bool, int, Feature]:
    """A member with a text comes last, because there may be any number of those."""
    return feature[0] == REPLY, '": "' in feature[1], len(feature[1]), feature


@lru_cache(maxsize=4096)
def _kinds_of(value: str) -> tuple[str, ...]:
    return tuple(kind for kind, pattern in _KINDS.items() if pattern.search(value))


@lru_cache(maxsize=4096)
def _class_features(classes: str) -> tuple[Feature, ...]:
    return tuple((REPLY, f'the class "{name}"') for name in classes.split() if _CLASS.fullmatch(name))


@lru_cache(maxsize=4096)
def _flag_feature(member: str) -> Feature:
    name, _, value = member.partition(":")
    return REPLY, f"{name}: {value.lstrip()}"
