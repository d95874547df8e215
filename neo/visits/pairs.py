"""Holds, within a bounded size, which value of the target stands for which value of the reference."""

import hashlib
from collections import OrderedDict
from typing import NamedTuple

from neo.visits.names import is_small
from neo.visits.scan import Value

MAX_BYTES = 256 * 1024
_MAX_BYTES_OF_MADE_IDS = 8 * 1024 * 1024
_BYTES_PER_PAIR = 400

Key = tuple[str, str]
"""The thing and the value. A value that is not small needs no thing."""


class Counterpart(NamedTuple):
    text: str
    is_issued: bool
    """Both were newly issued, so they compare as equal. Other pairs only keep the visit going."""


def key_of(value: Value) -> Key:
    return (value.thing if is_small(value.text) else "", value.text)


def hash_of(value: Value) -> str:
    return hashlib.sha256(" ".join(key_of(value)).encode(errors="replace")).hexdigest()[:16]


class Pairs:
    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self._max_bytes = max_bytes
        self.size = 0
        self.evicted = 0
        self._forward: OrderedDict[Key, tuple[Key, bool]] = OrderedDict()
        self._backward: dict[Key, Key] = {}

    def __bool__(self) -> bool:
        return bool(self._forward)

    def of_reference(self, value: Value) -> Counterpart | None:
        if not (found := self._forward.get(key := key_of(value))):
            return None
        self._forward.move_to_end(key)
        return Counterpart(found[0][1], found[1])

    def of_target(self, value: Value) -> str | None:
        """Return the reference's value, if the two were issued together."""
        found = self._backward.get(key_of(value))
        return found[1] if found else None

    def were_issued(self) -> set[tuple[str, str]]:
        """Return the issued pairs without their things."""
        return {(reference[1], target[1]) for target, reference in self._backward.items()}

    def add(self, reference: Value, target: Value, *, is_issued: bool) -> None:
        """A value that gets a second counterpart no longer compares as equal. Later copies get the newest one."""
        key, target_key = key_of(reference), key_of(target)
        if old := self._forward.pop(key, None):
            self._forget(key, old[0])
        is_issued = is_issued and target_key not in self._backward and (old is None or old[0] == target_key)
        self._forward[key] = target_key, is_issued
        if is_issued:
            self._backward[target_key] = key
        self.size += _size_of(key, target_key)
        while self.size > self._max_bytes:
            key, (target_key, _) = self._forward.popitem(last=False)
            self._forget(key, target_key)
            self.evicted += 1

    def _forget(self, key: Key, target_key: Key) -> None:
        self.size -= _size_of(key, target_key)
        if self._backward.get(target_key) == key:
            del self._backward[target_key]


class MadeIds(Pairs):
    """The ids that all visits have made on one target. Unlike a token, a record outlives its visit."""

    def __init__(self) -> None:
        super().__init__(_MAX_BYTES_OF_MADE_IDS)


def _size_of(key: Key, target_key: Key) -> int:
    return _BYTES_PER_PAIR + sum(map(len, (*key, *target_key)))
