"""Loads and runs users' comparators from the entry point group `neo.comparators`."""

from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from neo.comparators.core.collector import DifferenceCollector, Place
from neo.comparators.core.limits import CannotCompare
from neo.comparators.core.truncate import truncate_near_change
from neo.difference import Difference

GROUP = "neo.comparators"


class Comparator(NamedTuple):
    """The object that an entry point names. It replaces Neo's own comparators for its media types."""

    media_types: Sequence[str]
    """The media types to handle, such as `text/csv`. A `*` matches any characters."""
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


def compare_with_plugin(name: str, base: str, new: str, collector: DifferenceCollector) -> None:
    def excerpts() -> tuple[str, str]:
        return truncate_near_change(base, new, 800)

    try:
        for found in _installed()[0][name].compare(base, new):
            collector.comparator = str(found.comparator)
            place = Place(str(found.path), str(found.location), str(found.path))
            if found.kind == "changed" and found.base_type == found.new_type:
                collector.changed(place, found.base, found.new, excerpts, found.base_type, found.noise)
            else:
                types = (found.base_type, found.new_type)
                collector.add(found.kind, place, found.base, found.new, types, excerpts, found.noise)
    except Exception as error:
        raise CannotCompare(f'the comparator "{name}" failed ({type(error).__name__})') from None
