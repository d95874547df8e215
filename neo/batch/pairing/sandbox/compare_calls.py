"""Compares the calls of two sides of one request."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

from msgspec.structs import replace

from neo.batch.bounded import clip
from neo.batch.pairing.control_outcome import CheckedDifference
from neo.batch.pairing.sandbox.content import CallDifference, ContentComparer, call_difference
from neo.batch.pairing.sandbox.made_calls import MadeCall, read_calls
from neo.batch.pairing.sandbox.match import Row, RowPairs, match_closest, match_equal, rows_of
from neo.batch.pairing.sandbox.wording import list_excerpt
from neo.difference import ABSENT, Difference, Kind
from neo.masking import Masker
from neo.place import Place, Step
from neo.record import UNCOMPARED, Record
from neo.rules.compare import CompareRules
from neo.sandbox.calls.values import SHARED_POOLS
from neo.text.formatting import count

SANDBOX_CAUSE = "in the sandbox mode, "
"""Begins each cause of an uncompared pair that the verdict quotes."""
_NO_ANSWER = (
    f"{SANDBOX_CAUSE}N+1 made a call that N did not make. It got no answer, so the rest of the request was not "
    "compared: `neo-agent sandbox --read-from` answers such queries, unless they lock rows or pass its limits"
)
_UNDEFINED = "N+1 needs a migration that production's database lacks, so the rest of the request was not compared"
_IF_A_SINK = ". If that only takes metrics or logs, name it with `neo-agent sandbox --ignore`"
_BY_CHANCE = tuple(SANDBOX_CAUSE + UNCOMPARED[reason] for reason in ("no_capture", "no_memory", "expired"))
_MAX_UNFOLDED_CALLS = 12
_WITHHELD = "the values of the calls could not be masked, and were withheld"


@dataclass
class CallComparison:
    base: list[MadeCall] = field(default_factory=list)
    new: list[MadeCall] = field(default_factory=list)
    found: list[CallDifference] = field(default_factory=list)
    uncompared: str | None = None
    has_reply: bool = True
    """False if N+1's reply is no evidence, as after a call that got no answer."""

    @property
    def differences(self) -> list[Difference]:
        return [one.difference for one in self.found]

    @property
    def was_read_from(self) -> bool:
        return any(call.facts.source == "read_from" for call in self.new)

    @property
    def is_long(self) -> bool:
        """Whether both call trees are drawn folded."""
        return max(len(self.base), len(self.new)) > _MAX_UNFOLDED_CALLS

    def find(self, difference: Difference) -> CallDifference | None:
        return self._by_id.get(id(difference))

    def mark(self, checked: CheckedDifference) -> CheckedDifference | None:
        """Adds the evidence on caches. Returns None for a difference that is not in the calls."""
        found = self.find(checked.difference)
        return checked._replace(reader=found.reader) if found else None

    def differing(self, differences: Iterable[Difference]) -> set[MadeCall]:
        return {call for found in map(self.find, differences) if found for call in found.calls}

    @cached_property
    def _by_id(self) -> dict[int, CallDifference]:
        return {id(found.difference): found for found in self.found}


def why_uncompared(record: Record) -> str | None:
    """Returns the cause, in plain words, if the entry or an agent gave up this request."""
    if not (record.sandbox and (reason := record.sandbox.uncompared)):
        return None
    detail = f" ({clip(record.sandbox.detail, 200)})" if record.sandbox.detail else ""
    return f"{SANDBOX_CAUSE}{UNCOMPARED.get(reason, reason)}{detail}{_IF_A_SINK if reason == 'fenced' else ''}"


def will_recur(cause: str) -> bool:
    """Whether the sandbox left a pair uncompared for what the request does, so that its route may never be tested."""
    return cause.startswith((SANDBOX_CAUSE, _UNDEFINED)) and not cause.startswith(_BY_CHANCE)


def compare_calls(
    callers: tuple[Record, Record], records: tuple[list[Record], list[Record]], rules: CompareRules, masker: Masker
) -> CallComparison:
    """`callers` are the entry's records of BASE and of the other side, and `records` those of their calls."""
    if cause := why_uncompared(callers[0]) or why_uncompared(callers[1]):
        return CallComparison(uncompared=cause, has_reply=False)
    try:
        base, new = map(read_calls, _aligned(*records, masker))
    except ValueError:
        return CallComparison(uncompared=_WITHHELD)
    _mark_twins(base, new)
    comparer = _CallComparer(base, new, callers, ContentComparer(rules, masker))
    stop = next((call for call in new if call.facts.source == "none"), None)
    if stop:
        found = list(comparer.compare_until(stop))
        return CallComparison(base, new, found, _UNDEFINED if stop.facts.undefined else _NO_ANSWER, has_reply=False)
    if callers[1].sandbox and callers[1].sandbox.diverged:  # It was one of the driver's own queries.
        return CallComparison(base, new, [], _NO_ANSWER, has_reply=False)
    found = list(comparer.compare_all(_has_failed(callers[0]), _has_failed(callers[1])))
    return CallComparison(base, new, found, comparer.content.uncompared)


def _aligned(base: list[Record], new: list[Record], masker: Masker) -> tuple[list[Record], list[Record]]:
    """Records of other pools are aligned once it is known which two belong together."""
    sides: tuple[list[Record], list[Record]] = [], []
    for pool in sorted({record.pool for record in base + new}):
        ours, theirs = ([record for record in records if record.pool == pool] for records in (base, new))
        own = ours + theirs
        if pool in SHARED_POOLS and [one.request for one in ours] != [one.request for one in theirs]:
            own = list(filter(None, masker.align(own)))
        else:
            own = list(map(masker.for_reading, own))
        sides[0].extend(own[: len(ours)])
        sides[1].extend(own[len(ours) :])
    return sides


def _mark_twins(base: list[MadeCall], new: list[MadeCall]) -> None:
    """The agent compared the queries unmasked, so its word that two are the same is taken."""
    taken = set()
    for call in new:
        if call.facts.source == "same" and call.values is not None:
            call.twin = call.facts.matched
            taken.add(call.twin)
    for call in base:
        call.twin = call.facts.index if call.facts.index in taken else None


def _has_failed(caller: Record) -> bool:
    return caller.response is None or caller.response.status >= 500


class _CallComparer:
    def __init__(
        self, base: list[MadeCall], new: list[MadeCall], callers: tuple[Record, Record], content: ContentComparer
    ) -> None:
        self._base, self._new, self.content = base, new, content
        self._processes = [(caller.sandbox and caller.sandbox.process) or "?" for caller in callers]

    def compare_all(self, base_failed: bool, new_failed: bool) -> Iterator[CallDifference]:
        """A side that failed alone stopped early. The calls that it then lacks follow from that failure."""
        matched: RowPairs = []
        for (_, _, is_write), (base, new) in _by_name(*_without_equal_pools(self._base, self._new)).items():
            equal, dropped, extra = match_equal(rows_of(base), rows_of(new))
            similar: RowPairs = []
            # If one read became many, no two of them are the same read.
            if is_write or len(extra) <= len(dropped) or any(row.call.is_lock for row in dropped):
                similar, dropped, extra = match_closest(dropped, extra)
            matched += equal + similar
            for one, other in similar:
                yield from self._compare_rows(one, other)
            if extra and not (base_failed and not new_failed):
                yield self._count("added", base, new, extra, also=dropped)
            elif dropped and not (new_failed and not base_failed):
                yield self._count("removed", base, new, dropped)
        if base_failed == new_failed:
            yield from _compare_endings(matched)

    def compare_until(self, stop: MadeCall) -> Iterator[CallDifference]:
        """Yields the writes that changed before N+1 diverged, and one difference for the call at which it did."""
        before = [call for call in self._new if call.facts.index < stop.facts.index and call.facts.is_write]
        for base, new in _by_name(self._base, before).values():
            for one, other in match_closest(*match_equal(rows_of(base), rows_of(new))[1:])[0]:
                yield from self._compare_rows(one, other)
        base, new = (
            [call for call in calls if (call.pool, call.name) == (stop.pool, stop.name)]
            for calls in (self._base, [call for call in self._new if call.facts.index <= stop.facts.index])
        )
        if stop.facts.undefined:
            step = Step("clause", stop.facts.undefined)
            missing = call_difference(stop, "read", "added", (None, step.name), (ABSENT, "undefined"), step)
            yield CallDifference(missing, [stop], partial(list_excerpt, base, new))
            return
        # It is a changed call only if it stands where N made one of that name.
        made = (
            rows_of([call for call in calls if (call.pool, call.facts.is_write) == (stop.pool, stop.facts.is_write)])
            for calls in (self._base, [call for call in self._new if call.facts.index < stop.facts.index])
        )
        equal, dropped, _ = match_equal(*made)
        following = [row for row in dropped if equal and row.call.facts.index > equal[-1][0].call.facts.index]
        unused = [row for row in dropped[:1] + following[:1] if row.call.name == stop.name]
        for one, other in zip(unused, rows_of([stop]), strict=False):
            # asyncpg prepares a statement first, so it may diverge before its values are known.
            found = self._compare_rows(one, other._replace(cells=other.cells or one.cells))
            if first := next((each for each in found if not each.difference.noise), None):
                yield first._replace(reader=None)
                return
        yield self._count("added", base, new, rows_of([stop]), is_unanswered=True)

    def _compare_rows(self, base: Row, new: Row) -> Iterator[CallDifference]:
        is_write = new.call.facts.is_write and not new.call.is_lock
        may_fill_cache = not is_write and base.call.operation == new.call.operation
        for found in self.content.compare(base, new, "write" if is_write else "read"):
            yield found._replace(reader=self._reader([new])) if may_fill_cache else found

    def _count(
        self,
        kind: Kind,
        base: list[MadeCall],
        new: list[MadeCall],
        unmatched: list[Row],
        *,
        also: Sequence[Row] = (),
        is_unanswered: bool = False,
    ) -> CallDifference:
        """`also` are reads of N that the added ones have replaced."""
        call = unmatched[0].call
        is_read = not (call.facts.is_write or any(row.call.is_lock for row in unmatched))
        numbers = len(rows_of(base)), len(rows_of(new))
        if is_unanswered and (is_read or numbers[1] <= numbers[0]):
            numbers = 0, 1
        # One more and one fewer are each one finding, whatever the numbers. None at all is another.
        types = "call" if numbers[0] else ABSENT, "call" if numbers[1] else ABSENT
        if is_read:
            types = (ABSENT, "unanswered" if is_unanswered else "call") if kind == "added" else ("call", ABSENT)
        location = "" if is_unanswered or not is_read else self._totals(call.pool)
        difference = call_difference(call, "read" if is_read else "write", kind, numbers, types, location=location)
        reader = None
        if is_read and not also:
            reader = self._reader(unmatched) if kind == "added" else self._processes[0]
        calls = [row.call for row in (*unmatched, *also)]
        return CallDifference(difference, calls, partial(list_excerpt, base, new), reader)

    def _reader(self, rows: list[Row]) -> str | None:
        """A cache would spare the second of two equal reads, so a read that repeats one of N's fills none."""
        if any(row.call.facts.source == "repeated" for row in rows) or len({row.content for row in rows}) < len(rows):
            return None
        return "" if any(row.call.facts.seen for row in rows) else self._processes[1]

    def _totals(self, pool: str) -> str:
        base, new = (
            sum(call.pool == pool and not call.is_bookkeeping for call in calls) for calls in (self._base, self._new)
        )
        unit = ("query", "queries") if pool == "postgresql" else (f"call to {pool}", f"calls to {pool}")
        return f"{count(base, *unit)} became {new:,}" if base != new else ""


def _without_equal_pools(base: list[MadeCall], new: list[MadeCall]) -> tuple[list[MadeCall], list[MadeCall]]:
    """Nearly always, N+1 makes the very same queries in the same order. They then need no matching."""
    for pool in SHARED_POOLS:
        ours, theirs = ([call.twin for call in calls if call.pool == pool] for calls in (base, new))
        if ours == theirs and None not in ours:
            base, new = ([call for call in calls if call.pool != pool] for calls in (base, new))
    return base, new


def _by_name(
    base: list[MadeCall], new: list[MadeCall]
) -> dict[tuple[str, str, bool], tuple[list[MadeCall], list[MadeCall]]]:
    groups: defaultdict[tuple[str, str, bool], tuple[list[MadeCall], list[MadeCall]]] = defaultdict(lambda: ([], []))
    # An agent may count a read that locks as a write. The same read without its lock must still meet it.
    writes = {(call.pool, call.name) for call in base + new if call.facts.is_write and not call.is_lock}
    for side, calls in enumerate((base, new)):
        for call in calls:
            if not call.is_bookkeeping:
                groups[call.pool, call.name, (call.pool, call.name) in writes][side].append(call)
    return groups


def _compare_endings(matched: RowPairs) -> Iterator[CallDifference]:
    """Yields one difference for each way in which the transaction of a write ended otherwise."""
    changed: defaultdict[tuple[str, str], list[tuple[MadeCall, MadeCall]]] = defaultdict(list)
    for one, other in matched:
        if one.call.ending != other.call.ending:
            changed[one.call.ending, other.call.ending].append((one.call, other.call))
    for endings, pairs in changed.items():
        base, new = ([pair[side] for pair in pairs] for side in (0, 1))
        types = endings[0] or ABSENT, endings[1] or ABSENT
        values = endings[0] or "no transaction", endings[1] or "no transaction"
        place = Place((Step("pool", base[0].pool), Step("call", "transaction")))
        difference = call_difference(base[0], "write", "changed", values, types, location=base[0].name)
        difference = replace(difference, path=place.path, place=place)
        yield CallDifference(difference, base + new, partial(list_excerpt, base, new))
