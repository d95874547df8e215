"""Checks a finished run.

- Every answered request is a whole pair in the store, or its record says why not, or a loss is counted in its round.
- The store has every loss that the entry's metrics have, and no record twice.
- A request fails only while production itself has a fault.
- Nothing happens twice for one request, and no copy comes to N+1 with a value of N's.
- No planted secret is in the store or a log.
- `neo compare` finds no issue but the replies that a fault kept from coming.
"""

from collections import Counter, defaultdict
from typing import NamedTuple, get_args

from benchmarks.soak.shop import EMAIL
from benchmarks.soak.sites import Site
from benchmarks.soak.visitors import NUMBER_HEADER
from neo import Record, read_delta
from neo.record import Failure, Side
from tests.proxy.running import SECRET, losses, records
from tests.support.processes import neo, wait_until

_NO_LOSS = ("copies_dropped:unfollowed", "copies_dropped:no_capture", "copies_dropped:lost_capture")
_NO_LOSS += ("records_dropped:not_copied",)
"""A record tells of the first three, and the last repeats the count of its copy."""

_NO_REPLY = {*get_args(Failure), "502"}
"""The recorder answers 502 for a reply that did not come."""


class Round(NamedTuple):
    fault: str
    answered: list[str]
    failures: list[str]
    counted: Counter[str]
    """What the entry's metrics gained."""

    @property
    def losses(self) -> Counter[str]:
        found = Counter[str]()
        for name, count in self.counted.items():
            if name.startswith(("copies_dropped:", "records_dropped:")) and name not in _NO_LOSS:
                found[name.partition(":")[2]] += int(count)
        return found


def audit(site: Site, rounds: list[Round]) -> list[str]:
    for proxy in reversed(site.proxies):
        wait_until(lambda proxy=proxy: proxy.metrics()["spool_bytes"] == 0, "the spool to empty")
        proxy.stop()
    site.collector.stop()
    stored = records(site.store)
    problems = _account_for_requests(site, rounds, stored) + _check_effects(site) + _check_verdict(site)
    exchanges = Counter((record.id, record.side, record.role, record.exchange) for record in stored)
    requests = Counter((number, record.side, record.role) for record in stored if (number := _number_of(record)))
    if repeated := sum(count > 1 for count in (*exchanges.values(), *requests.values())):
        problems.append(f"{repeated} records are stored twice")
    if any(EMAIL in repr(record) for record in stored):
        problems.append("a record holds the planted secret")
    if any(EMAIL in process.log for process in site.logs):
        problems.append("a log holds the planted secret")
    return problems


def _account_for_requests(site: Site, rounds: list[Round], stored: list[Record]) -> list[str]:
    problems, fates, all_fates = [], _fates(stored), Counter[str]()
    for each in rounds:
        all_fates += (own := Counter(fates.get(number, "missing") for number in each.answered))
        if own["missing"] > each.losses.total():
            problems.append(f"{each.fault}: {own['missing']} requests are missing, and {dict(each.losses)} counted")
        if each.failures and each.fault not in site.production_faults:
            problems.append(f"{each.fault}: {len(each.failures)} requests failed, such as {each.failures[:3]}")
    counted = losses(site.store)
    print(f"requests: {all_fates.total():,} answered, {sum(len(each.failures) for each in rounds)} failed")
    print(f"answered: {dict(all_fates.most_common())}; losses in the store: {dict(counted)}")
    if unstored := sum((each.losses for each in rounds), Counter[str]()) - counted:
        problems.append(f"the metrics have losses that the store lacks: {dict(unstored)}")
    return problems


def _fates(stored: list[Record]) -> dict[str, str]:
    """Say for each request's number that its pair is whole, or why its record says that it is not compared."""
    calls = Counter((record.id, record.side) for record in stored if record.parent)
    sides: defaultdict[str, dict[Side, Record]] = defaultdict(dict)
    for record in stored:
        if (number := _number_of(record)) and (record.role == "entry" or record.side not in sides[number]):
            sides[number][record.side] = record
    fates = {}
    for number, own in sides.items():
        notes = [(one, one.sandbox) for one in own.values() if one.sandbox]
        causes = [*(one.unfollowed for one in own.values()), *(note.uncompared for _, note in notes)]
        if cause := next(filter(None, causes), None):
            fates[number] = cause
        elif own.keys() == {"BASE", "NEW"} and all(calls[one.id, one.side] == n.call_records for one, n in notes):
            fates[number] = "whole" if own["NEW"].response else "whole, with a failure of N+1"
    return fates


def _number_of(record: Record) -> str | None:
    return None if record.parent else record.request.header(NUMBER_HEADER.lower())


def _check_effects(site: Site) -> list[str]:
    problems = [f"N+1 refused the copy {copy}" for copy in site.refusals()]
    for effect, counts in site.effects().items():
        if twice := [number for number, count in counts.items() if count > 1]:
            problems.append(f"{len(twice)} requests {effect} twice, such as {twice[:3]}")
        print(f"{counts.total():,} requests {effect}")
    return problems


def _check_verdict(site: Site) -> list[str]:
    path = site.store.parent / "delta.json"
    done = neo("compare", site.store, "--all", "--workers", 1, "-o", path, env={"MIRROR_SECRET": SECRET}, timeout=3600)
    if not path.exists():
        return [f"neo compare failed: {done.stderr}"]
    issues = [finding for finding in read_delta(path).findings if finding.status == "issue"]
    return [
        f"a false issue in {one.pairs} pairs: {one.pool} {one.comparator} {one.kind} {one.path} {one.new_type}"
        for one in issues
        if one.comparator != "status" or _NO_REPLY.isdisjoint([one.base_type, one.new_type])
    ]
