"""The running sessions that one instance knows of."""

import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from neo.grid.session_counts import Counts, Tally


@dataclass
class Entry:
    tallies: tuple[Tally, ...]
    heard_at: float
    checked_at: float = float("-inf")


class Ledger:
    def __init__(self) -> None:
        self.entries: dict[str, Entry] = {}
        self.counts: Counter[Tally] = Counter()

    def claim(self, key: str, tallies: tuple[Tally, ...], limits: Counts) -> bool:
        if any(self.counts[tally] >= limit for tally, limit in limits.items()):
            return False
        self.release(key)
        self.entries[key] = Entry(tallies, time.monotonic())
        self.counts.update(tallies)
        return True

    def release(self, key: str) -> None:
        if entry := self.entries.pop(key, None):
            for tally in entry.tallies:
                self.counts[tally] -= 1
                if not self.counts[tally]:
                    del self.counts[tally]

    def touch(self, keys: Iterable[str]) -> None:
        now = time.monotonic()
        for key in keys:
            if entry := self.entries.get(key):
                entry.heard_at = now

    def expire(self, silence: float) -> list[str]:
        oldest = time.monotonic() - silence
        expired = [key for key, entry in self.entries.items() if entry.heard_at < oldest]
        for key in expired:
            self.release(key)
        return expired
