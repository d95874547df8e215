"""What was left out of a source, counted by cause and named."""

from collections import Counter, defaultdict

_PLACES_NAMED = 5


class Skipped:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._places: defaultdict[str, list[str]] = defaultdict(list)

    def add(self, place: str, cause: str) -> None:
        self._counts[cause] += 1
        if self._counts[cause] <= _PLACES_NAMED:
            self._places[cause].append(place)

    def lines(self) -> list[str]:
        return [
            f"{count:,} left out ({', '.join(self._places[cause])}{', ...' if count > _PLACES_NAMED else ''}): {cause}"
            for cause, count in self._counts.items()
        ]
