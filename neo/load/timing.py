"""Times the steps of clients. A failure counts once in the totals, under the innermost step that it ended."""

import math
import time
from collections.abc import Callable
from typing import Any

from neo.load.failure import Failure, StopClient
from neo.load.scenarios import function_location
from neo.load.stats import BUILT_IN_OPERATIONS, Cause, Kind
from neo.load.stats_collector import StatsCollector
from neo.load.worker_config import Account


def describe_error(error: BaseException) -> str:
    if isinstance(error, Failure):
        return str(error)
    if isinstance(error, AssertionError):
        return f"assertion failed: {error}".removesuffix(": ")
    return f"{type(error).__name__}: {error.msg if isinstance(error, SyntaxError) else error}".removesuffix(": ")


class StepTimer:
    """Times the steps of one client, and counts its failures."""

    def __init__(self, collector: StatsCollector, deadline: float = math.inf) -> None:
        self.collector = collector
        self.deadline = deadline
        """No step may begin after this second of the run."""
        self.secrets: Callable[[], Account] = dict
        self.awaits_first_success = False
        """True from the login until a scenario's step succeeds. A login alone does not show that the build works."""
        self._has_error = False

    def request(self, name: str) -> "Step":
        return Step(self, "request", self.collector.safe_name(name, self.secrets))

    def block(self, name: str) -> "Step":
        return Step(self, "block", self.collector.safe_name(name, self.secrets))

    def pause(self, seconds: float) -> None:
        remaining = self.deadline - self.collector.now
        time.sleep(max(0, min(seconds, remaining)))  # Locust patches `sleep`, so other clients run meanwhile.
        if seconds > remaining:
            raise StopClient

    def catch_errors(self, name: str, function: Callable[..., Any] | None = None) -> "ErrorCatcher":
        """Return a `with` block for a scenario's `function`, which counts and suppresses whatever it raises."""
        return ErrorCatcher(self, name, function)

    def record_drop(self, name: str, failure: Failure) -> None:
        """Count a connection that ended while no step was waiting on it."""
        name = self.collector.safe_name(name, self.secrets)
        self.collector.record_step("block", name, self.collector.now, None, True)
        self.collector.record_total(self.collector.now, None, True)
        self.count_failure(name, failure)

    def count_failure(self, name: str, error: BaseException, place: str = "") -> None:
        error._counted = True  # type: ignore[attr-defined]
        text = describe_error(error)
        # Neo's own messages hold no credentials. Not redacting them saves CPU when all requests fail.
        if place or not isinstance(error, Failure):
            text = self.collector.redactor.redact(text, self.secrets())
        self.collector.count_cause(Cause(name, text, place, not isinstance(error, Failure | AssertionError)))
        if not self._has_error:
            self._has_error = True
            self.collector.count_client("with_errors")


class Step:
    __slots__ = ("_began", "_kind", "_name", "_timer")

    def __init__(self, timer: StepTimer, kind: Kind, name: str) -> None:
        self._timer, self._kind, self._name = timer, kind, name

    def __enter__(self) -> None:
        self._began = self._timer.collector.now
        if self._began > self._timer.deadline:
            raise StopClient

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        collector, failed = self._timer.collector, error is not None
        ms = (collector.now - self._began) * 1000
        if self._timer.awaits_first_success and not failed and self._is_scenario_step():
            self._timer.awaits_first_success = False
            collector.count_client("with_success")
        if self._kind == "request":
            # Any error other than a Failure is a mistake in the call, so nothing was sent.
            if error is None or (isinstance(error, Failure) and not _is_counted(error)):
                collector.record_step("request", self._name, self._began, ms, failed)
                collector.record_total(self._began, ms, failed)
                if error:
                    self._timer.count_failure(self._name, error)
        elif error is None or isinstance(error, Exception):
            collector.record_step(self._kind, self._name, self._began, ms, failed)
            if isinstance(error, Failure | AssertionError) and not _is_counted(error):
                self._timer.count_failure(self._name, error, collector.scenario_set.error_location(error))
                collector.record_total(self._began, None, True)

    def _is_scenario_step(self) -> bool:
        return self._kind != "scenario" and self._name not in BUILT_IN_OPERATIONS


class ErrorCatcher:
    __slots__ = ("_function", "_name", "_timer")

    def __init__(self, timer: StepTimer, name: str, function: Callable[..., Any] | None) -> None:
        self._timer, self._name, self._function = timer, name, function

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if not isinstance(error, Exception | SystemExit):
            return False
        if not _is_counted(error):
            collector = self._timer.collector
            place = collector.scenario_set.error_location(error)
            if not place and self._function:
                place = function_location(self._function)
            self._timer.count_failure(self._name, error, place)
            collector.record_total(collector.now, None, True)
        return True


def _is_counted(error: BaseException) -> bool:
    return getattr(error, "_counted", False)
