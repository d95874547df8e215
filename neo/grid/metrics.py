"""Defines the router's Prometheus metrics. Labels come from the quota files, never from a request."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from neo.grid.session_counts import Counts, of_kind


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "neo_grid_session_requests_total", "Requests for a new session.", ["outcome"], registry=registry
        )
        self.attempts = Counter(
            "neo_grid_attempts_total", "Times a hub was asked for a session.", ["hub", "outcome"], registry=registry
        )
        self.start_seconds = Histogram(
            "neo_grid_session_start_seconds",
            "From the request to the session, with queue and retries.",
            buckets=(0.1, 0.5, 1, 2, 5, 10, 30, 60, 120, 300),
            registry=registry,
        )
        self.commands = Counter("neo_grid_commands_total", "Commands passed to a hub.", registry=registry)
        self.failed_commands = Counter(
            "neo_grid_failed_commands_total", "Commands that their hub did not answer.", registry=registry
        )
        self.expired = Counter("neo_grid_expired_sessions_total", "Sessions that timed out.", registry=registry)
        self.refused_logins = Counter(
            "neo_grid_refused_logins_total", "Requests with a wrong name or password.", registry=registry
        )
        self.queued = Gauge("neo_grid_queued", "Requests in the queue of this instance.", registry=registry)
        self._sessions = Gauge(
            "neo_grid_sessions", "Running sessions.", ["user", "browser", "version"], registry=registry
        )
        self._hub_sessions = Gauge("neo_grid_hub_sessions", "Running sessions.", ["hub"], registry=registry)
        self._hub_capacity = Gauge("neo_grid_hub_capacity", "The hub's largest count.", ["hub"], registry=registry)
        self._state_down = Gauge("neo_grid_state_down", "1 while --state does not answer.", registry=registry)
        self._broken_files = Gauge("neo_grid_broken_files", "Files that cannot be read.", registry=registry)

    def render(self, running: Counts, capacities: Counts, *, state_down: bool, broken_files: int) -> bytes:
        hub_capacities = of_kind("hub", capacities)
        for gauge, counts in (
            (self._sessions, of_kind("user", running)),
            (self._hub_sessions, {**dict.fromkeys(hub_capacities, 0), **of_kind("hub", running)}),
            (self._hub_capacity, hub_capacities),
        ):
            gauge.clear()
            for labels, count in counts.items():
                gauge.labels(*labels).set(count)
        self._state_down.set(state_down)
        self._broken_files.set(broken_files)
        return generate_latest(self._registry)
