"""Collects a worker's statistics, with a bounded number of names and causes."""

from collections.abc import Callable
from time import perf_counter

from neo.load.plan import Plan
from neo.load.redact import Redactor
from neo.load.scenarios import ScenarioSet
from neo.load.stats import BUILT_IN_OPERATIONS, Cause, Kind, Stats, get_or_add_timings
from neo.load.worker_config import Account

_MAX_NAMES = 500
_MAX_CAUSES = 200
_MAX_CACHED_NAMES = 10_000
_OTHER = "(other)"


class StatsCollector:
    """Collects the statistics of one worker's clients, between one report and the next."""

    def __init__(self, plan: Plan, scenario_set: ScenarioSet, redactor: Redactor) -> None:
        self.plan = plan
        self.scenario_set = scenario_set
        self.redactor = redactor
        self.stats = Stats()
        self.began = perf_counter()
        self.active_clients = 0
        self._interval_seconds = plan.interval_seconds
        self._safe_names: dict[str, str] = {}
        self._names = set(BUILT_IN_OPERATIONS)
        self._causes: dict[tuple[str, ...], Cause] = {}

    @property
    def now(self) -> float:
        return perf_counter() - self.began

    def take_stats(self) -> Stats:
        stats, self.stats = self.stats, Stats()
        return stats

    def count_client(self, key: str) -> None:
        self.stats.clients[key] = self.stats.clients.get(key, 0) + 1

    def record_step(self, kind: Kind, name: str, began: float, ms: float | None, failed: bool) -> None:
        get_or_add_timings(self.stats.steps, (kind, name, self.plan.phase_at(began))).record(ms, failed)

    def record_total(self, began: float, ms: float | None, failed: bool) -> None:
        get_or_add_timings(self.stats.totals, self.plan.phase_at(began)).record(ms, failed)
        get_or_add_timings(self.stats.intervals, int(self.now / self._interval_seconds)).record(ms, failed)

    def count_cause(self, cause: Cause) -> None:
        # All errors from one line of a scenario are one cause, whatever their messages. The first message is shown.
        key = (cause.operation, cause.place or cause.cause, str(cause.mistake))
        if key not in self._causes and (cause.place or len(self._causes) < _MAX_CAUSES):
            self._causes[key] = cause
        cause = self._causes.get(key) or Cause(_OTHER, "further causes", mistake=cause.mistake)
        self.stats.causes[cause] = self.stats.causes.get(cause, 0) + 1

    def safe_name(self, raw_name: str, own_secrets: Callable[[], Account]) -> str:
        """Return the name without credentials, or `(other)` once there are too many different names."""
        if name := self._safe_names.get(raw_name):
            return name
        name = self.redactor.redact(str(raw_name), own_secrets())
        if name not in self._names and len(self._names) >= _MAX_NAMES:
            name = _OTHER
        self._names.add(name)
        if len(self._safe_names) >= _MAX_CACHED_NAMES:
            self._safe_names.clear()
        self._safe_names[raw_name] = name
        return name
