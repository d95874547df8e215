"""Counts the lines, entries and records of a source that were left out, and names the first few of each cause."""

from collections import Counter, defaultdict

_MAX_PLACES = 5


class Skipped:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._places: defaultdict[str, list[str]] = defaultdict(list)

    def add(self, place: str, cause: str) -> None:
        self.counts[cause] += 1
        if self.counts[cause] <= _MAX_PLACES:
            self._places[cause].append(place)

    def format_lines(self) -> list[str]:
        return [
            f"{count:,} left out ({', '.join(self._places[cause])}{', ...' if count > _MAX_PLACES else ''}): {cause}"
            for cause, count in self.counts.items()
        ]
