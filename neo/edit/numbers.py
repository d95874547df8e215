"""Explains a changed number: it is written another way, or was rounded or multiplied."""

import re
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

from neo.edit import Edit, make_edit, quote

NUMBER = re.compile(r"\d{1,20}(?:[.,'’\u00a0\u202f]\d{1,20}){0,6}", re.ASCII)
_NOTATIONS = tuple(
    re.compile(
        rf"(\d+|[1-9]\d{{0,2}}(?:[{groups}'’\u00a0\u202f]\d{{2,3}})*[{groups}'’\u00a0\u202f]\d{{3}})(?:[{point}](\d+))?"
    )
    for point, groups in (".,", ",.")
)
_DECIMAL_SIGNS = {
    (0, 0): "",
    (1, 1): ", with a decimal comma",
    (0, 1): ", from a decimal point to a decimal comma",
    (1, 0): ", from a decimal comma to a decimal point",
}
"""The words for the notations of N and of N+1, given as indexes of `_NOTATIONS`."""
_ONE_NUMBER = re.compile(rf"(\D*?)(-?)({NUMBER.pattern})(\D*)", re.ASCII)
_STEPS = [Decimal(10) ** power for power in range(3, -7, -1)]
_MAX_FACTOR_DIGITS = 4
_MAX_LAST_DIGITS_OFF = Decimal("1.5")
_MAX_ROUNDING_SHARE = Decimal("0.005")


def explain_same_numbers(base: str, new: str) -> tuple[Edit, ...]:
    """Return an edit for each choice of decimal signs under which both texts hold the same numbers in one order."""
    base_numbers, new_numbers = NUMBER.findall(base), NUMBER.findall(new)
    base_rest, new_rest = NUMBER.sub("#", base), NUMBER.sub("#", new)
    has_other_sign = base_rest != new_rest and base_rest.replace("-#", "#") == new_rest.replace("-#", "#")
    if not base_numbers or len(base_numbers) != len(new_numbers) or has_other_sign:
        return ()
    changed = [
        (_readings(one), _readings(other)) for one, other in zip(base_numbers, new_numbers, strict=True) if one != other
    ]
    fitting = [
        words
        for (i, j), words in _DECIMAL_SIGNS.items()
        if all(one[i] is not None and one[i] == other[j] for one, other in changed)
    ]
    if base_rest == new_rest:
        return _explain_decimals(base, new) or tuple(make_edit("number_format", words) for words in fitting)
    return tuple(make_edit("same_numbers", quote(base_rest), quote(new_rest), words) for words in fitting)


def _explain_decimals(base: str, new: str) -> tuple[Edit, ...]:
    """Explain zeros that came or went at the end of a number. Losing them is also what a rounding does to 27.00."""
    numbers = read_pair(base, new)
    if numbers is None or numbers[0] != numbers[1] or base.count(",") != new.count(","):
        return ()
    before, after = (-int(number.as_tuple().exponent) for number in numbers)
    if before == after:
        return ()
    step = format(Decimal(10) ** -after, "f")
    precision = make_edit("decimals", step)
    return (precision, make_edit("rounded", "to the nearest", step)) if after < before else (precision,)


def explain_arithmetic(base: str, new: str) -> tuple[Edit, ...]:
    """Return each rounding that fits, or else the simplest factor. Nothing explains a number that became 0."""
    if (numbers := read_pair(base, new)) is None:
        return ()
    one, other = numbers
    if roundings := _roundings(one, other):
        return roundings
    if one and other:
        for digits in range(1, _MAX_FACTOR_DIGITS + 1):
            factor = Context(digits).divide(other, one)
            if factor != 1 and _is_product(one, other, factor):
                return (make_edit("multiplied", format(factor.normalize(), "f")),)
    return ()


def is_multiplied(base: str, new: str, factor: str) -> bool:
    numbers = read_pair(base, new)
    return numbers is not None and _is_product(*numbers, Decimal(factor))


def is_multiplied_before_rounding(base: str, new: str, factor: str) -> bool:
    """N may have rounded too: 1.644 shows as 1.64, and times 1.1 as 1.81, though 1.64 times 1.1 is 1.80."""
    if (numbers := read_pair(base, new)) is None:
        return False
    exponent = min(int(number.as_tuple().exponent) for number in numbers)
    return exponent < 0 and abs(numbers[0] * Decimal(factor) - numbers[1]) < _MAX_LAST_DIGITS_OFF.scaleb(exponent)


def _is_product(base: Decimal, new: Decimal, factor: Decimal) -> bool:
    """The product may have been rounded to the last digit shown, as a price with tax is."""
    half_a_digit = Decimal(10) ** min(int(base.as_tuple().exponent), int(new.as_tuple().exponent)) / 2
    return abs(base * factor - new) <= min(half_a_digit, abs(new) * _MAX_ROUNDING_SHARE)


def _roundings(base: Decimal, new: Decimal) -> tuple[Edit, ...]:
    found = []
    for step in _STEPS:
        steps = new / step
        if abs(base - new) >= step or steps != steps.to_integral_value() or (step > 1 and abs(base) < step):
            continue
        ways = {
            "to the nearest": 2 * abs(base - new) <= step,
            "down to": (base / step).to_integral_value(ROUND_FLOOR) == steps,
            "up to": (base / step).to_integral_value(ROUND_CEILING) == steps,
        }
        found += [make_edit("rounded", way, format(step, "f")) for way, fits in ways.items() if fits]
    return tuple(found)


def read_pair(base: str, new: str) -> tuple[Decimal, Decimal] | None:
    """Read the one number of each text, if the rest of the texts is equal."""
    one, other = _ONE_NUMBER.fullmatch(base), _ONE_NUMBER.fullmatch(new)
    if one is None or other is None or one.group(1, 4) != other.group(1, 4):
        return None
    for first, second in zip(_readings(one[3]), _readings(other[3]), strict=True):
        if first is not None and second is not None:
            return -first if one[2] else first, -second if other[2] else second
    return None


def _readings(number: str) -> list[Decimal | None]:
    """Read a number with a decimal point, and with a decimal comma."""
    found = (notation.fullmatch(number) for notation in _NOTATIONS)
    return [Decimal(re.sub(r"\D", "", each[1]) + "." + (each[2] or "")) if each else None for each in found]
