"""Checks that reading a file lost nothing."""

import json

import msgspec


def assert_opens_whole(value, stored):
    """All of the stored JSON is in the value that was read from it, which may have gained fields."""
    assert _holds(json.loads(msgspec.json.encode(value)), json.loads(stored))


def _holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and _holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(_holds, whole, part))
    return whole == part
