"""Visitors who ask at a steady rate. Each request has a number of its own, by which the audit finds its records."""

import contextlib
import http.client
import itertools
import json
import threading
import time
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tests.proxy.running import get

VISITORS = 12
NUMBER_HEADER = "X-Number"


class Ask(NamedTuple):
    method: str
    path: str
    content: object = None


Visit = Generator[Ask, Any, None]
"""It yields each request, and is sent the JSON of the reply."""


@dataclass
class Outcome:
    answered: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


class Visitors:
    """A visit goes on from one round to the next. After a request that failed, a new one begins."""

    def __init__(self, port: int, visit: Callable[[], Visit], rate: float) -> None:
        self._port, self._visit, self._pause = port, visit, VISITORS / rate
        self._numbers = itertools.count(1)
        self._visitors = [self._visit_forever() for _ in range(VISITORS)]
        self._outcome = Outcome()

    @contextlib.contextmanager
    def asking(self) -> Iterator[Outcome]:
        self._outcome, done = Outcome(), threading.Event()

        def ask(index: int) -> None:
            due_at = time.monotonic() + self._pause * index / VISITORS
            while not done.wait(due_at - time.monotonic()):
                next(self._visitors[index])
                due_at = max(due_at + self._pause, time.monotonic())

        threads = [threading.Thread(target=ask, args=[index]) for index in range(VISITORS)]
        for thread in threads:
            thread.start()
        try:
            yield self._outcome
        finally:
            done.set()
            for thread in threads:
                thread.join()

    def _visit_forever(self) -> Iterator[None]:
        """Pause after each request. It has a new connection, so that any worker may get it."""
        while True:
            visit, headers, reply = self._visit(), {"Content-Type": "application/json"}, None
            with contextlib.suppress(StopIteration):
                while (reply := self._send(visit.send(reply), headers)) is not None:
                    yield
                yield

    def _send(self, ask: Ask, headers: dict[str, str]) -> object:
        number = headers[NUMBER_HEADER] = str(next(self._numbers))
        try:
            response = get(self._port, ask.path, headers, ask.method, ask.content and json.dumps(ask.content))
        except (OSError, http.client.HTTPException) as error:
            self._outcome.failures.append(repr(error))
            return None
        if response.status >= 400:
            self._outcome.failures.append(f"{response.status} for {ask.path}")
            return None
        self._outcome.answered.append(number)
        if cookie := response.getheader("Set-Cookie"):
            headers["Cookie"] = cookie.partition(";")[0]
        return json.loads(response.body)
