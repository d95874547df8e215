"""Measures `neo compare` against a plain DeepDiff and Beautiful Soup script, and how its time grows with size.

    python -m benchmarks.comparing [RECORDING...]

The generated pairs are shop pages and API replies of 20 to 100 KB. All differ by noise (a Date, a request id, a CSRF
token, a nonce, timestamps, a timing), and every tenth also by a price. The real pairs are the pages and the JSON that
N answered with 200 in each recording, by default those in `../shared/cases/apps`. They are stored by `neo import`, so
the store has the places that masking learned.

Each set of pairs is compared once, by a fresh worker and without a control, so no cache meets a pair twice. The time
for a pair is the CPU of all processes while they read, mask, compare and count, with the worker's warming up. What
a run does once is timed apart: it starts, surveys the routes, judges the counts, and makes the examples.

The peer is what a team would first write: DeepDiff on the headers and on parsed JSON, by position; for HTML, a line
diff of Beautiful Soup's `prettify`, with the fast lxml parser. (DeepDiff on the tree itself is several times slower.)
It reads no store, masks nothing and judges no noise. It takes half of the pairs before Neo's run, and half after it.

Growth is timed on a list of objects and on a table, at one size and at ten times that, with three kinds of change.
"""

import difflib
import gc
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from email.utils import format_datetime
from itertools import chain
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import psutil
from bs4 import BeautifulSoup
from deepdiff import DeepDiff
from msgspec.structs import replace

from neo.batch import WindowChoice, compare_store
from neo.comparators import compare
from neo.http.body import media_type
from neo.masking import Masker
from neo.record import SIDES, Record, Request
from neo.rules import Rules
from neo.rules.mask import PersonPlace
from neo.secret import MaskKey
from neo.storage import list_segments, open_store, read_places, read_segment, write_places_once, write_records
from tests.support.processes import NEO
from tests.support.programs import CASES, CASES_ABSENT
from tests.support.records import START, a_record, a_response, an_id

PAIRS = 300
"""The generated pairs of each kind."""
MIN_PAIRS = 50
"""Fewer pairs of a kind would only time the warming up."""
SECRET = "a secret for the benchmark"
KINDS = {"HTML": "text/html", "JSON": "application/json"}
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


def generated(kinds: list[str], ids: Iterable[str], sides: int = 2) -> Iterator[list[Record]]:
    """Yield the masked records of each id. No body repeats. The kinds take turns, and each has every tenth repriced."""
    rng, masker = Random(1), Masker(Rules().mask, MaskKey.from_secret(SECRET.encode()))
    headers = [("Host", "shop.test"), ("Accept", "*/*"), ("User-Agent", "Firefox/130"), ("Accept-Language", "en")]
    for number, mirror_id in enumerate(ids):
        turn, kind = number // len(kinds), kinds[number % len(kinds)]
        items = catalogue(rng.randrange(20_000, 100_000) // (450 if kind == "HTML" else 275), rng)
        shown = (items, items if turn % 10 else repriced(items, len(items)), items)
        request = Request(method="GET", url=f"http://shop.test/{kind.lower()}/{number}?page=1", headers=headers)
        records = (
            replace(reply(kind, own, rng), id=mirror_id, side=side, request=request, duration_ms=rng.uniform(20, 90))
            for side, own in zip(SIDES[:sides], shown, strict=False)
        )
        yield list(map(masker.mask, records))


def recorded(recording: Path) -> tuple[dict[str, list[list[Record]]], list[PersonPlace]]:
    """Return the masked pairs of each kind, and the places that masking learned from the recording."""
    with tempfile.TemporaryDirectory() as folder:
        env = os.environ | {"MIRROR_SECRET": SECRET}
        subprocess.run([*NEO, "import", str(recording), folder], env=env, check=True, stdout=subprocess.DEVNULL)
        store = open_store(folder)
        records = {(one.id, one.side): one for segment in list_segments(store) for one in read_segment(store, segment)}
        places = list(read_places(store))
    pairs: dict[str, list[list[Record]]] = {kind: [] for kind in KINDS.values()}
    for (mirror_id, side), base in records.items():
        new = records.get((mirror_id, "NEW"))
        if side == "BASE" and new and base.response and base.response.status == 200:
            pairs.get(media_type(base.response), []).append([base, new])
    return {kind: pairs[KINDS[kind]] for kind in KINDS if len(pairs[KINDS[kind]]) >= MIN_PAIRS}, places


def peer(base: Record, new: Record) -> object:
    assert base.response and new.response
    headers = DeepDiff(dict(base.response.headers), dict(new.response.headers))
    bodies = base.response.body or "", new.response.body or ""
    if all(body.startswith(("{", "[")) for body in bodies):
        return headers, DeepDiff(json.loads(bodies[0]), json.loads(bodies[1]))
    base_lines, new_lines = (BeautifulSoup(body, "lxml").prettify().splitlines() for body in bodies)
    return headers, list(difflib.unified_diff(base_lines, new_lines))


def peer_seconds(pairs: list[list[Record]]) -> float:
    gc.collect()
    gc.freeze()  # The peer pays for its own garbage, and not for searching what the benchmark holds.
    start = time.process_time()
    for base, new in pairs:
        peer(base, new)
    gc.collect()
    seconds = time.process_time() - start
    gc.unfreeze()
    return seconds


class Run(NamedTuple):
    on_pairs: float
    once: float
    """Both are CPU seconds."""
    issues: int


def run_neo(pairs: list[list[Record]], places: list[PersonPlace]) -> Run:
    def cpu_so_far() -> float:
        workers = (sum(child.cpu_times()[:2]) for child in psutil.Process().children())
        return time.process_time() + sum(os.times()[2:4]) + sum(workers)

    marks: list[float] = []
    with tempfile.TemporaryDirectory() as folder:
        write_records(open_store(folder), chain.from_iterable(pairs))
        write_places_once(open_store(folder), places, START)
        start = cpu_so_far()
        result = compare_store(
            folder,
            WindowChoice(),
            workers=1,
            secret=SECRET.encode(),
            on_progress=lambda done, units: marks.append(cpu_so_far()) if done in (0, units) else None,
        )
        whole, on_pairs = cpu_so_far() - start, marks[-1] - marks[0]
    assert result.delta.totals.pairs == len(pairs)
    return Run(on_pairs, whole - on_pairs, result.delta.totals.issue)


class Rate(NamedTuple):
    pairs: int
    neo: float
    peer: float
    """Both are CPU seconds."""

    def __str__(self) -> str:
        neo_ms, peer_ms = 1000 * self.neo / self.pairs, 1000 * self.peer / self.pairs
        return f"{self.pairs} pairs, Neo {neo_ms:.2f} ms each, the peer {peer_ms:.1f}: {peer_ms / neo_ms:.1f} times"


def total(rates: Iterable[Rate]) -> Rate:
    return Rate(*map(sum, zip(*rates, strict=True)))


def print_rates(recordings: list[Path]) -> None:
    peer_seconds(list(generated(list(KINDS), map(an_id, range(2)))))  # The first calls import and compile.

    def measure(name: str, pairs: list[list[Record]], places: list[PersonPlace], issues: int | None = None) -> Rate:
        before, run, after = peer_seconds(pairs[::2]), run_neo(pairs, places), peer_seconds(pairs[1::2])
        assert issues in (None, run.issues)
        rate = Rate(len(pairs), run.on_pairs, before + after)
        size = sum(len(base.response.body or "") for base, _ in pairs if base.response) / len(pairs)
        print(f"{name} of {size / 1000:.1f} KB: {rate}; {run.once:.1f} s once a run", flush=True)
        return rate

    made = [
        measure(f"Generated {kind}", list(generated([kind], map(an_id, range(PAIRS)))), [], PAIRS // 10)
        for kind in KINDS
    ]
    print(f"All generated: {total(made)}")
    real: dict[str, list[Rate]] = {}
    for recording in recordings:
        by_kind, places = recorded(recording)
        for kind, pairs in by_kind.items():
            name = f"{recording.name.removesuffix('.jsonl.gz')}, {kind}"
            real.setdefault(kind, []).append(measure(name, pairs, places))
    for kind, rates in real.items():
        print(f"All real {kind}: {total(rates)}")
    if not recordings:
        print(f"Real pages are skipped: {CASES_ABSENT}")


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
    print_rates([Path(name) for name in sys.argv[1:]] or sorted(CASES.glob("apps/*.jsonl.gz")))
    print_growth()
