"""Finding a hub for a new session: choose, wait if all is full, ask, and go on to the next."""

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
from neo.grid.routing.balancer import choose, is_at_limit
from neo.grid.session_counts import slot_tally, tallies_of
from neo.grid.sessions.tracker import Occupancy
from neo.grid.webdriver.capabilities import Wish
from neo.grid.webdriver.hub_client import HUB_ERRORS, HubClient, in_words
from neo.grid.webdriver.protocol import Refusal, Started, WebDriverError
from neo.text.printable import printable

LONGEST_QUEUE = 10_000
AILING_SECONDS = 30
_LOOK_AGAIN_SECONDS = 0.2
_MOST_LISTED = 30

log = logging.getLogger(__name__)


@dataclass
class Order:
    """One client's request, and what has been tried for it."""

    user: str
    wishes: list[Wish]
    headers: Mapping[str, str]
    has_left: Callable[[], bool]
    failures: list[tuple[Offer, str]] = field(default_factory=list)
    full: set[Offer] = field(default_factory=set)
    """These refused a session beyond their `count`, and are asked once more when they have room."""
    waited: float = 0


@dataclass(frozen=True)
class _Place:
    wish: Wish
    offer: Offer
    reservation: str
    exceeds_count: bool


class _GiveUp(Exception):
    def __init__(self, outcome: str, reason: str) -> None:
        super().__init__(reason)
        self.outcome = outcome


class Placement:
    def __init__(
        self, options: Options, configuration: Configuration, occupancy: Occupancy, hubs: HubClient, metrics: Metrics
    ) -> None:
        self._options, self._configuration, self._occupancy = options, configuration, occupancy
        self._hubs, self._metrics = hubs, metrics
        self._dice = random.Random()
        self._failed_at: dict[str, float] = {}
        self._lines: weakref.WeakValueDictionary[object, asyncio.Lock] = weakref.WeakValueDictionary()
        self._late: set[asyncio.Task[None]] = set()
        self.is_closing = False
        self.queued = self.requests = self.sessions = 0
        metrics.queued.set_function(lambda: self.queued)

    @property
    def ailing_hubs(self) -> set[str]:
        """The ids of the hubs that lately gave no answer."""
        oldest = time.monotonic() - AILING_SECONDS
        return {hub_id for hub_id, failed_at in self._failed_at.items() if failed_at > oldest}

    async def place(self, order: Order) -> tuple[str, Started]:
        """The session's id at the router, and its hub's reply."""
        self.requests += 1
        began = time.monotonic()
        try:
            while True:
                place = await self._wait_for_place(order)
                if started := await self._attempt(order, place):
                    break
        except _GiveUp as reason:
            self._metrics.requests.labels(reason.outcome).inc()
            message = _explanation(order, str(reason))
            log.warning("%s: %s", printable(order.user), printable(message.replace("\n", " ")))
            raise WebDriverError(500, "session not created", message) from None
        self.sessions += 1
        self._metrics.requests.labels("created").inc()
        self._metrics.start_seconds.observe(time.monotonic() - began)
        offer, session_id = place.offer, place.offer.hub.id + started.session_id
        what = printable(f"{order.user}: {offer.browser} {offer.version} on {offer.hub.address}")
        log.info("%s, session %s, attempt %d", what, session_id, len(order.failures) + 1)
        return session_id, started

    async def close(self, seconds: float) -> None:
        if self._late:
            await asyncio.wait(self._late, timeout=seconds)

    async def _wait_for_place(self, order: Order) -> _Place:
        # Those who want the same stand in one line: first come, first served, and only the first keeps looking.
        wanted = tuple(offer for _, offers in self._untried(order) for offer in offers)
        # A hub may have refused a request for its own faults, so that one must not hold up those yet to ask.
        line = self._lines.setdefault((order.user, wanted, frozenset(order.full)), asyncio.Lock())
        if self.queued >= LONGEST_QUEUE:
            raise _GiveUp("full", f"{LONGEST_QUEUE} requests are waiting already")
        with self._standing_in_line(order) as deadline:
            async with line:
                while not (place := await self._take_place(order)):
                    if (seconds_left := deadline - time.monotonic()) <= 0:
                        raise _GiveUp("full", await self._why_full(order))
                    await self._occupancy.wait_for_room(min(seconds_left, _LOOK_AGAIN_SECONDS))
                return place

    @contextlib.contextmanager
    def _standing_in_line(self, order: Order) -> Iterator[float]:
        joined = time.monotonic()
        self.queued += 1
        try:
            yield joined + self._options.queue_timeout - order.waited
        finally:
            self.queued -= 1
            order.waited += time.monotonic() - joined

    async def _take_place(self, order: Order) -> _Place | None:
        if order.has_left():
            raise _GiveUp("client_left", "the client left")
        if self.is_closing:
            raise _GiveUp("failed", "this router is shutting down")
        for wish, offers in self._untried(order):
            while choice := choose(
                order.user,
                offers,
                running=await self._occupancy.running(),
                capacities=None if self._options.weights_only else self._configuration.capacities,
                may_exceed=set(offers) - order.full if self._options.may_exceed_count else (),
                failed_regions={offer.region for offer, _ in order.failures},
                ailing_hubs=self.ailing_hubs,
                dice=self._dice,
            ):
                if reservation := await self._occupancy.reserve(tallies_of(order.user, choice.offer), choice.limits):
                    return _Place(wish, choice.offer, reservation, choice.exceeds_count)
        return None

    def _untried(self, order: Order) -> list[tuple[Wish, list[Offer]]]:
        """Read from the quota each time, so that an edit also helps those who are waiting."""
        quota = self._configuration.quotas.get(order.user, Quota())
        tried = {(offer.hub.id, offer.browser, offer.version) for offer, _ in order.failures if offer not in order.full}
        untried = []
        for wish in order.wishes:
            offers = quota.find(wish.browser, wish.version, wish.platform)
            if offers := [offer for offer in offers if (offer.hub.id, offer.browser, offer.version) not in tried]:
                untried.append((wish, offers))
        if untried:
            return untried
        if order.failures:
            raise _GiveUp("failed", "every hub that has it failed")
        raise _GiveUp("unsupported", _what_there_is(order.user, self._configuration.quotas.get(order.user)))

    async def _why_full(self, order: Order) -> str:
        running = await self._occupancy.best_known()
        offers = [offer for _, offers in self._untried(order) for offer in offers]
        waited = f"no place came free in {self._options.queue_timeout:g} s"
        if all(is_at_limit(order.user, offer, running) for offer in offers):
            return f"{waited}: {order.user} is at the quota's permittedCount of {offers[0].permitted}"
        hubs = ", ".join(list(dict.fromkeys(offer.hub.address for offer in offers))[:_MOST_LISTED])
        advice = "" if self._options.may_exceed_count else ". If `count` is only a weight, run with --weights-only"
        return f"{waited}: these hubs run as many sessions as their `count` in the quota: {hubs}{advice}"

    async def _attempt(self, order: Order, place: _Place) -> Started | None:
        hub, started = place.offer.hub, None
        try:
            with self._occupancy.in_use(place.reservation):
                started = await self._ask(order, place)
        finally:
            if started is None:
                await self._occupancy.release(place.reservation)
        if started is None:
            return None
        session_id = hub.id + started.session_id
        await self._occupancy.confirm(place.reservation, session_id, tallies_of(order.user, place.offer))
        if order.has_left():
            await self._hubs.end_session(hub, started.session_id)
            await self._occupancy.release(session_id)
            raise _GiveUp("client_left", f"the client left, so its session on {hub.address} was closed")
        return started

    async def _ask(self, order: Order, place: _Place) -> Started | None:
        hub, patience = place.offer.hub, self._options.hub_timeout
        headers = dict(order.headers)
        if self._has_alternative(order, place):
            headers["X-Selenoid-No-Wait"] = "1"  # A full Selenoid then refuses, rather than queue.
        asking = asyncio.create_task(
            self._hubs.start_session(hub, headers, place.wish.for_hub(place.offer.version), patience)
        )
        await asyncio.wait([asking], timeout=patience)
        try:
            if asking.done():
                started = asking.result()
                self._failed_at.pop(hub.id, None)
                self._metrics.attempts.labels(hub.address, "created").inc()
                return started
            outcome, cause = "timeout", f"no answer in {patience:g} s"
            late = asyncio.create_task(self._close_when_it_comes(hub, asking))
            self._late.add(late)
            late.add_done_callback(self._late.discard)
        except Refusal as refusal:
            outcome, cause = "refused", str(refusal)
        except HUB_ERRORS as error:
            outcome, cause = "unreachable", in_words(error)
        if outcome != "refused":
            self._failed_at[hub.id] = time.monotonic()
        self._metrics.attempts.labels(hub.address, outcome).inc()
        log.warning("%s: %s gave no session: %s", printable(order.user), hub.address, printable(cause))
        order.failures.append((place.offer, cause))
        if outcome == "refused" and place.exceeds_count and self._keeps_to_its_count(place.offer):
            order.full.add(place.offer)
        else:
            order.full.discard(place.offer)
        return None

    def _keeps_to_its_count(self, offer: Offer) -> bool:
        """A hub that runs more shows that its `count` is a weight, which does not tell when it will have room."""
        slot = slot_tally(offer)
        return self._occupancy.opened_here(slot) <= self._configuration.capacities.get(slot, offer.count)

    def _has_alternative(self, order: Order, place: _Place) -> bool:
        with contextlib.suppress(_GiveUp):
            return bool({offer for _, offers in self._untried(order) for offer in offers} - order.full - {place.offer})
        return False

    async def _close_when_it_comes(self, hub: Hub, asking: asyncio.Task[Started]) -> None:
        """Hanging up would not stop the hub from starting a browser that nobody then owns."""
        with contextlib.suppress(Refusal, *HUB_ERRORS):
            await self._hubs.end_session(hub, (await asking).session_id)
            log.info("closed a session that %s opened too late", hub.address)


def _what_there_is(user: str, quota: Quota | None) -> str:
    if quota is None:
        return f"{user} has no quota: {user}.xml is missing from the quota folder, or broken"
    if not quota.offers:
        return f"the quota of {user} has no browser: see {user}.xml"
    served = {offer.name for offer in quota.offers if offer.count}
    names = dict.fromkeys(offer.name for offer in quota.offers)
    listed = [name if name in served else f"{name} (drained: each `count` is 0)" for name in names]
    return f"the quota of {user} has only {', '.join(listed[:_MOST_LISTED])}"


def _explanation(order: Order, reason: str) -> str:
    wishes = " or ".join(dict.fromkeys(map(str, order.wishes)))
    tried = "".join(f"\n- {offer.hub.address} in region {offer.region}: {cause}" for offer, cause in order.failures)
    return f"No session for {wishes}: {reason}.{' Tried:' if tried else ''}{tried}"
