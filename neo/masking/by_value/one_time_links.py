"""Finds the secret in the path of a link that resets a password, confirms an address or invites somebody."""

import re

from neo.masking.hit import Reason, Span
from neo.masking.id_shape import looks_like_id

ONE_TIME_LINK = Reason("token", "path of a one-time link", mask_repeats=True)

_PURPOSES = rb"reset|password|verify|activate|activation|invite|invitation|unsubscribe|magic-link|confirm[_-]?email"
ONE_TIME_LINK_PATTERN = rb"[/_-](?i:(?:%b)s?(?:[_-][a-z]{1,12})?)/" % _PURPOSES

# A user's id or a time may come first, as in `/reset/MQ/<secret>`.
_SEGMENTS_AFTER_THE_PURPOSE = 3
_MIN_SECRET_BYTES = 16
_SEGMENT = re.compile(rb"[\w.~=%:-]++")
_UNLIKE_WORDS = re.compile(rb"\d|[A-Z]{2}")
_FILE = re.compile(rb"\.[a-z][a-z\d]{1,4}\Z")


def link_secrets(text: bytes, start: int, end: int) -> list[Span]:
    spans = []
    for _ in range(_SEGMENTS_AFTER_THE_PURPOSE):
        if not (segment := _SEGMENT.match(text, end)):
            break
        value = segment[0].rstrip(b".:")
        is_random = len(value) >= _MIN_SECRET_BYTES and _UNLIKE_WORDS.search(value) and looks_like_id(value)
        if is_random and not _FILE.search(value[-6:]):
            spans.append((end, end + len(value)))
        if not text.startswith(b"/", segment.end()):
            break
        end = segment.end() + 1
    return spans
