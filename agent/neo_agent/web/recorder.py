"""The agent on build N. It decides which requests are captured, and sends their captures in the background."""

import hmac
import os
import queue
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic, time, time_ns
from typing import Any

from neo_agent import __version__, registry
from neo_agent.envelope import EnvelopeError, Keys
from neo_agent.session import GRACE_SECONDS, TOO_LARGE, Recording, describe_bug, process_id, using
from neo_agent.web.delivery import Delivery
from neo_agent.web.messages import Arrival, Response, refusal, status_response
from neo_agent.web.used_headers import UsedHeaders

_MAX_WAITING = 256
_MAX_WAITING_BYTES = 32 * 1024 * 1024
_SECONDS_BETWEEN_WARNINGS = 60

NOT_A_SANDBOX = refusal(409, "record", "This build runs under `neo-agent record`. A target needs `neo-agent sandbox`.")


@dataclass(slots=True, eq=False)
class Capture:
    request_id: str
    address: str
    recording: Recording
    deadline: float = 0.0


class Recorder:
    """No method raises: whatever goes wrong here costs one pair, and is counted."""

    def __init__(self, keys: Keys) -> None:
        self.keys = keys
        self._used = UsedHeaders()
        self._reset()
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._counts: Counter[str] = Counter()
        self._warned: dict[str, float] = {}
        self._lock = threading.Lock()
        self._queue: queue.Queue[Capture] | None = None
        self._waiting: dict[Capture, int] = {}

    def begin(self, header: str, method: str, arrival: Callable[[], Arrival]) -> Capture | None:
        """Starts a capture if the RequestMirrorCapture header is signed, fresh and not yet used."""
        try:
            if not (signed := self._check(header, method)):
                return None
            capture = Capture(*signed, Recording())
            with capture.recording.guard:
                capture.recording.extras.update(arrival=arrival(), began=time_ns())
            for cause, detail in list(registry.refused.values()):
                capture.recording.lose(cause, detail)
        except Exception as error:
            self._count("agent_error", f"A capture did not start: {describe_bug(error)}.")
            return None
        return capture

    def _check(self, header: str, method: str) -> tuple[str, str] | None:
        words = header.split(" ")
        if not (
            len(words) == 4
            and header.isascii()
            and hmac.compare_digest(words[3], self.keys.sign(words[0], words[1], words[2], method))
        ):
            self._count("header_unsigned", "A capture header is not signed with this MIRROR_SECRET, and is ignored.")
        elif (expires := int(words[1])) < (now := time()):
            self._count("header_expired", "A capture header has expired. Do this host's clock and the entry's agree?")
        elif not self._used.claim(words[3], expires, now):
            self._count("header_reused", "A capture header came a second time, and is ignored.")
        else:
            return words[0], words[2]
        return None

    def finish(self, capture: Capture) -> None:
        try:
            capture.deadline = monotonic() + GRACE_SECONDS
            size = capture.recording.size
            with self._lock:
                if len(self._waiting) < _MAX_WAITING and sum(self._waiting.values()) + size <= _MAX_WAITING_BYTES:
                    self._queue = self._queue or self._start_sending()
                    self._waiting[capture] = size
                    self._queue.put(capture)
                    return
            self._count("queue_full", "A capture is dropped, since too many wait to be sent.")
        except Exception as error:
            self._count("agent_error", f"A capture is dropped: {describe_bug(error)}.")
        capture.recording.is_open = False

    def status(self) -> Response:
        refused = registry.refusal_details()
        return status_response(
            "record", version=__version__, key=self.keys.name, counters=dict(self._counts), refused=refused
        )

    def _start_sending(self) -> queue.Queue[Capture]:
        finished: queue.Queue[Capture] = queue.Queue()
        with using(None):
            threading.Thread(target=self._keep_sending, args=[finished], name="neo-agent", daemon=True).start()
        return finished

    def _keep_sending(self, finished: queue.Queue[Capture]) -> None:
        delivery = Delivery()
        held: list[Capture] = []
        while True:
            with suppress(queue.Empty):
                held.append(finished.get(timeout=0.02 if held else None))
            held = [capture for capture in held if not self._send_if_over(capture, delivery)]

    def _send_if_over(self, capture: Capture, delivery: Delivery) -> bool:
        recording = capture.recording
        if recording.is_open and recording.running and monotonic() < capture.deadline:
            return False
        try:
            delivery.post(capture.address, capture.request_id, self._seal(capture))
            if recording.lost:
                self._count(recording.lost["cause"], f"A capture is lost. {recording.lost['detail']}")
            else:
                self._count("sent")
        except OSError as error:
            self._count("undelivered", f"The entry at {capture.address} did not take a capture: {error}")
        except Exception as error:
            self._count("agent_error", f"A capture is dropped: {describe_bug(error)}.")
        # A thread or a task that the request started may hold the recording for ever.
        recording.calls, recording.backlogs, recording.state, recording.extras = [], [], {}, {}
        with self._lock:
            del self._waiting[capture]
        return True

    def _seal(self, capture: Capture) -> bytes:
        recording = capture.recording
        document: dict[str, Any] = {"lost": None, "process": process_id(), "is_cut": bool(recording.running)}
        with recording.guard:
            for backlog in recording.backlogs:
                recording.catch_up(backlog)
        recording.is_open = False
        if not recording.lost:
            try:
                calls = [call.to_document() for call in sorted(recording.calls, key=lambda call: call.at)]
                return self.keys.seal("capture", capture.request_id, {**recording.extras, **document, "calls": calls})
            except EnvelopeError:
                recording.lost = {"cause": "too_large", "detail": TOO_LARGE}
            except Exception as error:
                recording.lost = {"cause": "agent_error", "detail": describe_bug(error)}
        return self.keys.seal("capture", capture.request_id, {**document, "lost": recording.lost, "calls": []})

    def _count(self, name: str, warning: str | None = None) -> None:
        with self._lock:
            self._counts[name] += 1
        if warning and monotonic() >= self._warned.get(name, 0):
            self._warned[name] = monotonic() + _SECONDS_BETWEEN_WARNINGS
            registry.say(f"{warning} ({name}: {self._counts[name]} in this process)")
