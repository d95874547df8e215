"""Creates a session: chooses a hub, queues while all are full, asks the hub, and tries the next one if that fails."""

import asyncio
import contextlib
import logging
import random
import time
import weakref
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from neo.grid.configuration import Configuration
from neo.grid.metrics import Metrics
from neo.grid.options import Options
from neo.grid.quota import Hub, Offer, Quota
from neo.grid.routing.balancer import choose_hub, is_at_limit
from neo.grid.session_counts import count_keys_for, slot_key
from neo.grid.sessions.tracker import SessionTracker
from neo.grid.webdriver.capabilities import Alternative
from neo.grid.webdriver.hub_client import HUB_ERRORS, HubClient, describe_error
from neo.grid.webdriver.protocol import NewSession, SessionRefused, WebDriverError
from neo.text.printable import printable

MAX_QUEUE_LENGTH = 10_000
UNRESPONSIVE_SECONDS = 30
_POLL_SECONDS = 0.2
_MAX_NAMES_LISTED = 30

log = logging.getLogger(__name__)


@dataclass
class SessionRequest:
    """Holds one client's request for a new session, and what has been tried for it."""

    user: str
    alternatives: list[Alternative]
    headers: Mapping[str, str]
    is_disconnected: Callable[[], bool]
    failures: list[tuple[Offer, str]] = field(default_factory=list)
    full_offers: set[Offer] = field(default_factory=set)
    """These hubs refused a session beyond their `count`. Each is asked once more when it has room."""
    waited_seconds: float = 0


@dataclass(frozen=True)
class _Reservation:
    alternative: Alternative
    offer: Offer
    id: str
    exceeds_count: bool


class _RequestFailed(Exception):
    def __init__(self, outcome: str, reason: str) -> None:
        super().__init__(reason)
        self.outcome = outcome


class Scheduler:
    def __init__(
        self, options: Options, configuration: Configuration, tracker: SessionTracker, hubs: HubClient, metrics: Metrics
    ) -> None:
        self._options, self._configuration, self._tracker = options, configuration, tracker
        self._hubs, self._metrics = hubs, metrics
        self._rng = random.Random()
        self._failed_at: dict[str, float] = {}
        self._queues: weakref.WeakValueDictionary[object, asyncio.Lock] = weakref.WeakValueDictionary()
        self._late_session_tasks: set[asyncio.Task[None]] = set()
        self.is_closing = False
        self.queued = self.requests = self.sessions = 0
        metrics.queued.set_function(lambda: self.queued)

    @property
    def unresponsive_hubs(self) -> set[str]:
        """These are the ids of the hubs that recently gave no answer."""
        oldest = time.monotonic() - UNRESPONSIVE_SECONDS
        return {hub_id for hub_id, failed_at in self._failed_at.items() if failed_at > oldest}

    async def create_session(self, request: SessionRequest) -> tuple[str, NewSession]:
        """Return the session's id at the router, and the hub's reply."""
        self.requests += 1
        started_at = time.monotonic()
        try:
            while True:
                reservation = await self._wait_for_slot(request)
                if session := await self._attempt(request, reservation):
                    break
        except _RequestFailed as failure:
            self._metrics.requests.labels(failure.outcome).inc()
            message = _failure_message(request, str(failure))
            log.warning("%s: %s", printable(request.user), printable(message.replace("\n", " ")))
            raise WebDriverError(500, "session not created", message) from None
        self.sessions += 1
        self._metrics.requests.labels("created").inc()
        self._metrics.start_seconds.observe(time.monotonic() - started_at)
        offer, session_id = reservation.offer, reservation.offer.hub.id + session.session_id
        summary = printable(f"{request.user}: {offer.browser} {offer.version} on {offer.hub.address}")
        log.info("%s, session %s, attempt %d", summary, session_id, len(request.failures) + 1)
        return session_id, session

    async def close(self, seconds: float) -> None:
        if self._late_session_tasks:
            await asyncio.wait(self._late_session_tasks, timeout=seconds)

    async def _wait_for_slot(self, request: SessionRequest) -> _Reservation:
        # Requests for the same offers share one queue. They are served in order, and only the first one polls.
        wanted = tuple(offer for _, offers in self._untried_offers(request) for offer in offers)
        # A hub may have refused a request because of what it asked for. Such a request gets a separate queue,
        # so that it does not block requests that have not been sent to the hub yet.
        queue = self._queues.setdefault((request.user, wanted, frozenset(request.full_offers)), asyncio.Lock())
        if self.queued >= MAX_QUEUE_LENGTH:
            raise _RequestFailed("full", f"{MAX_QUEUE_LENGTH} requests are waiting already")
        with self._count_as_queued(request) as deadline:
            async with queue:
                while not (reservation := await self._try_reserve(request)):
                    if (seconds_left := deadline - time.monotonic()) <= 0:
                        raise _RequestFailed("full", await self._describe_full(request))
                    await self._tracker.wait_for_release(min(seconds_left, _POLL_SECONDS))
                return reservation

    @contextlib.contextmanager
    def _count_as_queued(self, request: SessionRequest) -> Iterator[float]:
        """Yield the deadline for this wait. Earlier waits of the same request count towards it."""
        joined = time.monotonic()
        self.queued += 1
        try:
            yield joined + self._options.queue_timeout - request.waited_seconds
        finally:
            self.queued -= 1
            request.waited_seconds += time.monotonic() - joined

    async def _try_reserve(self, request: SessionRequest) -> _Reservation | None:
        if request.is_disconnected():
            raise _RequestFailed("client_left", "the client left")
        if self.is_closing:
            raise _RequestFailed("failed", "this router is shutting down")
        for alternative, offers in self._untried_offers(request):
            while choice := choose_hub(
                request.user,
                offers,
                running=await self._tracker.running_counts(),
                capacities=None if self._options.weights_only else self._configuration.capacities,
                may_exceed=set(offers) - request.full_offers if self._options.may_exceed_count else (),
                failed_regions={offer.region for offer, _ in request.failures},
                unresponsive_hubs=self.unresponsive_hubs,
                rng=self._rng,
            ):
                count_keys = count_keys_for(request.user, choice.offer)
                if reservation_id := await self._tracker.reserve(count_keys, choice.limits):
                    return _Reservation(alternative, choice.offer, reservation_id, choice.exceeds_count)
        return None

    def _untried_offers(self, request: SessionRequest) -> list[tuple[Alternative, list[Offer]]]:
        """Read the quota on each call, so that an edit also applies to queued requests."""
        quota = self._configuration.quotas.get(request.user, Quota())
        tried = {
            (offer.hub.id, offer.browser, offer.version)
            for offer, _ in request.failures
            if offer not in request.full_offers
        }
        untried = []
        for alternative in request.alternatives:
            offers = quota.find(alternative.browser, alternative.version, alternative.platform)
            if offers := [offer for offer in offers if (offer.hub.id, offer.browser, offer.version) not in tried]:
                untried.append((alternative, offers))
        if untried:
            return untried
        if request.failures:
            raise _RequestFailed("failed", "every hub that has it failed")
        raise _RequestFailed("unsupported", _describe_quota(request.user, self._configuration.quotas.get(request.user)))

    async def _describe_full(self, request: SessionRequest) -> str:
        running = await self._tracker.best_known_counts()
        offers = [offer for _, offers in self._untried_offers(request) for offer in offers]
        timed_out = f"no slot became free in {self._options.queue_timeout:g} s"
        if all(is_at_limit(request.user, offer, running) for offer in offers):
            return f"{timed_out}: {request.user} is at the quota's permittedCount of {offers[0].permitted}"
        hubs = ", ".join(list(dict.fromkeys(offer.hub.address for offer in offers))[:_MAX_NAMES_LISTED])
        advice = "" if self._options.may_exceed_count else ". If `count` is only a weight, run with --weights-only"
        return f"{timed_out}: these hubs run as many sessions as their `count` in the quota: {hubs}{advice}"

    async def _attempt(self, request: SessionRequest, reservation: _Reservation) -> NewSession | None:
        hub, session = reservation.offer.hub, None
        try:
            with self._tracker.in_use(reservation.id):
                session = await self._ask_hub(request, reservation)
        finally:
            if session is None:
                await self._tracker.release(reservation.id)
        if session is None:
            return None
        session_id = hub.id + session.session_id
        await self._tracker.confirm(reservation.id, session_id, count_keys_for(request.user, reservation.offer))
        if request.is_disconnected():
            await self._hubs.end_session(hub, session.session_id)
            await self._tracker.release(session_id)
            raise _RequestFailed("client_left", f"the client left, so its session on {hub.address} was closed")
        return session

    async def _ask_hub(self, request: SessionRequest, reservation: _Reservation) -> NewSession | None:
        hub, timeout_seconds = reservation.offer.hub, self._options.hub_timeout
        headers = dict(request.headers)
        if self._has_other_offer(request, reservation):
            headers["X-Selenoid-No-Wait"] = "1"  # A full Selenoid then refuses, instead of queueing.
        body = reservation.alternative.for_hub(reservation.offer.version)
        start_task = asyncio.create_task(self._hubs.start_session(hub, headers, body, timeout_seconds))
        await asyncio.wait([start_task], timeout=timeout_seconds)
        try:
            if start_task.done():
                session = start_task.result()
                self._failed_at.pop(hub.id, None)
                self._metrics.attempts.labels(hub.address, "created").inc()
                return session
            outcome, cause = "timeout", f"no answer in {timeout_seconds:g} s"
            cleanup = asyncio.create_task(self._close_late_session(hub, start_task))
            self._late_session_tasks.add(cleanup)
            cleanup.add_done_callback(self._late_session_tasks.discard)
        except SessionRefused as refusal:
            outcome, cause = "refused", str(refusal)
        except HUB_ERRORS as error:
            outcome, cause = "unreachable", describe_error(error)
        if outcome != "refused":
            self._failed_at[hub.id] = time.monotonic()
        self._metrics.attempts.labels(hub.address, outcome).inc()
        log.warning("%s: %s gave no session: %s", printable(request.user), hub.address, printable(cause))
        request.failures.append((reservation.offer, cause))
        is_hub_full = outcome == "refused" and reservation.exceeds_count and self._enforces_count(reservation.offer)
        if is_hub_full:
            request.full_offers.add(reservation.offer)
        else:
            request.full_offers.discard(reservation.offer)
        return None

    def _enforces_count(self, offer: Offer) -> bool:
        """If a hub runs more than its `count`, that is only a weight, and cannot tell when the hub will have room."""
        slot = slot_key(offer)
        return self._tracker.count_local_sessions(slot) <= self._configuration.capacities.get(slot, offer.count)

    def _has_other_offer(self, request: SessionRequest, reservation: _Reservation) -> bool:
        with contextlib.suppress(_RequestFailed):
            untried = {offer for _, offers in self._untried_offers(request) for offer in offers}
            return bool(untried - request.full_offers - {reservation.offer})
        return False

    async def _close_late_session(self, hub: Hub, start_task: asyncio.Task[NewSession]) -> None:
        """Wait for the session and close it. Disconnecting would leave the hub with a browser that nobody owns."""
        with contextlib.suppress(SessionRefused, *HUB_ERRORS):
            await self._hubs.end_session(hub, (await start_task).session_id)
            log.info("closed a session that %s opened too late", hub.address)


def _describe_quota(user: str, quota: Quota | None) -> str:
    if quota is None:
        return f"{user} has no quota: {user}.xml is missing from the quota folder, or broken"
    if not quota.offers:
        return f"the quota of {user} has no browser: see {user}.xml"
    served = {offer.name for offer in quota.offers if offer.count}
    names = dict.fromkeys(offer.name for offer in quota.offers)
    listed = [name if name in served else f"{name} (drained: each `count` is 0)" for name in names]
    return f"the quota of {user} has only {', '.join(listed[:_MAX_NAMES_LISTED])}"


def _failure_message(request: SessionRequest, reason: str) -> str:
    alternatives = " or ".join(dict.fromkeys(map(str, request.alternatives)))
    tried = "".join(f"\n- {offer.hub.address} in region {offer.region}: {cause}" for offer, cause in request.failures)
    return f"No session for {alternatives}: {reason}.{' Tried:' if tried else ''}{tried}"
