"""Recognises a request's value that may be equal on both sides, although only one side has masked it.

A request's value is also masked when its response holds it under a sensitive name. The two responses can disagree.
"""

from neo.mask_token import TOKEN

ONE_SIDED_ECHO = "a request's value was masked on one side only"


def may_be_one_sided_echo(values: tuple[str, str], responses: tuple[str, str]) -> bool:
    """Whether the values differ only by tokens on one side, each of which that side's response may have caused."""
    return any(
        not TOKEN.search(clear) and _fits(masked, clear) and _are_echoes(masked, response)
        for masked, clear, response in zip(values, reversed(values), responses, strict=True)
    )


def _fits(masked: str, clear: str) -> bool:
    """Whether some values in place of the tokens would give the clear text."""
    first, *others = TOKEN.split(masked)[:: TOKEN.groups + 1]
    if not others or not clear.startswith(first):
        return False
    at = len(first)
    for between in others[:-1]:
        if (at := clear.find(between, at + 1)) < 0:
            return False
        at += len(between)
    return clear.endswith(others[-1], at + 1) and at < len(clear)


def _are_echoes(masked: str, response: str) -> bool:
    """A part of a name echoes too, and its token is not that of the whole name."""
    return all(
        ("neo_name_" if token["kind"] == "name" else token[0].rpartition("_")[2]) in response
        for token in TOKEN.finditer(masked)
    )
