"""The capture state of one proxy worker. It is all that the addons are given."""

import logging
import random
import time
from collections.abc import Callable
from functools import partial

from neo.capture import metrics
from neo.capture.config import CaptureConfig
from neo.capture.copies import HttpClient
from neo.capture.decision import Conditions, Mirror, Pass, Policy
from neo.capture.drop_counter import DropCounter
from neo.capture.exchange import Exchange
from neo.capture.logs import ThrottledLog, type_and_stack
from neo.capture.metrics import Counters
from neo.capture.request_counter import RequestCounter
from neo.capture.sandbox.entry import SandboxEntry
from neo.capture.sandbox.exchange import SandboxExchange
from neo.capture.sender import CopySender
from neo.capture.sink import RecordSink
from neo.capture.visits.entry import VisitEntry, Visitor
from neo.capture.visits.exchange import VisitExchange
from neo.files import MEGABYTE
from neo.http.body_buffer import MemoryBudget
from neo.http.heads import RequestHead
from neo.http.tag import Tag
from neo.http.target import Target

_MEMORY_FOR_BODIES = 64 * MEGABYTE
_SLOW_EXCHANGE_SECONDS = 10


class CaptureContext:
    def __init__(self, client: HttpClient, sink: RecordSink, counters: Counters, shared_counters: Counters) -> None:
        """`shared_counters` is the same for all workers, and holds the rate cap's state."""
        self.policy: Policy | None = None
        """It is None while mirroring is off. `config` is set whenever this is."""
        self.config: CaptureConfig | None = None
        self.visits: VisitEntry | None = None
        """It is set while this worker mirrors visits."""
        self.sandbox: SandboxEntry | None = None
        """It is set whenever the policy is that of the sandbox mode."""
        self.sink = sink
        self.counters = counters
        self.requests = RequestCounter()
        self.drops = DropCounter()
        self.is_overloaded: Callable[[float], bool] = lambda now: False
        """The runtime sets it, as only that knows the event loop."""
        self.log = ThrottledLog(logging.getLogger(__name__))
        self._shared_counters = shared_counters
        self.budget = MemoryBudget(_MEMORY_FOR_BODIES)
        self._open_exchanges: set[Exchange] = set()
        self.sender = CopySender(client, sink, counters, self.budget, self.report_bug)

    def conditions(self) -> Conditions:
        now = time.monotonic()
        return Conditions(
            unix_time=time.time(),
            monotonic_time=now,
            random=random.random(),
            rate_state=self._shared_counters.get(metrics.RATE_STATE),
            copies_in_flight=self.sender.in_flight["NEW"],
            masking_is_behind=self.sink.is_behind,
            memory_is_low=self._memory_is_low(),
            is_overloaded=self.is_overloaded(now),
            paused_targets=self.sender.paused_targets(now),
        )

    def _memory_is_low(self) -> bool:
        return self.budget.free < _MEMORY_FOR_BODIES / 2  # The rest is for the replies under way.

    def free_memory(self) -> None:
        """Give up the largest of the slow exchanges, so that a few slow clients cannot stop all mirroring."""
        if not self._memory_is_low():
            return
        slow = [exchange for exchange in self._open_exchanges if exchange.age_seconds > _SLOW_EXCHANGE_SECONDS]
        for exchange in sorted(slow, key=lambda exchange: exchange.kept_bytes, reverse=True):
            if exchange.kept_bytes and self.budget.free < _MEMORY_FOR_BODIES * 3 / 4:
                exchange.drop("memory_cap")

    def save_rate_state(self, state: float) -> None:
        """There is no lock. If two workers race, one more copy gets through."""
        self._shared_counters.set(metrics.RATE_STATE, state)

    def open_exchange(
        self, tag: Tag, head: RequestHead, scheme: str, target: Target | None = None, visitor: Visitor | None = None
    ) -> Exchange:
        assert self.config
        new_exchange: Callable[..., Exchange] = Exchange
        if self.sandbox and target:
            new_exchange = partial(SandboxExchange, self.sandbox)
        elif self.visits and visitor:
            new_exchange = partial(VisitExchange, self.visits, visitor)
        exchange = new_exchange(
            self.config,
            tag,
            head,
            scheme,
            target,
            sink=self.sink,
            counters=self.counters,
            budget=self.budget,
            on_end=self._end_exchange,
        )
        self._open_exchanges.add(exchange)
        return exchange

    def _end_exchange(self, exchange: Exchange) -> None:
        self._open_exchanges.discard(exchange)
        if exchange.is_chosen:
            outcome = Pass("filter") if exchange.why_not_copied == "filter" else Mirror(())
            self.requests.add(time.time() - exchange.age_seconds, exchange.head.method, outcome)
        if exchange.why_not_copied:
            self.drops.add(time.time(), exchange.head, exchange.why_not_copied)

    def report_bug(self, error: Exception) -> None:
        self.counters.add(metrics.ADDON_ERRORS)
        self.log.error(f"a bug in Neo; the request goes on unmirrored: {type_and_stack(error)}")

    async def close(self, timeout: float) -> None:
        """Stop capturing, wait for the copies in flight, and count what is still unfinished as dropped."""
        self.policy = None
        await self.sender.close(timeout)
        for exchange in list(self._open_exchanges):
            exchange.drop("shutdown")
