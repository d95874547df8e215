"""Defines the token that replaces a masked value: `neo_<kind>_<JSON type>_<16 hex>`."""

import re

# Every part is bounded, so the standard engine stays linear on captured text.
TOKEN = re.compile(r"neo_(?P<kind>[a-z]{1,20})_(?P<type>string|number|boolean|null|object|array)_[0-9a-f]{16}")


def tokens_to_placeholders(text: str) -> str:
    """Replace each token with `{kind}`, as routes and paths show it."""
    return TOKEN.sub(r"{\g<kind>}", text) if "neo_" in text else text
