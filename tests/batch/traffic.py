"""Builds varied traffic, for tests that compare whole deltas."""

import random
from datetime import timedelta

import msgspec
from msgspec.structs import replace

from tests.batch.call_trees import price, shop, tree_records
from tests.batch.stores import sides
from tests.support.records import START, a_response


def mixed_traffic(seed, count=150):
    """Returns traffic with many routes, noise, regressions, failures, downstream calls and unpaired records."""
    rng, groups = random.Random(seed), []
    for number in range(count):
        at = START + timedelta(seconds=rng.randrange(170))
        path = rng.choice([f"/items/{number}", f"/users/{rng.choice('abcdef')}{rng.choice('ghijk')}?k{number % 9}="])
        bodies = [{"viewers": rng.randrange(3), f"k{rng.randrange(12)}": 1, "price": 5} for _ in range(3)]
        bodies[1]["price"] += rng.choice([0, 0, 1, 2, 3, 4])
        bodies[1] = rng.choice([bodies[1]] * 20 + [None, a_response(status=500)])
        group = sides(number, *bodies, path=path, at=at)
        groups.append([replace(one, duration_ms=rng.uniform(1, 90), host=f"h{rng.randrange(30)}") for one in group])
    for number in range(count, count + 10):
        groups += [
            tree_records("BASE", shop(price(1)), number),
            tree_records("NEW", shop(*[price(1)] * (number % 3)), number),
        ]
    return groups


def delta_lines(delta):
    """Returns the delta as lines of JSON, without the ledger, which names the segments and so may differ."""
    return msgspec.json.format(msgspec.json.encode(replace(delta, ledger=None))).decode().splitlines()
