"""Measures pairs per CPU second against a plain DeepDiff and Beautiful Soup script, and how time grows with size.

    python -m benchmarks.comparing

The pairs are generated shop pages and API replies of 20 to 100 KB, half HTML and half JSON. All differ by noise (a
Date, a request id, a CSRF token, a nonce, timestamps, a timing), and every tenth also by a price. Both programs start
from the text of both bodies and take turns, pair by pair, so that they meet the same load on the machine.

The peer is what a team would first write: DeepDiff on the headers and on parsed JSON, by position; for HTML, a line
diff of Beautiful Soup's `prettify`, with the fast lxml parser. (DeepDiff on the tree itself is several times slower.)
It judges no noise.

Growth is timed on a list of objects and on a table, at one size and at ten times that, with three kinds of change.
"""

import difflib
import gc
import json
import time
from collections import Counter
from collections.abc import Callable
from datetime import timedelta
from email.utils import format_datetime
from functools import partial
from random import Random
from typing import Any

from bs4 import BeautifulSoup
from deepdiff import DeepDiff

from neo.comparators import compare
from neo.record import Record
from tests.support.records import START, a_record, a_response

PAIRS = 80
WORDS = ["oak", "lamp", "steel", "desk", "mini", "blue", "cable", "chair", "eco", "mug", "green", "shelf"]

Item = dict[str, Any]


def catalogue(size: int, rng: Random) -> list[Item]:
    return [
        {
            "id": 1000 + number,
            "title": " ".join(rng.choices(WORDS, k=4)),
            "price": {"amount": rng.randrange(100, 50_000) / 100, "currency": "EUR"},
            "in_stock": rng.random() < 0.9,
            "tags": rng.sample(WORDS, 3),
            "seller": {"id": rng.randrange(900), "rating": rng.randrange(10, 50) / 10},
            "summary": " ".join(rng.choices(WORDS, k=14)),
        }
        for number in range(size)
    ]


def row(item: Item) -> str:
    tags = "".join(f'<a class="tag" href="/tags/{tag}">{tag}</a> ' for tag in item["tags"])
    return f"""
      <tr class="item">
        <td><a href="/items/{item["id"]}"><img src="/photos/{item["id"]}.jpg" alt=""> {item["title"]}</a></td>
        <td class="price">{item["price"]["amount"]}</td><td>{tags}</td><td><p>{item["summary"]}</p></td>
      </tr>"""


def reply(kind: str, items: list[Item], rng: Random) -> Record:
    now = START + timedelta(seconds=rng.random() * 3)
    request_id, csrf, nonce = (rng.randbytes(16).hex() for _ in range(3))
    took = round(rng.random() * 90, 3)
    headers = [("Date", format_datetime(now, usegmt=True)), ("X-Request-Id", request_id), ("Cache-Control", "no-cache")]
    if kind == "JSON":
        meta = {"request_id": request_id, "generated_at": now.isoformat(), "took_ms": took}
        return a_record(response=a_response({"meta": meta, "items": items}, headers=headers))
    page = f"""<!doctype html><html lang="en"><head><title>Shop</title><meta name="csrf-token" content="{csrf}">
      <link rel="stylesheet" href="/shop.css"><script nonce="{nonce}">start();</script></head><body><div id="page">
      <header><nav>{"".join(f'<a href="/{word}">{word}</a> ' for word in WORDS)}</nav></header>
      <main><form action="/cart"><input type="hidden" name="csrf_token" value="{csrf}">
      <table>{"".join(map(row, items))}</table></form></main>
      <footer>Rendered in {took} ms at {now:%Y-%m-%d %H:%M:%S} UTC</footer></div></body></html>"""
    return a_record(response=a_response(page, headers=headers))


def repriced(items: list[Item], every: int) -> list[Item]:
    price = {"amount": 0.01, "currency": "EUR"}
    return [item | {"price": price} if at % every == every // 2 else item for at, item in enumerate(items)]


def peer(base: Record, new: Record) -> object:
    assert base.response and base.response.body and new.response and new.response.body
    headers = DeepDiff(dict(base.response.headers), dict(new.response.headers))
    bodies = base.response.body, new.response.body
    if bodies[0].startswith("{"):
        return headers, DeepDiff(json.loads(bodies[0]), json.loads(bodies[1]))
    base_lines, new_lines = (BeautifulSoup(body, "lxml").prettify().splitlines() for body in bodies)
    return headers, list(difflib.unified_diff(base_lines, new_lines))


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    gc.collect()  # The time includes collecting the garbage that the work made.
    return time.process_time() - start


def print_rates() -> None:
    rng = Random(1)
    for kind in ("HTML", "JSON"):
        warm_up = reply(kind, catalogue(3, rng), rng), reply(kind, catalogue(3, rng), rng)
        compare(*warm_up)
        peer(*warm_up)
    gc.collect()
    gc.freeze()
    ours: Counter[str] = Counter()
    theirs: Counter[str] = Counter()
    for number in range(PAIRS):
        kind, bytes_per_item = (("HTML", 450), ("JSON", 275))[number % 2]
        items = catalogue(rng.randrange(20_000, 100_000) // bytes_per_item, rng)
        has_regression = number % 20 < 2
        pair = reply(kind, items, rng), reply(kind, repriced(items, len(items)) if has_regression else items, rng)
        ours[kind] += cpu_seconds(partial(compare, *pair))
        theirs[kind] += cpu_seconds(partial(peer, *pair))
        assert sum(not difference.noise for difference in compare(*pair).differences) == has_regression
    for name, count, own, other in (
        *((kind, PAIRS / 2, ours[kind], theirs[kind]) for kind in ours),
        ("All", PAIRS, ours.total(), theirs.total()),
    ):
        print(
            f"{name}: Neo {count / own:,.0f} pairs a CPU second, the peer {count / other:.1f}: {other / own:.0f} times"
        )


def print_growth() -> None:
    edits: dict[str, Callable[[list[Item]], list[Item]]] = {
        "one item inserted, one in 100 changed": lambda items: [items[0] | {"id": 1}, *repriced(items, 100)],
        "every item changed": lambda items: repriced(items, 1),
        "shuffled": lambda items: Random(2).sample(items, len(items)),
    }
    for kind, size in (("JSON", 50_000), ("HTML", 5_000)):
        for name, edit in edits.items():
            seconds = []
            for items in (catalogue(size // 10, Random(1)), catalogue(size, Random(1))):
                pair = reply(kind, items, Random(3)), reply(kind, edit(items), Random(4))
                start = time.process_time()
                comparison = compare(*pair)
                seconds.append(time.process_time() - start)
                assert not comparison.uncompared
                assert all(spot.kind == "limit" for spot in comparison.blind_spots), comparison.blind_spots
            print(f"{kind}, {size:,} items, {name}: {seconds[1]:.2f} s, {seconds[1] / seconds[0]:.1f} times a tenth")


if __name__ == "__main__":
    print_rates()
    print_growth()
