"""Applies the `[compare]` tolerances, which say how close two numbers or two times must be."""

import re
from collections.abc import Callable
from decimal import Decimal

from neo.comparators.noise.timestamps import TIMESTAMP, parse_timestamp
from neo.rules.compare import Tolerance

_NUMBER = re.compile(r"(-?\d{1,3}(?:,\d{3}){1,9}(?:\.\d{1,40})?|-?\d{1,40}(?:\.\d{1,40})?(?:[eE][+-]?\d{1,3})?)")
_TIMESTAMP = re.compile(f"({TIMESTAMP})")


def is_within(rule: Tolerance, base: str, new: str) -> bool:
    """Return whether the texts differ only in numbers, or only in times, that are close enough."""

    def close_numbers(first: str, second: str) -> bool:
        one, other = Decimal(first.replace(",", "")), Decimal(second.replace(",", ""))
        return abs(one - other) <= max(Decimal(str(rule.absolute or 0)), Decimal(str(rule.share)) * abs(one))

    def close_times(first: str, second: str) -> bool:
        one, other = parse_timestamp(first), parse_timestamp(second)
        return one is not None and other is not None and abs(one.seconds - other.seconds) <= rule.seconds

    if rule.time is not None and _differ_only_in(_TIMESTAMP, close_times, base, new):
        return True
    has_size = rule.absolute is not None or rule.relative is not None
    return has_size and _differ_only_in(_NUMBER, close_numbers, base, new)


def _differ_only_in(pattern: re.Pattern[str], close: Callable[[str, str], bool], base: str, new: str) -> bool:
    base_parts, new_parts = pattern.split(base), pattern.split(new)
    return base_parts[::2] == new_parts[::2] and all(map(close, base_parts[1::2], new_parts[1::2]))
