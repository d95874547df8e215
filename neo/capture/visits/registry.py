"""Knows which visit holds which credentials, within limits of count, size and time. It does no I/O and has no clock."""

from collections import OrderedDict
from dataclasses import dataclass, field

from neo.capture import metrics
from neo.capture.metrics import Counters
from neo.capture.visits.digests import CredentialTable, Digest
from neo.files import MEGABYTE
from neo.http.target import Target
from neo.record import Side
from neo.visits import ValueMap, new_visit_id

MAX_VISITS = 10_000
MAX_BYTES = 128 * MEGABYTE
IDLE_SECONDS = 30 * 60
_MAX_CREDENTIALS = 64
_BYTES_PER_CREDENTIAL = 200
_MAX_SHARED = 10_000
_MAX_HOLDERS = 8


@dataclass(eq=False)
class Visit:
    id: str = field(default_factory=new_visit_id)
    steps: int = 0
    last_seen_at: float = 0
    credentials: dict[int, None] = field(default_factory=dict)
    """The one that was used last comes last."""
    unfollowed: str | None = None
    unfollowed_from: int = 0
    """The first step that cannot be followed. Those before it may still wait for their turn."""
    lag: str | None = None
    """Why its steps are no longer compared. They are still copied, because other visits may read what they write."""
    builds: dict[Side, tuple[Target, ValueMap]] = field(default_factory=dict)
    """A visit stays on the hosts that got its first copy."""
    size: int = 0
    is_forgotten: bool = False
    """No later request can join it. The steps that it has are still followed."""

    def why_unfollowed(self, step: int) -> str | None:
        return self.unfollowed if step >= self.unfollowed_from else None


class Registry:
    def __init__(self, table: CredentialTable, counters: Counters) -> None:
        self._table = table
        self._counters = counters
        self._visits: OrderedDict[Visit, None] = OrderedDict()
        """Those that have a credential. The one that was seen last comes last."""
        self._owners: dict[int, Visit] = {}
        self._shared: OrderedDict[int, list[str]] = OrderedDict()
        """For a credential that was issued more than once, the ids of the last visits that got it."""
        self._by_id: dict[str, Visit] = {}
        self._bytes = 0

    def admit(self, carried: list[Digest], now: float, *, was_sampled: bool) -> Visit:
        """Return the visit of a request, which becomes its last step."""
        owners = list(dict.fromkeys(self._owners[each.value] for each in carried if each.value in self._owners))
        shared = [each for each in carried if each.value in self._shared and each.is_session]
        foreign = [each for each in carried if self._is_foreign(each)]
        visit = owners[0] if owners else Visit()
        if not owners:
            self._counters.add(metrics.VISITS_BEGUN)
        if len(owners) > 1 or (shared and not owners):
            ids = [holder for each in shared for holder in self._shared[each.value] if holder in self._by_id]
            for suspect in owners or [visit, *(self._by_id[holder] for holder in ids)]:
                self.end(suspect, "ambiguous")
        elif was_sampled and not owners and not any(each.value in self._shared for each in carried):
            self.end(visit, "evicted")
            foreign += filter(self._table.is_sampled, carried)
        elif foreign:
            self.end(visit, "served_elsewhere" if owners else "began_before")
        visit.steps += 1
        visit.last_seen_at = now
        self._keep(visit, [*foreign, *(each for each in carried if self._owners.get(each.value) is visit)])
        return visit

    def issue(self, visit: Visit, credentials: list[Digest]) -> None:
        own = []
        for each in credentials:
            owner = self._owners.get(each.value, visit)
            if owner is visit and each.value not in self._shared:
                own.append(each)
                continue
            self._release(owner, each.value)
            holders = [*self._shared.pop(each.value, []), owner.id, visit.id]
            self._shared[each.value] = list(dict.fromkeys(holders))[-_MAX_HOLDERS:]
            self._table.mark_shared(each)
            if len(self._shared) > _MAX_SHARED:
                self._shared.popitem(last=False)
        self._keep(visit, own)

    def end(self, visit: Visit, reason: str, from_step: int | None = None) -> None:
        """Follow the visit no further. By default, the steps that it has so far are still followed."""
        from_step = from_step or visit.steps + 1
        if visit.unfollowed is None:
            self._counters.add(metrics.VISITS_UNFOLLOWED, reason)
        if visit.unfollowed is None or from_step < visit.unfollowed_from:
            visit.unfollowed, visit.unfollowed_from = reason, from_step

    def note_lag(self, visit: Visit, reason: str) -> None:
        """Compare neither the step that is about to be copied, nor any later one."""
        if visit.lag is None:
            visit.lag = reason
            self._counters.add(metrics.VISITS_UNFOLLOWED, reason)

    def end_all(self) -> None:
        """Requests went by unseen. Only a visit that comes back is counted, as one whose state was dropped."""
        for visit in list(self._visits):
            self._forget(visit, "gap")

    def resize(self, visit: Visit) -> None:
        """Call this after the visit's maps have changed."""
        if visit in self._visits:
            maps = sum(values.size for _, values in visit.builds.values())
            self._bytes += maps - visit.size
            visit.size = maps
            self._evict()

    def expire(self, now: float) -> None:
        while self._visits and now - (oldest := next(iter(self._visits))).last_seen_at > IDLE_SECONDS:
            for value in oldest.credentials:  # The visit is over, so its visitor starts afresh.
                self._table.remove(value)
            self._forget(oldest, "idle")

    def _is_foreign(self, digest: Digest) -> bool:
        """Whether it stands for state that N+1 was never given."""
        return digest.value not in self._owners and digest.value not in self._shared and self._table.has_state(digest)

    def _keep(self, visit: Visit, credentials: list[Digest]) -> None:
        if not credentials or visit.is_forgotten:
            return
        for each in credentials:
            visit.credentials.pop(each.value, None)
            visit.credentials[each.value] = None
            self._owners[each.value] = visit
        for value in list(visit.credentials)[:-_MAX_CREDENTIALS]:
            self._release(visit, value)
        self._visits[visit] = None
        self._visits.move_to_end(visit)
        self._by_id[visit.id] = visit
        self._evict()

    def _release(self, visit: Visit, value: int) -> None:
        visit.credentials.pop(value, None)
        self._owners.pop(value, None)

    def _evict(self) -> None:
        while len(self._visits) > MAX_VISITS:
            self._forget(next(iter(self._visits)), "count")
        while self._bytes + _BYTES_PER_CREDENTIAL * len(self._owners) > MAX_BYTES:
            self._forget(next(iter(self._visits)), "size")
        self._counters.set(metrics.VISITS_OPEN, len(self._visits))

    def _forget(self, visit: Visit, cause: str) -> None:
        del self._visits[visit], self._by_id[visit.id]
        for value in list(visit.credentials):
            self._release(visit, value)
        self._bytes -= visit.size
        visit.is_forgotten = True
        self._counters.add(metrics.VISITS_EVICTED, cause)
        self._counters.set(metrics.VISITS_OPEN, len(self._visits))
