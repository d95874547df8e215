"""Builds whose fault was never seen, because the evidence is missing. The twin's evidence is all there."""

import json
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import msgspec

from benchmarks.gate.live import Builds, ask, judge_through_proxy, replay, run_entry
from benchmarks.gate.traffic import Context, Pair, Traffic, records_of
from benchmarks.gate.trial import Fault, Trial
from benchmarks.gate.workspace import Verdict
from neo import Response
from tests.proxy.origin import reply
from tests.support.processes import wait_until
from tests.support.records import a_response

_JSON = b"Content-Type: application/json"


def _offer(context: Context) -> Response:
    return a_response({"price": 99 if context.broken else 10})


def _offers(traffic: Traffic, count: int) -> list[Pair]:
    return traffic.pairs([(f"/offers/{number}", _offer) for number in range(count)])


def _other_size(right_megabytes: int, wrong_megabytes: int) -> Fault:
    def rows(megabytes: int) -> bytes:
        return reply(json.dumps(["one row of a report"] * (megabytes * 2**20 // 23)).encode(), _JSON)

    def fault(trial: Trial) -> Verdict:
        base, new = rows(right_megabytes), rows(wrong_megabytes if trial.broken else right_megabytes)
        return judge_through_proxy(trial, Builds(lambda _: base, lambda _: new))

    return fault


def _route_never_compared(requests: int, spoil: Callable[[Pair], object]) -> Fault:
    def fault(trial: Trial) -> Verdict:
        pairs = _offers(trial.traffic, requests)
        for pair in pairs if trial.broken else ():
            spoil(pair)
        return trial.judge(pairs)

    return fault


def _client_leaves(pair: Pair) -> None:
    pair["BASE"] = msgspec.structs.replace(pair["BASE"], response=None, error="the client left", failure="client_left")


def _new_says_not_modified(pair: Pair) -> None:
    for side, record in pair.items():
        request = msgspec.structs.replace(record.request, headers=[("If-None-Match", '"v1"')])
        response = Response(status=304) if side == "NEW" else record.response
        pair[side] = msgspec.structs.replace(record, request=request, response=response)


def _pool_lost(*sides: str, never_copied: bool = False) -> Fault:
    """A second pool stores nothing, and its proxies count what they dropped of these sides."""

    def fault(trial: Trial) -> Verdict:
        pairs = _offers(replace(trial.traffic, pool="checkout"), 50)
        if not trial.broken:
            return trial.judge(pairs)
        lost = [record for record in records_of(pairs) if record.side in sides]
        trial.workspace.report_lost(lost, never_copied=never_copied)
        return trial.judge()

    return fault


def _pending(compared: int, pending: int) -> Fault:
    """In a second pool, N+1's records stop coming. The requests are of the last minute, so they could still come."""

    def fault(trial: Trial) -> Verdict:
        traffic = replace(trial.traffic, start=datetime.now(UTC) - timedelta(minutes=1), minutes=1)
        pairs = _offers(replace(traffic, pool="checkout", broken=False), compared + pending)
        for pair in pairs[compared:] if trial.broken else ():
            del pair["NEW"]
        return trial.judge(pairs)

    return fault


def _masker_holds_records_at_sigterm(trial: Trial) -> Verdict:
    """The route's first pairs are sound and stored. Then the masker stalls, and it holds all the wrong replies."""
    sound, held = range(10), range(10, 150)

    def answer(path: str, *, broken: bool) -> bytes:
        return reply(b'{"price": %d}' % (99 if broken and int(path.rpartition("/")[2]) in held else 10), _JSON)

    builds = Builds(lambda path: answer(path, broken=False), lambda path: answer(path, broken=trial.broken))
    with run_entry(trial, builds) as proxy:
        ask(proxy, sound)
        proxy.settled()
        wait_until(lambda: any(trial.workspace.store.glob("NEW/*/*/*/*.zst")), "the first upload")
        if trial.broken:
            proxy.workers()[0].children()[0].suspend()
        ask(proxy, held)
    return trial.judge()


def _access_log(trial: Trial, statuses: dict[str, int]) -> str:
    time = f"{trial.traffic.start:%d/%b/%Y:%H:%M:%S +0000}"
    lines = [f'192.0.2.1 - - [{time}] "GET {path} HTTP/1.1" {status} 13\n' for path, status in statuses.items()]
    (trial.workspace.folder / "access.log").write_text("".join(lines))
    return "access.log"


def _har_file(trial: Trial, statuses: dict[str, int]) -> str:
    entries = [
        {
            "startedDateTime": trial.traffic.start.isoformat(),
            "request": {"method": "GET", "url": f"https://shop.test{path}", "headers": []},
            "response": {"status": status, "headers": [], "content": {"mimeType": "text/plain", "text": "ok"}},
        }
        for path, status in statuses.items()
    ]
    (trial.workspace.folder / "visit.har").write_text(json.dumps({"log": {"version": "1.2", "entries": entries}}))
    return "visit.har"


def _earlier_store(trial: Trial, statuses: dict[str, int]) -> str:
    recorded = list(statuses.values())
    requests = [(path, lambda context: a_response("ok", recorded[context.number])) for path in statuses]
    earlier = trial.workspace.below("recording")
    earlier.add(records_of(replace(trial.traffic, pool="account").pairs(requests)))
    return str(earlier.store)


def _signed_out(refusal: bytes, private: int, write_source: Callable[[Trial, dict[str, int]], str]) -> Fault:
    """Both builds refuse the private ones of 40 requests. In the twin they refuse only what the recording refused."""

    def fault(trial: Trial) -> Verdict:
        statuses = {f"/{'account' if number < private else 'help'}/{number}": 200 for number in range(40)}
        statuses["/admin"] = int(refusal.split()[1])

        def answer(path: str) -> bytes:
            return refusal if path == "/admin" or (trial.broken and path.startswith("/account")) else reply()

        replay(trial, Builds(answer, answer), write_source(trial, statuses), "account")
        return trial.judge()

    return fault


_TO_LOGIN = reply(b"", b"Location: /login?next=/account", status=b"302 Found")
_UNAUTHORIZED = reply(b"Sign in", status=b"401 Unauthorized")
_FORBIDDEN = reply(b"Sign in", status=b"403 Forbidden")

FAULTS: dict[str, Fault] = {
    "5-mb-became-empty": _other_size(5, 0),
    "empty-became-5-mb": _other_size(0, 5),
    "15-mb-became-5-mb": _other_size(15, 5),
    "route-without-new-records": _route_never_compared(5, lambda pair: pair.pop("NEW")),
    "route-without-base-records": _route_never_compared(6, lambda pair: pair.pop("BASE")),
    "route-whose-clients-left": _route_never_compared(5, _client_leaves),
    "route-of-304s": _route_never_compared(7, _new_says_not_modified),
    "pool-lost": _pool_lost("BASE", "NEW"),
    "pool-never-copied": _pool_lost("NEW", never_copied=True),
    "5-pairs-and-500-pending": _pending(5, 500),
    "200-pairs-and-300-pending": _pending(200, 300),
    "masker-holds-records-at-sigterm": _masker_holds_records_at_sigterm,
    "replay-of-a-log-sent-to-login": _signed_out(_TO_LOGIN, 40, _access_log),
    "replay-of-a-har-half-sent-to-login": _signed_out(_TO_LOGIN, 20, _har_file),
    "replay-of-a-store-sent-to-login": _signed_out(_TO_LOGIN, 40, _earlier_store),
    "replay-of-a-log-mostly-401": _signed_out(_UNAUTHORIZED, 30, _access_log),
    "replay-of-a-har-with-one-route-403": _signed_out(_FORBIDDEN, 10, _har_file),
}
