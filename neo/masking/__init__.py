"""Turns a captured record into one that may be stored. It does no I/O.

`masker.py` runs the steps. Values are found by their name (`by_name`), by what they look like (`by_value`), and by the
user's paths and selectors (`by_rule.py`). docs/masking.md describes the result.
"""

from neo.masking.masker import Masker

__all__ = ["Masker"]
