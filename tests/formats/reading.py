"""Opens fixtures, checks that nothing was lost, and lists the fields that a format has and that a file fills."""

import hashlib
import json
import os
import shutil
from functools import cache

import msgspec
from msgspec import inspect

from neo.storage import Spool, open_store
from tests.support.processes import wait_until


def uploaded_spool(journals, folder):
    """Put the journals where a proxy would have left them, and return the store that they are uploaded to."""
    store = open_store(str(folder / "store"))
    subfolder = hashlib.sha256(f"{store.address} {os.geteuid()}".encode()).hexdigest()[:16]
    shutil.copytree(journals, folder / "spool" / subfolder)
    spool = Spool(folder / "spool", store.address, 1 << 20)
    wait_until(lambda: spool.counts().taken_over, "the upload")
    spool.close(30)
    return store


def assert_opens_whole(value, stored):
    """All of the stored JSON is in the value that was read from it, which may have gained fields."""
    assert _holds(json.loads(msgspec.json.encode(value)), json.loads(stored))


def _holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and _holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(_holds, whole, part))
    return whole == part


def inner_types(kind):
    """The members of a union, and the items of a list or a dictionary."""
    inner = (*getattr(kind, "types", ()), getattr(kind, "item_type", None), getattr(kind, "value_type", None))
    return [one for one in inner if one]


def all_fields(*formats):
    """Each field as `Class.field`, at any depth."""
    found, pending = set(), list(inspect.multi_type_info(formats))
    while pending:
        kind = pending.pop()
        pending += inner_types(kind)
        for field in kind.fields if isinstance(kind, inspect.StructType) else ():
            if (name := _name(kind.cls, field.name)) not in found:
                found.add(name)
                pending.append(field.type)
    return found


def filled_fields(value):
    """The fields that have another value than their default, so that the file must have had them."""
    if isinstance(value, msgspec.Struct):
        for field in _fields_of(type(value)):
            held = getattr(value, field.name)
            if held != (field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()):
                yield _name(type(value), field.name)
                yield from filled_fields(held)
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from filled_fields(item)


_fields_of = cache(msgspec.structs.fields)


@cache
def _name(kind, field):
    """A request and a response share the fields of a message."""
    owner = next(base for base in reversed(kind.__mro__) if field in vars(base))
    return f"{owner.__name__}.{field}"
