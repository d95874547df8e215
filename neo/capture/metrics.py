"""The proxy's metrics, and the counters of one process. No label ever holds captured text."""

from typing import NamedTuple, get_args

from neo.loss import SPOOL_DROP_CAUSES
from neo.record import UNCOMPARED, Failure


class Metric(NamedTuple):
    name: str
    help: str
    causes: tuple[str, ...] = ("",)


BY_CHOICE_CAUSES = (
    "upgrade", "event_stream", "one_time_credential", "too_large", "rate_cap", "other_addon", "signed", "filter",
)  # fmt: skip
"""Neo's design or the user's settings leave these requests out, so they do not weaken a verdict."""
AFTER_SPOOL_CAUSES = ("store_refused", "spool_damaged")
"""A record that is dropped for one of these was counted as spooled before."""
_PASSED_CAUSES = ("off", "untagged", "forged_tag", "method", "filter", "unsampled", "addon_error", "worker_died")
_PROCESS_CAUSES = ("addon_error", "worker_died", "shutdown")
_OVERLOAD_CAUSES = ("overloaded", "in_flight_cap", "memory_cap", "masking_behind", "breaker_open")
_MODE_CAUSES = ("unfollowed", "visit_behind", "no_capture", "lost_capture")
_COPY_CAUSES = (*BY_CHOICE_CAUSES, *_OVERLOAD_CAUSES, "upload_cut", *_MODE_CAUSES, *_PROCESS_CAUSES)
_CONTROL_CAUSES = ("in_flight_cap", "breaker_open", "unfollowed", "no_sandbox")
_UNFOLLOWED_CAUSES = (
    "began_before",
    "lost_copy",
    "served_elsewhere",
    "ambiguous",
    "evicted",
    "out_of_order",
    "too_late",
)
_STUB_CAUSES = ("no_match", "lost", "untagged", "forged_tag", "wrong_side", "off", "addon_error")
_RECORD_CAUSES = (
    *("not_copied", "event_stream", "too_large", "overloaded", "memory_cap", "no_sockets", "queue_full", "writer_died"),
    *_PROCESS_CAUSES,
    *SPOOL_DROP_CAUSES,
)

REQUESTS_SEEN = Metric("requests_seen_total", "Requests: passed + recorded + sampled.")
REQUESTS_PASSED = Metric("requests_passed_total", "Requests that were only passed on.", _PASSED_CAUSES)
REQUESTS_RECORDED = Metric("requests_recorded_total", "Requests that came with a tag and were recorded.")
REQUESTS_SAMPLED = Metric("requests_sampled_total", "Requests picked for mirroring: copies sent + copies dropped.")
REQUESTS_REFUSED = Metric("requests_refused_total", "Requests that the proxy refused as malformed.")
COPIES_SENT = Metric("copies_sent_total", "Copies sent to N+1.")
COPIES_DROPPED = Metric("copies_dropped_total", "Sampled requests of which no copy was sent.", _COPY_CAUSES)
COPIES_FAILED = Metric("copies_failed_total", "Copies to which N+1 gave no whole reply.", get_args(Failure))
COPIES_IN_FLIGHT = Metric("copies_in_flight", "Copies that wait for their reply.")
CONTROLS_SENT = Metric("controls_sent_total", "Copies sent to a control.")
CONTROLS_DROPPED = Metric("controls_dropped_total", "Copies not sent to a control.", _CONTROL_CAUSES)
VISITS_BEGUN = Metric("visits_begun_total", "Visits that were sampled.")
VISITS_OPEN = Metric("visits_open", "Visits whose state is kept.")
VISITS_UNFOLLOWED = Metric("visits_unfollowed_total", "Visits not followed to their end.", _UNFOLLOWED_CAUSES)
VISITS_EVICTED = Metric("visits_evicted_total", "Visits whose state was dropped.", ("idle", "count", "size", "gap"))
VISIT_VALUES_EVICTED = Metric("visit_values_evicted_total", "Mapped values that a visit forgot, to stay small.")
STUB_CALLS_ANSWERED = Metric("stub_calls_answered_total", "Calls that the stub answered with what N got.")
STUB_CALLS_REFUSED = Metric("stub_calls_refused_total", "Calls that the stub answered with an error.", _STUB_CAUSES)
STUB_CALLS_MISDIRECTED = Metric("stub_calls_misdirected_total", "Calls of copies that came to --listen.")
SANDBOX_UNCOMPARED = Metric("sandbox_uncompared_total", "Requests that cannot be compared.", tuple(UNCOMPARED))
RECORDS_CAPTURED = Metric("records_captured_total", "Records begun: spooled + dropped + those under way.")
RECORDS_SPOOLED = Metric("records_spooled_total", "Records masked and safe on disk.")
RECORDS_STORED = Metric("records_stored_total", "Records in the store, with those that an earlier run had spooled.")
RECORDS_DROPPED = Metric("records_dropped_total", "Records that will not reach the store.", _RECORD_CAUSES)
UPSTREAM_FAILURES = Metric("upstream_failures_total", "Requests to which the application gave no whole reply.")
ADDON_ERRORS = Metric("addon_errors_total", "Bugs in Neo that were caught; the request went on.")
WORKER_RESTARTS = Metric("worker_restarts_total", "Workers replaced.")
MASKING_RESTARTS = Metric("writer_restarts_total", "Masking processes replaced.")
CLIENTS_TIMED_OUT = Metric("clients_timed_out_total", "Connections closed as their client stalled.", ("head", "send"))
LOG_LINES_DROPPED = Metric("log_lines_dropped_total", "Lines that the log did not take.")
EXPORTED = (
    *(REQUESTS_SEEN, REQUESTS_PASSED, REQUESTS_RECORDED, REQUESTS_SAMPLED, REQUESTS_REFUSED),
    *(COPIES_SENT, COPIES_DROPPED, COPIES_FAILED, COPIES_IN_FLIGHT, CONTROLS_SENT, CONTROLS_DROPPED),
    *(VISITS_BEGUN, VISITS_OPEN, VISITS_UNFOLLOWED, VISITS_EVICTED, VISIT_VALUES_EVICTED, SANDBOX_UNCOMPARED),
    *(STUB_CALLS_ANSWERED, STUB_CALLS_REFUSED, STUB_CALLS_MISDIRECTED),
    *(RECORDS_CAPTURED, RECORDS_SPOOLED, RECORDS_STORED, RECORDS_DROPPED),
    *(UPSTREAM_FAILURES, ADDON_ERRORS, WORKER_RESTARTS, MASKING_RESTARTS, CLIENTS_TIMED_OUT, LOG_LINES_DROPPED),
)
"""`/metrics` serves the sum of each of these over all processes."""

# The processes share these among themselves, and `/metrics` does not serve them.
RECORDS_HANDED_OVER = Metric("handed_over", "Records that the worker has sent to its masking process.")
STEPS_HANDED_OVER = Metric("steps_handed_over", "Steps that the worker has sent to the visits process.")
HEARTBEAT = Metric("heartbeat", "When the worker's event loop last ran, by the monotonic clock.")
RATE_STATE = Metric("rate_state", "The rate cap's state. All workers use the first worker's counter.")

_ALL = (*EXPORTED, RECORDS_HANDED_OVER, STEPS_HANDED_OVER, HEARTBEAT, RATE_STATE)
_INDEXES = {key: index for index, key in enumerate((metric.name, cause) for metric in _ALL for cause in metric.causes)}
COUNTERS_BYTES = 8 * len(_INDEXES)


class Counters:
    """A number for each metric and cause, kept in `COUNTERS_BYTES` bytes of the given memory."""

    def __init__(self, memory: memoryview) -> None:
        self._values = memory.cast("d")

    def add(self, metric: Metric, cause: str = "", count: float = 1) -> None:
        self._values[_INDEXES[metric.name, cause]] += count

    def set(self, metric: Metric, value: float) -> None:
        self._values[_INDEXES[metric.name, ""]] = value

    def get(self, metric: Metric, cause: str = "") -> float:
        return self._values[_INDEXES[metric.name, cause]]

    def total(self, metric: Metric) -> float:
        """The sum over all causes."""
        return sum(self.get(metric, cause) for cause in metric.causes)
