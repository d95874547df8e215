"""Measures how fast masking is, whether its time is linear, and how much it masks that it should not.

Speed is CPU time for `Masker.mask` on whole records, heads included, over the bytes of their bodies. Each workload
alternates with a peer, which is one ordinary e-mail pattern applied by `re.sub`. The best of five rounds counts for
both. The Datasette recordings and the Firefox HAR are real traffic, read from `../shared/cases` where that exists. The
shop's records are generated, with a browser's headers and cookies.

Awkward input is masked at 100 KB and at 500 KB: linear time gives a ratio near 5, and quadratic time 25. At 5 MB and
at 16 MB, the largest body that is read, much of it exceeds the work budget and is withheld. A star marks those runs.

The share of wrongly masked values counts the values of the Datasette recordings (JSON scalars, CSV cells, texts,
attributes, headers and URLs) that masking changed, other than the customers' names, e-mail addresses and phone numbers.
"""

import json
import random
import re
import time
from collections.abc import Callable
from pathlib import Path

from neo.masking import Masker
from neo.masking.preview import standalone_record
from neo.record import Record, Request, Response
from neo.rules.mask import MaskRules
from neo.secret import MaskKey
from neo.sources.har import read_har
from neo.sources.skipped import Skipped
from tests.masking.awkward import AWKWARD
from tests.masking.ordinary import recorded, wrongly_masked

CASES = Path(__file__).resolve().parents[2] / "shared" / "cases"
PEER = re.compile(r"[\w.+-]+@[\w-]+\.[\w.-]+")
_WORDS = "oak desk lamp with a brass arm and linen shade ships in two days from our own workshop".split()  # noqa: SIM905
_BROWSER = [
    ("Host", "shop.example"),
    ("User-Agent", "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/126.0 Safari/537.36"),
    ("Accept", "application/json, text/plain, */*"),
    ("Accept-Language", "en-GB,en;q=0.9"),
    ("Accept-Encoding", "gzip, deflate, br"),
    ("Referer", "https://shop.example/search?q=desk%20lamp&page=2"),
    ("Cookie", "session=9f8e7d6c5b4a39281706f5e4d3c2b1a0; _ga=GA1.2.1234567890.1700000000; lang=en"),
    ("X-Forwarded-For", "203.0.113.7"),
]


def a_record(body: str, content_type: str = "application/json") -> Record:
    headers = [("Content-Type", content_type), ("Cache-Control", "no-store"), ("Date", "Mon, 05 Jan 2026 10:17:00 GMT")]
    return standalone_record(
        Request(method="GET", url="http://shop.example/api/orders/7?view=full", headers=_BROWSER),
        Response(status=200, headers=headers, body_base64=body.encode()),
    )


def shop_workloads() -> dict[str, list[Record]]:
    rng = random.Random(5)

    def items(count: int) -> list[dict[str, object]]:
        return [
            {
                "id": rng.randrange(10**6),
                "name": " ".join(rng.sample(_WORDS, 3)),
                "description": " ".join(rng.choices(_WORDS, k=18)),
                "price": rng.randrange(10**5) / 100,
                "updated_at": f"2026-01-05T10:{rng.randrange(60):02}:00Z",
                "url": f"https://shop.example/items/{rng.randrange(10**6)}",
            }
            for _ in range(count)
        ]

    def customer(number: int) -> dict[str, object]:
        return {
            "id": number,
            "name": f"Ada Berg{number}",
            "email": f"ada{number}@example.com",
            "phone": "+1 202-555-0127",
        }

    bodies: dict[str, Callable[[int], object]] = {
        "5 KB of products": lambda _: items(19),
        "5 KB order with its customer": lambda number: {"customer": customer(number), "items": items(18)},
        "100 KB of products": lambda _: items(380),
        "5 KB of nothing but customers": lambda _: [customer(number) for number in range(52)],
    }
    return {name: [a_record(json.dumps(body(number))) for number in range(30)] for name, body in bodies.items()}


def real_workloads() -> dict[str, list[Record]]:
    if not CASES.exists():
        return {}
    datasette = [record for path in sorted((CASES / "apps").glob("datasette-*.jsonl.gz")) for record in recorded(path)]
    entries = read_har(CASES / "har" / "firefox.har", Skipped())
    browsed = [standalone_record(entry.request, entry.response) for entry in entries]

    def of_type(records: list[Record], word: str) -> list[Record]:
        return [
            record for record in records if word in ((record.response and record.response.header("content-type")) or "")
        ]

    return {
        "Datasette, all": datasette,
        "Datasette pages": of_type(datasette, "html"),
        "Datasette JSON": of_type(datasette, "json"),
        "Firefox HAR, text bodies": of_type(browsed, "text/") + of_type(browsed, "script"),
        "Firefox HAR as one JSON body": [a_record((CASES / "har" / "firefox.har").read_text())],
    }


def cpu_seconds(work: Callable[..., object], inputs: list) -> float:  # type: ignore[type-arg]
    start = time.process_time()
    for item in inputs:
        work(item)
    return time.process_time() - start


def timed(masker: Masker, record: Record) -> tuple[float, bool]:
    """Return the CPU seconds, and whether the body was withheld."""
    start = time.process_time()
    response = masker.mask(record).response
    return time.process_time() - start, bool(response and response.withheld)


def body_text(record: Record) -> str:
    assert record.response
    return record.response.body or (record.response.body_base64 or b"").decode(errors="replace")


def main() -> None:
    masker = Masker(MaskRules(), MaskKey.from_secret(b"benchmark"))
    print(f"{'Workload':32} {'KB each':>8} {'µs each':>8} {'MB/CPU s':>9} {'time / peer':>12}")
    for name, records in (real_workloads() | shop_workloads()).items():
        texts = [body_text(record) for record in records]
        turns = [
            (cpu_seconds(masker.mask, records), cpu_seconds(lambda text: PEER.sub("", text), texts)) for _ in range(5)
        ]
        own, peer = map(min, zip(*turns, strict=True))
        size, count = sum(len(text.encode()) for text in texts), len(records)
        print(
            f"{name:32} {size / count / 1000:8.1f} {own / count * 1e6:8.0f} {size / own / 1e6:9.1f} {own / peer:12.2f}"
        )

    print(f"\n{'Awkward input':32} {'s, 0.1 MB':>9} {'s, 0.5 MB':>9} {'ratio':>6} {'s, 5 MB':>9} {'s, 16 MB':>9}")
    for name, (content_type, make) in AWKWARD.items():
        runs = [timed(masker, a_record(make(size), content_type)) for size in (10**5, 5 * 10**5, 5 * 10**6, 16 * 10**6)]
        cells = [f"{seconds:8.3f}{'*' if is_withheld else ' '}" for seconds, is_withheld in runs]
        print(f"{name:32}", *cells[:2], f"{runs[1][0] / runs[0][0]:6.1f}", *cells[2:])

    for path in sorted((CASES / "apps").glob("datasette-*.jsonl.gz")):
        wrong, ordinary = wrongly_masked(recorded(path), masker)
        print(
            f"\n{path.name}: {len(wrong):,} of {ordinary:,} ordinary values masked ({len(wrong) / ordinary:.4%})",
            end="",
        )
    print()


if __name__ == "__main__":
    main()
