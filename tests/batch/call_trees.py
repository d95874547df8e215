"""Builds the records of requests that make downstream calls."""

import random
from datetime import timedelta

from msgspec.structs import replace

from tests.support.records import a_record, a_response, an_id


def call(pool, path, *calls, body="", status=200, parent=True):
    return pool, path, calls, a_response(body, status), parent


def tree_records(side, tree, number=0, seed=0):
    """Returns the records of a call tree. The calls of one caller start in a random order."""
    rng, found = random.Random(seed), []

    def add(node, caller, start, length):
        pool, path, calls, response, names_parent = node
        exchange = f"{side}-{len(found)}"
        record = a_record(side, an_id(number), path, response, pool=pool, exchange=exchange, duration_ms=length)
        role = "entry" if caller is None and side == "BASE" else "recorder"
        started = record.started_at + timedelta(milliseconds=start)
        found.append(replace(record, started_at=started, role=role, parent=caller if names_parent else None))
        for at, child in enumerate(rng.sample(calls, len(calls))):
            add(child, exchange, start + (at + 0.2) * length / len(calls), 0.6 * length / len(calls))

    add(tree, None, 0, 1000)
    return found


def shop(*calls, **fields):
    return call("shop", "/cart", *calls, **fields)


def price(number, *calls, **fields):
    return call("pricing", f"/prices/{number}", *calls, **fields)


TAX = call("tax", "/rates?country=de")
