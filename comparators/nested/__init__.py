"""Opens the formats that are nested in a text, so that noise in one part cannot hide a change in another.

The collector offers every changed text here before it looks for noise. A format reports what differs inside through the
same collector, so the texts in it are opened in turn. What stands around the opened part is still compared.
"""

from collections.abc import Callable
from typing import NamedTuple

from neo.comparators.core.collector import DifferenceCollector, OpenNested, PairBlindSpot, TextPair
from neo.comparators.core.limits import MAX_NESTED_CHARS, MAX_NESTED_FORMATS, CannotCompare, too_deep_error
from neo.comparators.core.named_place import NamedPlace, safe_text
from neo.comparators.nested.code import compare_literals, looks_like_code
from neo.comparators.nested.document import compare_documents, looks_like_document
from neo.comparators.nested.events import compare_events, looks_like_events
from neo.comparators.nested.react import compare_payloads, looks_like_payload
from neo.comparators.nested.url import compare_queries, has_query


class _NestedFormat(NamedTuple):
    may_be_in: Callable[[str, NamedPlace], bool]
    """A quick test, which both texts must pass."""
    compare: OpenNested


_FORMATS = (
    _NestedFormat(looks_like_payload, compare_payloads),
    _NestedFormat(looks_like_events, compare_events),
    _NestedFormat(looks_like_document, compare_documents),
    _NestedFormat(looks_like_code, compare_literals),
    _NestedFormat(has_query, compare_queries),
)


def compare_nested(texts: TextPair, collector: DifferenceCollector) -> bool:
    """Compare two texts by the format that is nested in both. If there is none, report nothing and return False."""
    base, new, place, _ = texts
    formats = [one for one in _FORMATS if one.may_be_in(base, place) and one.may_be_in(new, place)]
    if not formats:
        return False
    start = len(collector)
    collector.open_formats += 1
    try:
        _check_limits(texts, collector)
        return any(format.compare(texts, collector) for format in formats)
    except CannotCompare as error:
        cause = error.cause
    except RecursionError:
        cause = too_deep_error().cause
    finally:
        collector.open_formats -= 1
    collector.rewrite_since(start, lambda _: [])
    _report_unopened(texts.place, cause, collector)
    return False


def _check_limits(texts: TextPair, collector: DifferenceCollector) -> None:
    if collector.open_formats > MAX_NESTED_FORMATS:
        raise CannotCompare(f"more than {MAX_NESTED_FORMATS} formats are nested")
    if max(len(texts.base), len(texts.new)) > MAX_NESTED_CHARS:
        raise CannotCompare(f"larger than {MAX_NESTED_CHARS // 1_000_000} MB")


def _report_unopened(place: NamedPlace, cause: str, collector: DifferenceCollector) -> None:
    """Name only the outermost step, since a blind spot's path does not lose the words that the other side masked."""
    path = safe_text(NamedPlace(collector.whole_place(place).steps[:1]).path)
    if not any(known.kind == "fallback" and known.path == path for known in collector.blind_spots[-1:]):
        collector.blind_spots.append(PairBlindSpot("fallback", f"a nested format was compared as text: {cause}", path))
