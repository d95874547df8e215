"""Measures recall and false alarms, with regressions planted in recordings of real applications.

    python -m benchmarks.mutations [RECORDING...]

A recording holds the replies of three processes of one build as BASE, NEW and CONTROL, so it has real noise and no
regression. The defaults are Datasette, from the shared cases, and Wagtail, which is recorded first if need be
(`benchmarks.wagtail_recording`). The comparators were written against Datasette, and not against Wagtail.

Each regression of `benchmarks.regressions` is planted in NEW at random places, in a pool of its own: in every pair of
one request, or, for every third, in one of 20 pairs of a route. One more pool holds the recording as it is. All of it
is masked, stored and compared as `neo compare` does, with no rule: once with CONTROL, and once without.

A regression is found if its pool has an issue in just the pairs where it was planted. Any other issue is a false alarm.
"""

import gzip
import re
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from benchmarks.regressions import HTML_REGRESSIONS, JSON_REGRESSIONS, REPLY_REGRESSIONS, Regression
from benchmarks.wagtail_recording import RECORDING, record_wagtail
from neo.batch import WindowChoice, compare_store
from neo.delta import Finding
from neo.http.body import media_type
from neo.masking import Masker
from neo.mirror_id import new_id
from neo.record import Record, Response, Side
from neo.rules import Rules
from neo.secret import MaskKey
from neo.storage import open_store, write_records
from tests.support.programs import ROOT

PLACES_PER_REGRESSION = 6
PAIRS_PER_RARE_TRIAL = 20
SECRET = b"a secret for the benchmark alone"
START = datetime(2026, 1, 5, 10, 17, tzinfo=UTC).timestamp()
CASES = ROOT.parent / "shared" / "cases" / "apps"

Sides = dict[Side, Record]


class Trial(NamedTuple):
    name: str
    planted: list[Sides]
    clean: list[Sides]


def read_recording(path: Path) -> list[Sides]:
    by_id: defaultdict[str, Sides] = defaultdict(dict)
    for line in gzip.decompress(path.read_bytes()).splitlines():
        record = msgspec.json.decode(line, type=Record)
        by_id[record.id][record.side] = record
    return list(by_id.values())


def datasette() -> list[Sides]:
    """The second file's BASE is a third process of the first file's build."""
    first, second = (read_recording(CASES / f"datasette-{version}.jsonl.gz") for version in ("0.65", "1.0a"))
    return [one | {"NEW": replace(other["BASE"], side="NEW")} for one, other in zip(first, second, strict=True)]


def trials(recording: list[Sides], places: int = PLACES_PER_REGRESSION) -> Iterator[Trial]:
    yield Trial("none", [], recording)
    for kind, regressions in (("json", JSON_REGRESSIONS), ("html", HTML_REGRESSIONS), ("", REPLY_REGRESSIONS)):
        candidates = [sides for sides in recording if _reply(sides).body and kind in media_type(_reply(sides))]
        for name, regression in regressions.items():
            rng = Random(name)
            attempts = (_plant(sides, regression, rng) for sides in rng.choices(candidates, k=10 * places))
            for number, sides in zip(range(places), filter(None, attempts), strict=False):
                if number % 3:
                    yield Trial(f"{kind} {name}", [sides], [])
                else:
                    route = [other for other in recording if _route(other) == _route(sides)]
                    yield Trial(f"{kind} {name}", [sides], rng.choices(route, k=PAIRS_PER_RARE_TRIAL - 1))


def _reply(sides: Sides, side: Side = "NEW") -> Response:
    return sides[side].response or Response(status=0)


def _route(sides: Sides) -> str:
    return re.sub(r"\d+", "0", sides["BASE"].request.url.partition("?")[0])


def _plant(sides: Sides, regression: Regression, rng: Random) -> Sides | None:
    try:
        reply = regression(_reply(sides), [_reply(sides, "BASE"), _reply(sides, "CONTROL")], rng)
    except (IndexError, ValueError):
        return None
    return sides | {"NEW": replace(sides["NEW"], response=reply)}


def issues_by_trial(planned: list[Trial], *, control: bool) -> list[tuple[list[Finding], list[Finding]]]:
    """Return, for each trial, the issues that occur only in the planted pairs, and all other issues."""
    masker = Masker(Rules().mask, MaskKey.from_secret(SECRET))
    planted_ids = set()

    def records() -> Iterator[Record]:
        rng = Random(0)
        for number, trial in enumerate(planned):
            for at, sides in enumerate(trial.planted + trial.clean):
                mirror_id = new_id(START, entropy=rng.randbytes(32))
                planted_ids.update([mirror_id] * (at < len(trial.planted)))
                for record in sides.values():
                    if control or record.side != "CONTROL":
                        yield masker.mask(replace(record, id=mirror_id, pool=f"trial-{number}"))

    with tempfile.TemporaryDirectory() as store:
        write_records(open_store(store), records())
        delta = compare_store(store, WindowChoice(), secret=SECRET).delta
    assert delta.totals.pairs == sum(len(trial.planted + trial.clean) for trial in planned)
    results: list[tuple[list[Finding], list[Finding]]] = [([], []) for _ in planned]
    for finding in delta.findings:
        if finding.status == "issue":
            number = int(finding.pool.removeprefix("trial-"))
            only_planted = finding.pairs == len(planned[number].planted) and all(
                example.id in planted_ids for example in finding.examples
            )
            results[number][not only_planted].append(finding)
    return results


def report(application: str, recording: list[Sides]) -> None:
    planned = list(trials(recording))
    total, rare = len(planned) - 1, sum(bool(trial.clean) for trial in planned[1:])
    kinds = len({trial.name for trial in planned[1:]})
    print(f"{application}: {len(recording)} requests; {total} regressions of {kinds} kinds, {rare} in 5% of a route")
    for control in (True, False):
        results = issues_by_trial(planned, control=control)
        missed = [trial for trial, (hits, _) in zip(planned[1:], results[1:], strict=True) if not hits]
        alarms = Counter(f"{alarm.kind} {alarm.path}" for _, alarms in results for alarm in alarms)
        single = sum(len(hits) == 1 for hits, _ in results)
        print(
            f"  {'with' if control else 'without'} a control: recall {1 - len(missed) / total:.1%}, "
            f"{len(alarms)} false alarms, {single / total:.0%} as exactly one finding"
        )
        for trial in missed:
            print(f"    missed: {trial.name} in {trial.planted[0]['NEW'].request.url}")
        for alarm, pools in alarms.most_common():
            print(f"    false alarm in {pools} pools: {alarm}")


def main(paths: list[Path]) -> None:
    if not paths:
        if CASES.exists():
            report("Datasette", datasette())
        report("Wagtail", read_recording(RECORDING if RECORDING.exists() else record_wagtail()))
    for path in paths:
        report(path.name, read_recording(path))


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
