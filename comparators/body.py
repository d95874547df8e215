"""Compares two bodies by their format. If that fails, it compares them as text or bytes and records why."""

from neo.comparators.binary import compare_bytes
from neo.comparators.core.collector import EMPTY, DifferenceCollector, PairBlindSpot
from neo.comparators.core.limits import CannotCompare, too_deep_error
from neo.comparators.core.truncate import truncate, truncate_near_change
from neo.comparators.json.equal_lists import without_equal_lists
from neo.comparators.noise.normalise import Normaliser
from neo.comparators.parsed import Body
from neo.comparators.plugins import compare_with_plugin, load_failures, plugin_for
from neo.comparators.registry import HTML, JSON, JSON_LINES, TEXT, XML
from neo.comparators.text import BODY, compare_text
from neo.comparators.withheld import compare_withheld
from neo.http.body_format import declared_format

# Content alone cannot tell one line of JSON Lines from JSON, nor every piece of HTML from XML.
_COMMON_FORMAT = {frozenset((JSON, JSON_LINES)): JSON_LINES, frozenset((XML, HTML)): HTML}


def are_equal(base: Body, new: Body) -> bool:
    return base.content == new.content and base.message.withheld == new.message.withheld


def have_common_format(base: Body, new: Body) -> bool:
    names = {base.format_name, new.format_name}
    return len(names) == 1 or any(names == {format.name for format in formats} for formats in _COMMON_FORMAT)


def compare_bodies(base: Body, new: Body, normaliser: Normaliser, collector: DifferenceCollector) -> str | None:
    """Compare two bodies. If Neo cannot tell whether they differ, return the cause."""
    if base.message.withheld or new.message.withheld:
        return compare_withheld(base, new, normaliser, collector)
    if isinstance(base.content, str) and isinstance(new.content, str):
        base_text, new_text = normaliser.text(base.content), normaliser.text(new.content)
        if base_text != new_text:
            _compare_texts(base, new, base_text, new_text, collector)
    elif base.content != new.content:
        if cause := base.unreadable or new.unreadable:
            collector.blind_spots.append(PairBlindSpot("fallback", f"a body was compared as bytes: {cause}", BODY.path))
        compare_bytes(base.as_bytes, new.as_bytes, collector)
    return None


def _compare_texts(base: Body, new: Body, base_text: str, new_text: str, collector: DifferenceCollector) -> None:
    start = len(collector)
    collector.blind_spots += [PairBlindSpot("fallback", failure) for failure in load_failures()]
    try:
        if (plugin := plugin_for(base.media_type)) and plugin == plugin_for(new.media_type):
            compare_with_plugin(plugin, base_text, new_text, collector)
        else:
            _compare_documents(base, new, base_text, new_text, collector)
        return
    except CannotCompare as error:
        cause = error.cause
    except RecursionError:
        cause = too_deep_error().cause
    except Exception as error:
        cause = f"a fault in Neo ({type(error).__name__})"
    collector.rewrite_since(start, lambda _: [])
    collector.blind_spots.append(PairBlindSpot("fallback", f"a body was compared as text: {cause}", BODY.path))
    collector.comparator = TEXT.comparator
    compare_text(base_text, new_text, collector)


def _compare_documents(base: Body, new: Body, base_text: str, new_text: str, collector: DifferenceCollector) -> None:
    texts = base_text, new_text
    if not collector.makes_excerpts and declared_format(base.media_type) == declared_format(new.media_type) == "json":
        texts = without_equal_lists(*texts)
    one, other = base.document(texts[0]), new.document(texts[1])
    if (common := _COMMON_FORMAT.get(frozenset((one.format, other.format)))) and "<?xml" not in base_text + new_text:
        one, other = base.document(base_text, common), new.document(new_text, common)
    base_type = one.format.name if base_text.strip() else EMPTY
    new_type = other.format.name if new_text.strip() else EMPTY
    collector.comparator = (other if base_type == EMPTY else one).format.comparator
    if cause := (one.fallback if base_type != EMPTY else None) or (other.fallback if new_type != EMPTY else None):
        if base_type == new_type or not cause.startswith("not "):
            raise CannotCompare(cause)
        collector.blind_spots.append(PairBlindSpot("fallback", f"a body was compared as text: {cause}", BODY.path))
    if base_type == new_type == EMPTY:
        return
    if base_type == new_type:
        one.format.compare(one.value, other.value, collector)
    elif base_type == EMPTY:
        collector.added(BODY, new_text, lambda: ("", truncate(new_text, 800)), new_type)
    elif new_type == EMPTY:
        collector.removed(BODY, base_text, lambda: (truncate(base_text, 800), ""), base_type)
    else:
        types = (base_type, new_type)
        collector.add(
            "type_changed", BODY, base_text, new_text, types, lambda: truncate_near_change(base_text, new_text, 800)
        )
