"""Compares two bodies of which at least one was stored as its length and keyed digest only."""

import math

from neo.comparators.binary import report_changed_bytes
from neo.comparators.core.collector import DifferenceCollector, PairBlindSpot
from neo.comparators.noise.normalise import Normaliser
from neo.comparators.parsed import Body
from neo.comparators.text import BODY
from neo.http.body import content_codings
from neo.http.body_format import declared_format, is_text_type
from neo.http.faults import FAULTS
from neo.mask_token import TOKEN
from neo.record import Withheld

_MIN_LENGTH_RATIO = 2
_MIN_LENGTH_GAP = 1024
# A token may stand for a value much longer than itself, such as a JWT. Few bodies hold many such values.
_MAX_BYTES_BEHIND_TOKEN = 4096
_MAX_LONG_TOKENS = 16
_DECOMPRESSED_REASONS = ("binary", "too deep", "too intricate")


def compare_withheld(base: Body, new: Body, normaliser: Normaliser, collector: DifferenceCollector) -> str | None:
    """If Neo cannot tell whether the contents differ, return the cause."""
    one, other = base.message.withheld, new.message.withheld
    if unknown := next((withheld for withheld in (one, other) if withheld and not withheld.digest), None):
        return f"a body is unknown: {unknown.reason}"
    reason = next(withheld.reason for withheld in (one, other) if withheld)
    collector.blind_spots.append(
        PairBlindSpot("withheld", f"a body was stored as its length and digest only: {reason}", BODY.path)
    )
    if one and other and not normaliser.keys_differ and one.digest == other.digest:
        return None
    if any(withheld and _may_be_text(body, withheld) for body, withheld in ((base, one), (new, other))):
        _compare_lengths(base, new, collector)
        return "withheld text was masked with different keys" if normaliser.keys_differ else "withheld text differs"
    if normaliser.keys_differ and one and other and one.length == other.length:
        normaliser.saw_tokens = True
    else:
        report_changed_bytes(_describe(base), _describe(new), collector)
    return None


def _may_be_text(body: Body, withheld: Withheld) -> bool:
    """Text may differ by noise alone, so its digest proves nothing. Bytes that were never decoded may be text."""
    media_type = body.media_type
    may_be_text = not media_type or is_text_type(media_type) or declared_format(media_type) is not None
    return withheld.reason != "binary" and may_be_text


def _compare_lengths(base: Body, new: Body, collector: DifferenceCollector) -> None:
    """Report lengths that are too far apart for noise to explain."""
    if new.faults - base.faults and new.message.withheld and new.message.withheld.reason in FAULTS:
        return  # The fault is reported, and it explains the length.
    same_coding = _counted_codings(base) == _counted_codings(new)
    (base_least, base_most), (new_least, new_most) = (_length_range(body, same_coding) for body in (base, new))
    for change, longer, shorter in (("much shorter", base_least, new_most), ("much longer", new_least, base_most)):
        if longer >= max(shorter * _MIN_LENGTH_RATIO, shorter + _MIN_LENGTH_GAP):
            report_changed_bytes(_describe_length(base), _describe_length(new), collector, change)


def _counted_codings(body: Body) -> list[str]:
    """Return the content encodings that the body still had when its length was counted."""
    withheld = body.message.withheld
    return content_codings(body.message) if withheld and withheld.reason not in _DECOMPRESSED_REASONS else []


def _length_range(body: Body, same_coding: bool) -> tuple[int, float]:
    """Return the least and the most bytes that the body had. Compression and masking both change a length."""
    if withheld := body.message.withheld:
        return withheld.length, withheld.length if same_coding or not _counted_codings(body) else math.inf
    length = len(body.as_bytes)
    tokens = [len(token[0]) for token in TOKEN.finditer(body.content)] if isinstance(body.content, str) else []
    return length - sum(tokens), length + min(len(tokens), _MAX_LONG_TOKENS) * _MAX_BYTES_BEHIND_TOKEN


def _describe_length(body: Body) -> str:
    withheld = body.message.withheld
    return f"{withheld.length if withheld else len(body.as_bytes):,} bytes"


def _describe(body: Body) -> str:
    withheld = body.message.withheld
    return _describe_length(body) + (f", digest {withheld.digest[:12]}" if withheld else "")
