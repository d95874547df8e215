"""Faults that one hour shows, and the next has too little traffic to show. The twin is mended, and has plenty."""

from dataclasses import replace

from benchmarks.gate.traffic import Context, Pair, Traffic, minutes_ago
from benchmarks.gate.trial import Fault, Trial
from benchmarks.gate.workspace import ISSUES, Verdict
from neo import Response
from tests.support.records import a_response

_PAIRS_THAT_SHOW_IT = 40
_PAIRS_THAT_CLEAR_IT = 200


def _next_hour(*, wrong_in_one_of: int = 1, sound_pairs: int = 0, build: str = "1.1", pool: str = "shop") -> Fault:
    def offer(context: Context) -> Response:
        return a_response({"price": 99 if context.broken and not context.number % wrong_in_one_of else 10})

    def offers(traffic: Traffic, count: int) -> list[Pair]:
        requests = [(f"/offers/{number}", offer) for number in range(count)]
        return replace(traffic, pool=pool).pairs(requests) if requests else []

    def fault(trial: Trial) -> Verdict:
        first = replace(trial.traffic, seed=f"{trial.seed} earlier", start=minutes_ago(100), broken=True)
        trial.store(offers(first, _PAIRS_THAT_SHOW_IT), first)
        trial.workspace.compare(
            "--since", first.start.isoformat(), "--until", minutes_ago(70).isoformat(), expect=[ISSUES]
        )
        (trial.workspace.folder / "delta.json").rename(trial.workspace.folder / "previous.json")
        second = replace(trial.traffic, new_build=build, broken=False)
        trial.store(offers(second, sound_pairs if trial.broken else _PAIRS_THAT_CLEAR_IT), second)
        return trial.workspace.compare("--after", "previous.json")

    return fault


FAULTS: dict[str, Fault] = {
    "no-traffic": _next_hour(),
    "no-traffic-and-a-new-build": _next_hour(build="1.2"),
    "no-traffic-in-its-pool": _next_hour(pool="checkout"),
    "two-pairs-for-a-rare-issue": _next_hour(wrong_in_one_of=10, sound_pairs=2),
}
