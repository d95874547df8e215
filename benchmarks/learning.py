"""Measures masking as a proxy does it, with learning: the CPU for each side of a pair, and the memory over time.

CPU. The pairs of each recording in `../shared/cases/apps` pass through one learner, once and in the order of arrival,
so nothing repeats that did not repeat in the recording. Pages are the HTML replies of 18 to 100 KB. The peer is one
e-mail pattern applied by `re.sub` to the same bodies, in turns with each record.

Memory. Every reply names 20 people that no other does, on a route and in markup of its own. The resident size is taken
after 120,000 people, when the learner is full, and again after ten times as many.
"""

import gzip
import json
import random
import string
import time
from collections import Counter
from pathlib import Path

import msgspec
import psutil
from msgspec.structs import replace

from benchmarks.masking import CASES, PEER, a_record, body_text
from neo.masking import Learner, Masker
from neo.mirror_id import new_id
from neo.record import Record
from neo.rules.mask import MaskRules
from neo.secret import MaskKey

_PEOPLE, _PEOPLE_OF_A_REPLY = 120_000, 20


def a_learner() -> Learner:
    return Learner(Masker(MaskRules(), MaskKey.from_secret(b"benchmark")))


def is_page(record: Record) -> bool:
    is_html = record.response and "html" in (record.response.header("content-type") or "")
    return bool(is_html) and 18_000 <= len(body_text(record)) <= 100_000


def cpu(path: Path) -> None:
    with gzip.open(path) as lines:
        records = [msgspec.json.decode(line, type=Record) for line in lines]
    records = sorted(
        (one for one in records if one.side != "CONTROL" and one.response), key=lambda one: (one.id, one.side)
    )
    learner = a_learner()
    totals: dict[str, Counter[str]] = {"all": Counter(), "pages": Counter()}
    for record in records:
        text, start = body_text(record), time.process_time()
        learner.mask(record)
        masked = time.process_time()
        PEER.sub("", text)
        spent = {record.side: masked - start, "peer": time.process_time() - masked, "bytes": len(text), "count": 1}
        for group in ("all", "pages")[: 1 + is_page(record)]:
            totals[group].update(spent)
    for group, total in totals.items():
        if pairs := total["count"] // 2:
            first, second = (total[side] / pairs * 1000 for side in ("BASE", "NEW"))
            print(
                f"{path.name.partition('.jsonl')[0] + ', ' + group:26} {pairs:5} {total['bytes'] / pairs / 2000:6.1f}"
                f" {first:9.2f} {second:10.2f} {(total['BASE'] + total['NEW']) / total['peer']:12.1f}"
            )


def memory() -> None:
    learner, chance = a_learner(), random.Random(1)

    def word() -> str:
        return "".join(chance.choices(string.ascii_lowercase, k=9))

    for number in range(1, 10 * _PEOPLE // _PEOPLE_OF_A_REPLY + 1):
        names = [f"{word()} {word()}".title() for _ in range(_PEOPLE_OF_A_REPLY)]
        if number % 10:
            record = a_record(json.dumps([{"full_name": name} for name in names]))
        else:
            record = a_record("".join(f'<p class="{word()}"><a class="user">{name}</a>' for name in names), "text/html")
        request = replace(record.request, url=f"http://shop.example/{word()}")
        learner.mask(replace(record, id=new_id(time.time()), request=request))
        if (people := number * _PEOPLE_OF_A_REPLY) in (_PEOPLE, 10 * _PEOPLE):
            print(f"After {people:,} people: {psutil.Process().memory_info().rss / 1e6:.0f} MB")


def main() -> None:
    memory()
    print(f"\n{'Recording':26} {'Pairs':>5} {'KB':>6} {'ms, first':>9} {'ms, second':>10} {'time / peer':>12}")
    for path in sorted((CASES / "apps").glob("*.jsonl.gz")):
        cpu(path)
    if not CASES.exists():
        print(f"Skipped: {CASES} is absent.")


if __name__ == "__main__":
    main()
