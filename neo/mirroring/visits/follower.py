"""Takes the steps of each visit in order: it sends their copies, and stores the records of all sides."""

import asyncio
import contextlib
import math
import time
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http import HTTPStatus
from typing import TypeVar

from msgspec import structs

from neo.capture import metrics
from neo.capture.context import CaptureContext
from neo.capture.copies import Copy
from neo.capture.filters import with_copy_rules
from neo.capture.sink import count_dropped_copies, count_dropped_records
from neo.capture.visits.digests import CredentialTable
from neo.capture.visits.events import Answered, Event, Gap, Issued, Missed, Step
from neo.capture.visits.registry import Registry, Visit
from neo.files import MEGABYTE
from neo.http.heads import SAFE_METHODS
from neo.http.target import Target
from neo.record import Record, Side
from neo.visits import MadeIds, ValueMap

MAX_WAITING_BYTES = 64 * MEGABYTE
MAX_WAIT_SECONDS = 120
_MAX_LAG_SECONDS = 30
"""A copy waits this long after N's reply for other visits. One that goes out later is not compared."""
_SECONDS_UNTIL_STUCK = 5
_MAX_ORDERED_STEPS = 2000
_SECONDS_BETWEEN_LOOKS = 0.05
_GATEWAY_ERRORS = (HTTPStatus.BAD_GATEWAY, HTTPStatus.GATEWAY_TIMEOUT)

T = TypeVar("T")


@dataclass(eq=False)
class _Turn:
    """The place of one request in its visit."""

    visit: Visit
    number: int
    source: Hashable
    deadline: float = field(default_factory=lambda: time.monotonic() + MAX_WAIT_SECONDS)
    step: Step | None = None
    answered_at: float = math.inf
    """It is known once the step is, so no other visit waits for a download."""
    is_write: bool = False
    is_done: bool = False
    is_ready: asyncio.Event = field(default_factory=asyncio.Event)
    lets_pass: asyncio.Event = field(default_factory=asyncio.Event)
    """Other visits no longer wait for it, because it is done or its visit is stuck."""


class Follower:
    def __init__(self, capture: CaptureContext, table: CredentialTable) -> None:
        self._capture = capture
        self._counters = capture.counters
        self.registry = Registry(table, capture.counters)
        self._open_turns: dict[str, _Turn] = {}
        """Those whose reply N is still sending, by their tickets."""
        self._last_tasks: dict[Visit, asyncio.Task[None]] = {}
        self._tasks: dict[asyncio.Task[None], _Turn] = {}
        self._stuck: set[_Turn] = set()
        self._waiting_bytes = 0
        self._overtaken_until = -math.inf
        """A write that N began at this time went out before copies of earlier requests."""
        self._made_ids: dict[Side, MadeIds] = {"NEW": MadeIds(), "CONTROL": MadeIds()}
        self._thread = ThreadPoolExecutor(1)
        """It reads the bodies. On the event loop, that time would count as the latency of other copies."""

    def take(self, source: Hashable, event: Event) -> None:
        """Events must come in the order in which they were made."""
        match event:
            case Answered(ticket, carried, was_sampled):
                visit = self.registry.admit(carried, time.monotonic(), was_sampled=was_sampled)
                self._open_turns[ticket] = turn = _Turn(visit, visit.steps, source)
                self._queue(ticket, turn)
            case Issued(ticket, credentials) if ticket in self._open_turns:
                self.registry.issue(self._open_turns[ticket].visit, credentials)
            case Missed(ticket, ends_visit):
                self._give_up(ticket, ends_visit=ends_visit)
            case Step():
                self._fill(event)
            case Gap():
                for ticket in [ticket for ticket, turn in self._open_turns.items() if turn.source == source]:
                    self._give_up(ticket)
                self.registry.end_all()

    async def close(self, timeout: float) -> None:
        """The order between visits is kept for half of the time."""
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=timeout / 2)
        for turn in self._tasks.values():
            turn.lets_pass.set()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=timeout / 2)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _queue(self, ticket: str, turn: _Turn) -> None:
        def on_done(task: asyncio.Task[None]) -> None:
            del self._tasks[task]
            turn.is_done = True
            turn.lets_pass.set()
            if self._last_tasks.get(turn.visit) is task:
                del self._last_tasks[turn.visit]
            error = None if task.cancelled() else task.exception()
            if isinstance(error, Exception):
                self._capture.report_bug(error)
                self.registry.end(turn.visit, "lost_copy", turn.number)
            if turn.step:
                self._drop(self._take_step(turn), "addon_error" if error else "shutdown")

        if any(stuck.visit is turn.visit for stuck in self._stuck):
            turn.lets_pass.set()
        task = asyncio.create_task(self._follow(ticket, turn, self._last_tasks.get(turn.visit)))
        task.add_done_callback(on_done)
        self._tasks[task], self._last_tasks[turn.visit] = turn, task

    def _fill(self, step: Step) -> None:
        if step.ticket not in self._open_turns:  # It took too long, or its place was lost with an earlier process.
            self._drop(step, "visit_behind")
        elif self._waiting_bytes + step.size > MAX_WAITING_BYTES:
            self._drop(step, "memory_cap")
            self._give_up(step.ticket)
        else:
            turn = self._open_turns.pop(step.ticket)
            turn.step, turn.answered_at = step, step.answered_at
            turn.is_write = step.head.method not in SAFE_METHODS
            turn.is_ready.set()
            self._waiting_bytes += step.size

    def _give_up(self, ticket: str, *, ends_visit: bool = True) -> None:
        if turn := self._open_turns.pop(ticket, None):
            turn.is_ready.set()
            if ends_visit:
                self.registry.end(turn.visit, "lost_copy", turn.number)

    def _take_step(self, turn: _Turn) -> Step:
        """The caller must then count the step's copy and record."""
        assert turn.step
        step, turn.step = turn.step, None
        self._waiting_bytes -= step.size
        return step

    def _drop(self, step: Step, cause: str) -> None:
        count_dropped_copies(self._capture.sink, self._counters, cause)
        self._counters.add(metrics.RECORDS_DROPPED, "not_copied")
        self._capture.drops.add(time.time(), step.head, cause)

    async def _follow(self, ticket: str, turn: _Turn, before: asyncio.Task[None] | None) -> None:
        visit = turn.visit
        try:
            with self._passed_if_stuck(turn):
                await asyncio.wait_for(turn.is_ready.wait(), MAX_WAIT_SECONDS)
        except TimeoutError:
            self._give_up(ticket)
        if before:
            await asyncio.wait([before])
        if turn.step is None:
            return
        earlier = await self._wait_for_other_visits(turn, turn.step)
        while self._capture.sink.is_behind and time.monotonic() < turn.deadline:
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
        if not visit.why_unfollowed(turn.number):
            self._check_order(turn, turn.step, earlier)
            with self._passed_if_stuck(turn):
                await self._copy(turn, turn.step)
        if turn.step and (reason := visit.why_unfollowed(turn.number)):
            self._counters.add(metrics.COPIES_DROPPED, "unfollowed")  # Its record tells the store why.
            self._store(self._take_step(turn).record, turn, unfollowed=reason)
            visit.builds = {}
        self.registry.resize(visit)

    async def _wait_for_other_visits(self, turn: _Turn, step: Step) -> list[_Turn] | None:
        """Keep production's order between visits too, for a while. N+1 then gives out the same ids and stock.

        Return the turns that had to go first, or None if N+1 is too far behind to look for them.
        """
        if turn is next(iter(self._tasks.values())):
            return []
        began_at, until = step.record.started_at.timestamp(), step.answered_at + _MAX_LAG_SECONDS
        is_crowded = len(self._tasks) > _MAX_ORDERED_STEPS or self._waiting_bytes > MAX_WAITING_BYTES / 2
        if is_crowded or (seconds := until - time.time()) <= 0:
            return None
        earlier = [one for one in self._tasks.values() if one.answered_at < began_at]
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(min(seconds, _MAX_LAG_SECONDS)):
                for one in reversed(earlier):  # The last is likely to end last, which spares most waits.
                    await one.lets_pass.wait()
        return earlier

    def _check_order(self, turn: _Turn, step: Step, earlier: list[_Turn] | None) -> None:
        """Mark the visit if its copy will meet another clock or other data than N did. Two reads may change places."""
        overtaken = [one for one in earlier or () if not (one.is_done or one.visit.why_unfollowed(one.number))]
        if time.time() >= step.answered_at + _MAX_LAG_SECONDS:
            self.registry.note_lag(turn.visit, "too_late")
        elif earlier is None or any(one.is_write for one in overtaken) or step.answered_at < self._overtaken_until:
            self.registry.note_lag(turn.visit, "out_of_order")
        if turn.is_write and (earlier is None or overtaken):
            self._overtaken_until = max(self._overtaken_until, step.record.started_at.timestamp())

    @contextlib.contextmanager
    def _passed_if_stuck(self, turn: _Turn) -> Iterator[None]:
        """Other visits wait for a backlog that moves, but not for a download from N or a copy that hangs."""

        def let_others_pass() -> None:
            self._stuck.add(turn)
            for later in self._tasks.values():
                if later.visit is turn.visit and later.number >= turn.number:
                    later.lets_pass.set()

        timer = asyncio.get_running_loop().call_later(_SECONDS_UNTIL_STUCK, let_others_pass)
        try:
            yield
        finally:
            timer.cancel()
            self._stuck.discard(turn)

    async def _copy(self, turn: _Turn, step: Step) -> None:
        visit, capture = turn.visit, self._capture
        if not visit.builds:
            self._choose_builds(visit, step)
        target, builds = visit.builds["NEW"][0], dict(visit.builds)
        if capture.policy and capture.policy.targets and target not in capture.policy.targets:
            self.registry.end(visit, "lost_copy", turn.number)
            return
        copies = [await self._in_thread(self._make_copy, step, side, *build) for side, build in builds.items()]
        if cause := "visit_behind" if time.monotonic() > turn.deadline else capture.sender.why_no_room(copies[0]):
            self._drop(self._take_step(turn), cause)
            self.registry.end(visit, "lost_copy", turn.number)
            return
        self._counters.add(metrics.COPIES_SENT)
        base = structs.replace(self._take_step(turn).record, target=target.authority)
        replies: dict[Side, Record] = {}
        try:
            if not self._has_control(visit, copies):
                copies = copies[:1]
            sending = [(copy, capture.sender.send_step(copy, base)) for copy in copies]
            await asyncio.gather(*(self._finish(turn, base, copy, task, replies) for copy, task in sending))
        finally:
            # N's record comes last. If only it survived a crash, it would be compared with a recorder's record of the
            # copy, in which no value is mapped.
            for record in replies.values():
                self._store(record, turn, unfollowed=visit.lag)
            self._store(base, turn, unfollowed=visit.lag if "NEW" in replies else "lost_copy")
        if base.response is None and turn.is_write:  # N may not have made the write.
            self.registry.end(visit, "lost_copy", turn.number + 1)

    def _choose_builds(self, visit: Visit, step: Step) -> None:
        config, sender = self._capture.config, self._capture.sender
        assert config
        paused = sender.paused_targets(time.monotonic())
        pools: dict[Side, tuple[Target, ...]] = {
            "NEW": (self._capture.policy and self._capture.policy.targets) or (step.target,),
            "CONTROL": config.controls,
        }
        for side, targets in pools.items():
            if targets:
                target = sender.target_for([each for each in targets if each not in paused] or targets, step.record.id)
                visit.builds[side] = target, ValueMap(config.visit_rules, config.rules.rewrite, self._made_ids[side])

    def _has_control(self, visit: Visit, copies: list[Copy]) -> bool:
        """Count the copy for the control. One that has missed a step of the visit gets no later one."""
        assert self._capture.config
        if not self._capture.config.controls:
            return False
        if cause := self._capture.sender.why_no_room(copies[1]) if copies[1:] else "unfollowed":
            self._counters.add(metrics.CONTROLS_DROPPED, cause)
            self._capture.sink.put_loss(cause, "CONTROL")
            visit.builds.pop("CONTROL", None)
            return False
        self._counters.add(metrics.CONTROLS_SENT)
        return True

    def _make_copy(self, step: Step, side: Side, target: Target, values: ValueMap) -> Copy:
        config, sent = self._capture.config, step.record.request.body_base64 or b""
        assert config
        head, body = values.rewrite(step.head, sent)
        is_framed_as_sent = body is sent and step.wire_body is not None
        trailers = [(name.encode(), value.encode()) for name, value in step.record.request.trailers]
        return Copy(
            config=config,
            mirror_id=step.record.id,
            side=side,
            target=target,
            head=head._replace(headers=with_copy_rules(head, config.rules, target.authority)),
            body=body,
            wire_body=(step.wire_body or b"") if is_framed_as_sent else body,
            scheme=step.scheme,
            started_at=datetime.now(UTC),  # A copy may have waited, and its reply shows N+1's clock.
            recorded_target=target if side == "NEW" else None,
            trailers=trailers if is_framed_as_sent else (),
            in_visit=True,
        )

    async def _finish(
        self, turn: _Turn, base: Record, copy: Copy, sending: "asyncio.Task[Record | None]", replies: dict[Side, Record]
    ) -> None:
        """Add the copy's record to `replies`, or count it as dropped."""
        visit, cause, record = turn.visit, "shutdown", None
        self._counters.add(metrics.RECORDS_CAPTURED)
        try:
            if sent := await sending:
                values = visit.builds[copy.side][1]
                evicted = values.evicted
                record = await self._in_thread(values.follow, base, sent, copy.config.key)
                self._counters.add(metrics.VISIT_VALUES_EVICTED, count=values.evicted - evicted)
            cause = "no_sockets"
        except Exception as error:
            self._capture.report_bug(error)
            cause = "addon_error"
        finally:
            if record:
                replies[copy.side] = record
            else:
                count_dropped_records(self._capture.sink, self._counters, cause, copy.side)
        if record is None or not _was_answered(record, base):
            if copy.side == "NEW":
                self.registry.end(visit, "lost_copy", turn.number + 1)
            else:
                del visit.builds[copy.side]

    def _store(self, record: Record, turn: _Turn, unfollowed: str | None) -> None:
        self._capture.sink.put(structs.replace(record, visit=turn.visit.id, step=turn.number, unfollowed=unfollowed))

    async def _in_thread(self, function: Callable[..., T], *arguments: object) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, function, *arguments)


def _was_answered(copy: Record, base: Record) -> bool:
    """A recorder or nginx in front of a build answers 502 or 504 in place of a reply that did not come."""
    if copy.response is None:
        return False
    return copy.response.status not in _GATEWAY_ERRORS or copy.response.status == (
        base.response and base.response.status
    )
