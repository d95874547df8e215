"""The `client` that a scenario is given."""

import re
from collections.abc import Mapping
from contextlib import AbstractContextManager
from functools import lru_cache
from random import Random
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from neo.load.client.feathers import Statuses, as_statuses
from neo.load.client.service import Service
from neo.load.failure import Failure

if TYPE_CHECKING:
    from locust.contrib.fasthttp import FastResponse

    from neo.load.client.connections import Connections
    from neo.load.client.websocket import WebSocket

_ID = re.compile(r"(?<=/)(?:\d+|(?=[^/]*\d)[\w-]{16,})(?=/|$)")
_SCHEME_AND_USER = re.compile(r"^\w+://(?:[^/]*@)?")


class Client:
    """One virtual client. A step that fails is counted and raises `Failure`, which ends the scenario."""

    def __init__(self, connections: "Connections", number: int, user: dict[str, Any]) -> None:
        self._connections = connections
        self._timer = connections.timer
        self.number = number
        """This client's number, which is unique in the run across all workers."""
        self.user = user
        """This client's account from `--users`."""
        self.data: dict[str, Any] = {}
        """Values that one scenario of this client keeps for the next."""
        self.headers = connections.http.headers
        """The headers that are sent with each later request to the host under test."""
        self.random = Random(f"{connections.plan.seed} {number}")
        """A seeded generator, so that this client makes the same choices in every run and on both builds."""

    def request(
        self,
        method: str,
        path: str,
        *,
        name: str | None = None,
        params: Mapping[str, Any] | None = None,
        headers: dict[str, str] | None = None,
        json: Any = None,
        data: Any = None,
        allow: Statuses = (),
        follow_redirects: bool = True,
        timeout: float | None = None,
    ) -> "FastResponse":
        """Send a request and return the response. A status from 400 up is a failure, unless it is in `allow`."""
        http, method = self._connections.http, method.upper()
        url = http.url_of(path)
        if params:
            query = urlencode({key: value for key, value in params.items() if value is not None}, doseq=True)
            url += ("&" if "?" in url else "?") + query
        with self._timer.request(name or _operation_name(method, path)):
            response = http.send(method, url, headers, follow_redirects, timeout, json=json, data=data)
            if (status := response.status_code) >= 400 and status not in as_statuses(allow):
                raise Failure(f"HTTP {status}", status)
            return response

    def get(self, path: str, **options: Any) -> "FastResponse":
        return self.request("GET", path, **options)

    def head(self, path: str, **options: Any) -> "FastResponse":
        return self.request("HEAD", path, **options)

    def post(self, path: str, **options: Any) -> "FastResponse":
        return self.request("POST", path, **options)

    def put(self, path: str, **options: Any) -> "FastResponse":
        return self.request("PUT", path, **options)

    def patch(self, path: str, **options: Any) -> "FastResponse":
        return self.request("PATCH", path, **options)

    def delete(self, path: str, **options: Any) -> "FastResponse":
        return self.request("DELETE", path, **options)

    def service(self, name: str) -> Service:
        """Return a Feathers service, which uses the run's `--transport` and `--api-prefix`."""
        return Service(name, self._connections)

    def websocket(
        self,
        path: str,
        *,
        name: str | None = None,
        headers: dict[str, str] | None = None,
        subprotocols: list[str] | None = None,
    ) -> "WebSocket":
        """Opens a plain WebSocket, with this client's token and cookies."""
        return self._connections.open_websocket(path, name or _operation_name("WS", path), headers or {}, subprotocols)

    def measure(self, name: str) -> AbstractContextManager[None]:
        """Times a `with` block as one operation, which fails if anything in it does."""
        return self._timer.block(name)

    def think(self, seconds: float | None = None) -> None:
        """Pauses within a scenario, by default for the run's `--think`."""
        self._timer.pause(self.random.uniform(*self._connections.plan.think) if seconds is None else seconds)


@lru_cache(maxsize=4096)
def _operation_name(method: str, path: str) -> str:
    """Leave out the query and the ids, which would make every request an operation of its own."""
    return f"{method} {_ID.sub('{id}', _SCHEME_AND_USER.sub('', re.split('[?#]', path)[0]))}"
