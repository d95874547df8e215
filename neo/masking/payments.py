"""Payment details whose own names say nothing, as in `"card": {"number": ..., "holder": ...}`.

The objects are not masked whole: a `payment` also has an amount, and a `card` may be a tile on a page.
"""

import re

from neo.masking.hit import Hit, Reason
from neo.masking.json_text import SCALAR, scalar_hit

HOLDER_PATTERN = rb'(?:card|bank|payment|payment_?method)"\s*:'

_DETAIL_REASON = Reason("card", "detail of a card, bank or payment", echoes=True)
_FLAT_OBJECT = re.compile(rb"\s*+\{[^{}\xff]{0,2000}+")
_DETAIL = re.compile(
    rb'"(?:number|num|no|account|holder|owner|exp|expiry|expires|expiration|exp(?:iry|iration)?_?date)"\s*+:\s*+(%b)'
    % SCALAR.pattern,
    re.IGNORECASE,
)
_LONG_NUMBER = re.compile(rb'\s*+("[\d .*xX-]{12,24}"|\d{12,19}+)')


def payment_hits(text: bytes, position: int) -> list[Hit]:
    """In the value that begins here."""
    if number := _LONG_NUMBER.match(text, position):
        return [scalar_hit(text, number.span(1), _DETAIL_REASON)]
    found = _FLAT_OBJECT.match(text, position)
    details = _DETAIL.finditer(text, *found.span()) if found else ()
    return [scalar_hit(text, detail.span(1), _DETAIL_REASON) for detail in details]
