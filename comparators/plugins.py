"""Users' comparators, from the entry point group `neo.comparators`."""

from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from neo.comparators.core.collector import Notes, Place
from neo.comparators.core.limits import Unfit
from neo.comparators.core.truncate import around_change
from neo.difference import Difference

GROUP = "neo.comparators"


class Comparator(NamedTuple):
    """What an entry point names. It takes the place of Neo's own comparators for its media types."""

    media_types: Sequence[str]
    """Such as `text/csv`; `*` stands for any text."""
    compare: Callable[[str, str], Iterable[Difference]]


@cache
def _installed() -> tuple[dict[str, Comparator], list[str]]:
    from importlib.metadata import entry_points

    loaded, broken = {}, []
    for entry in sorted(entry_points(group=GROUP), key=lambda entry: entry.name):
        try:
            comparator = entry.load()
            types = comparator.media_types
            patterns = [pattern.lower() for pattern in ([types] if isinstance(types, str) else types)]
            loaded[entry.name] = Comparator(patterns, comparator.compare)
        except Exception as error:
            broken.append(f'the comparator "{entry.name}" could not be loaded ({type(error).__name__})')
    return loaded, broken


def load_failures() -> list[str]:
    return _installed()[1]


def plugin_for(media_type: str) -> str | None:
    for name, comparator in _installed()[0].items():
        if any(fnmatchcase(media_type, pattern) for pattern in comparator.media_types):
            return name
    return None


def compare_with_plugin(name: str, base: str, new: str, notes: Notes) -> None:
    def around() -> tuple[str, str]:
        return around_change(base, new, 800)

    try:
        for found in _installed()[0][name].compare(base, new):
            notes.comparator = str(found.comparator)
            place = Place(str(found.path), str(found.location), str(found.path))
            if found.kind == "changed" and found.base_type == found.new_type:
                notes.changed(place, found.base, found.new, around, found.base_type, found.noise)
            else:
                types = (found.base_type, found.new_type)
                notes.add(found.kind, place, found.base, found.new, types, around, found.noise)
    except Exception as error:
        raise Unfit(f'the comparator "{name}" failed ({type(error).__name__})') from None
