"""Renews a client's JWT before it expires.

This runs beside the scenario, because Feathers closes a socket when its token expires, even an idle one.
"""

import contextlib
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from random import Random

import gevent
from gevent.lock import Semaphore

from neo.load.client.connections import Connections
from neo.load.failure import StopClient
from neo.load.worker.login import Login
from neo.load.worker.session import LAST_SECONDS, Session

_RETRY_SECONDS = 1


class Renewal:
    """One login renews the token of all of a worker's clients that have the same account."""

    def __init__(self, login: Login, fetch_token: Callable[[int], object]) -> None:
        self._login, self._fetch_token = login, fetch_token
        self._locks: defaultdict[int, Semaphore] = defaultdict(Semaphore)
        self._random = Random()

    @contextlib.contextmanager
    def keeping_fresh(self, session: Session, connections: Connections, index: int) -> Iterator[None]:
        if session.expires_at == math.inf:
            yield
            return
        if self._login.can_log_in(index):
            task = gevent.spawn(self._keep_renewing, session, connections, index)
        else:
            stop = partial(gevent.kill, gevent.getcurrent(), StopClient)
            task = gevent.spawn(self._stop_in_time, session, connections, stop)
        try:
            yield
        finally:
            task.kill(block=False)

    def _keep_renewing(self, session: Session, connections: Connections, index: int) -> None:
        with contextlib.suppress(StopClient):
            while session.expires_at < math.inf:
                # Clients that share a token take turns, so that renewing makes no spike of its own.
                gevent.sleep(max(0, session.seconds_left - session.margin * self._random.uniform(0.6, 1)))
                if not connections.sends_token(session.token):
                    return  # The scenario has signed out, or in as someone else.
                if (fresh := self._fresh_session(index)) and fresh.expires_at > session.expires_at:
                    with connections.timer.catch_errors("authenticate (renewal)"):
                        connections.renew_session(fresh.token, fresh.cookies)
                    session = fresh
                else:
                    gevent.sleep(_RETRY_SECONDS)

    def _fresh_session(self, index: int) -> Session | None:
        lock = self._locks[index]
        is_first = not lock.locked()
        with lock:
            kept = self._login.session_of(index)
            if is_first and (not kept or kept.is_expiring):
                self._fetch_token(index)
        return self._login.session_of(index)

    def _stop_in_time(self, session: Session, connections: Connections, stop: Callable[[], object]) -> None:
        gevent.sleep(max(0, session.seconds_left - LAST_SECONDS))
        connections.timer.collector.count_client("token_expired")
        stop()
