"""Timing a client's steps. A failure counts once in the totals, under the innermost step that it ended."""

import math
import time
from collections.abc import Callable
from time import perf_counter
from typing import Any

from neo.load.failure import Failure, TimeToLeave
from neo.load.plan import Account, Plan
from neo.load.redact import Credentials
from neo.load.scenarios import Script, definition_of
from neo.load.stats import ENTRY_STEPS, Cause, Kind, Tally, timings_at

_MOST_NAMES = 500
_MOST_CAUSES = 200
_MOST_SPELLINGS = 10_000
_OTHER = "(other)"


def describe(error: BaseException) -> str:
    if isinstance(error, Failure):
        return str(error)
    if isinstance(error, AssertionError):
        return f"assertion failed: {error}".removesuffix(": ")
    return f"{type(error).__name__}: {error.msg if isinstance(error, SyntaxError) else error}".removesuffix(": ")


class Ledger:
    """What the clients of one worker have done since its last report."""

    def __init__(self, plan: Plan, script: Script, credentials: Credentials) -> None:
        self.plan = plan
        self.script = script
        self.credentials = credentials
        self.tally = Tally()
        self.began = perf_counter()
        self.present = 0
        self._moment_seconds = plan.moment_seconds
        self._safe_names: dict[str, str] = {}
        self._names = set(ENTRY_STEPS)
        self._causes: dict[tuple[str, ...], Cause] = {}

    @property
    def now(self) -> float:
        return perf_counter() - self.began

    def take(self) -> Tally:
        tally, self.tally = self.tally, Tally()
        return tally

    def count_client(self, what: str) -> None:
        self.tally.clients[what] = self.tally.clients.get(what, 0) + 1

    def note_step(self, kind: Kind, name: str, began: float, ms: float | None, failed: bool) -> None:
        timings_at(self.tally.steps, (kind, name, self.plan.phase_at(began))).note(ms, failed)

    def note_total(self, began: float, ms: float | None, failed: bool) -> None:
        timings_at(self.tally.totals, self.plan.phase_at(began)).note(ms, failed)
        timings_at(self.tally.moments, int(self.now / self._moment_seconds)).note(ms, failed)

    def note_cause(self, cause: Cause) -> None:
        # One line of a scenario is one cause, whatever values its message holds: the first message stands for all.
        key = (cause.operation, cause.place or cause.cause, str(cause.mistake))
        if key not in self._causes and (cause.place or len(self._causes) < _MOST_CAUSES):
            self._causes[key] = cause
        cause = self._causes.get(key) or Cause(_OTHER, "further causes", mistake=cause.mistake)
        self.tally.causes[cause] = self.tally.causes.get(cause, 0) + 1

    def safe_name(self, spelled: str, own: Callable[[], Account]) -> str:
        if name := self._safe_names.get(spelled):
            return name
        name = self.credentials.removed_from(str(spelled), own())
        if name not in self._names and len(self._names) >= _MOST_NAMES:
            name = _OTHER
        self._names.add(name)
        if len(self._safe_names) >= _MOST_SPELLINGS:
            self._safe_names.clear()
        self._safe_names[spelled] = name
        return name


class Meter:
    """One client's use of the ledger."""

    def __init__(self, ledger: Ledger, last_step: float = math.inf) -> None:
        self.ledger = ledger
        self.last_step = last_step
        self.secrets: Callable[[], Account] = dict
        self.awaits_success = False
        """From signing in until a step of a scenario has worked: a login alone proves nothing of the build."""
        self._met_error = False

    def request(self, name: str) -> "Step":
        return Step(self, "request", self.ledger.safe_name(name, self.secrets))

    def block(self, name: str) -> "Step":
        return Step(self, "block", self.ledger.safe_name(name, self.secrets))

    def pause(self, seconds: float) -> None:
        remaining = self.last_step - self.ledger.now
        time.sleep(max(0, min(seconds, remaining)))  # Locust has made it yield to the other clients.
        if seconds > remaining:
            raise TimeToLeave

    def guard(self, name: str, function: Callable[..., Any] | None = None) -> "Guard":
        """A block around a scenario's `function`. Whatever it raises is counted, and goes no further."""
        return Guard(self, name, function)

    def note_drop(self, name: str, failure: Failure) -> None:
        """A connection ended while no step was waiting on it."""
        name = self.ledger.safe_name(name, self.secrets)
        self.ledger.note_step("block", name, self.ledger.now, None, True)
        self.ledger.note_total(self.ledger.now, None, True)
        self.count_failure(name, failure)

    def count_failure(self, name: str, error: BaseException, place: str = "") -> None:
        error._counted = True  # type: ignore[attr-defined]
        text = describe(error)
        # The causes that Neo words itself hold nothing of the client's, and must stay cheap when all requests fail.
        if place or not isinstance(error, Failure):
            text = self.ledger.credentials.removed_from(text, self.secrets())
        self.ledger.note_cause(Cause(name, text, place, not isinstance(error, Failure | AssertionError)))
        if not self._met_error:
            self._met_error = True
            self.ledger.count_client("with_errors")


class Step:
    __slots__ = ("_began", "_kind", "_meter", "_name")

    def __init__(self, meter: Meter, kind: Kind, name: str) -> None:
        self._meter, self._kind, self._name = meter, kind, name

    def __enter__(self) -> None:
        self._began = self._meter.ledger.now
        if self._began > self._meter.last_step:
            raise TimeToLeave

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        ledger, failed = self._meter.ledger, error is not None
        ms = (ledger.now - self._began) * 1000
        if self._meter.awaits_success and not failed and self._kind != "scenario" and self._name not in ENTRY_STEPS:
            self._meter.awaits_success = False
            ledger.count_client("with_success")
        if self._kind == "request":
            # Anything but a Failure is a mistake in the call, and nothing was sent.
            if error is None or (isinstance(error, Failure) and not _is_counted(error)):
                ledger.note_step("request", self._name, self._began, ms, failed)
                ledger.note_total(self._began, ms, failed)
                if error:
                    self._meter.count_failure(self._name, error)
        elif error is None or isinstance(error, Exception):
            ledger.note_step(self._kind, self._name, self._began, ms, failed)
            if isinstance(error, Failure | AssertionError) and not _is_counted(error):
                self._meter.count_failure(self._name, error, ledger.script.place_of(error))
                ledger.note_total(self._began, None, True)


class Guard:
    __slots__ = ("_function", "_meter", "_name")

    def __init__(self, meter: Meter, name: str, function: Callable[..., Any] | None) -> None:
        self._meter, self._name, self._function = meter, name, function

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if not isinstance(error, Exception | SystemExit):
            return False
        if not _is_counted(error):
            ledger = self._meter.ledger
            place = ledger.script.place_of(error) or (definition_of(self._function) if self._function else "")
            self._meter.count_failure(self._name, error, place)
            ledger.note_total(ledger.now, None, True)
        return True


def _is_counted(error: BaseException) -> bool:
    return getattr(error, "_counted", False)
