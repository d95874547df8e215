"""Opens the formats that are nested in a text, so that noise in one part cannot hide a change in another."""

from neo.comparators.core.collector import DifferenceCollector
from neo.comparators.core.named_place import NamedPlace
from neo.comparators.embedded import compare_embedded_json


def compare_nested(base: str, new: str, place: NamedPlace, collector: DifferenceCollector) -> bool:
    """Compare two texts by the format that is nested in both. If there is none, report nothing and return False."""
    return place.kinds != ("body",) and compare_embedded_json(base, new, place, collector)
