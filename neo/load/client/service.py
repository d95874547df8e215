"""The Feathers service that `client.service(name)` returns."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from neo.load.client.feathers import Call, Id, Query, ReceivedEvent, Statuses, as_statuses, service_path

if TYPE_CHECKING:
    from neo.load.client.connections import Connections


class Service:
    """Each method returns the service's result, or raises `Failure`. An error whose code is in `allow` is returned."""

    def __init__(self, name: str, connections: "Connections") -> None:
        self._name = name.strip("/")
        self._connections = connections

    def find(self, query: Query = None, *, name: str | None = None, allow: Statuses = ()) -> Any:
        return self._call(Call(self._name, "find", query=query), name, allow)

    def get(self, id: str | int, query: Query = None, *, name: str | None = None, allow: Statuses = ()) -> Any:
        if id is None:
            raise ValueError("get needs an id")  # Over REST, a get without an id would be a find.
        return self._call(Call(self._name, "get", id, query=query), name, allow)

    def create(self, data: Any, query: Query = None, *, name: str | None = None, allow: Statuses = ()) -> Any:
        return self._call(Call(self._name, "create", None, data, query), name, allow)

    def update(self, id: Id, data: Any, query: Query = None, *, name: str | None = None, allow: Statuses = ()) -> Any:
        return self._call(Call(self._name, "update", id, data, query), name, allow)

    def patch(self, id: Id, data: Any, query: Query = None, *, name: str | None = None, allow: Statuses = ()) -> Any:
        return self._call(Call(self._name, "patch", id, data, query), name, allow)

    def remove(self, id: Id, query: Query = None, *, name: str | None = None, allow: Statuses = ()) -> Any:
        return self._call(Call(self._name, "remove", id, query=query), name, allow)

    def call(
        self, method: str, data: Any = None, query: Query = None, *, name: str | None = None, allow: Statuses = ()
    ) -> Any:
        """Calls a custom method of the service."""
        # Over REST, Feathers reads a request without a body as an empty object. A socket must give it the same.
        call = Call(self._name, method, None, {} if data is None else data, query)
        if not call.is_custom:
            raise ValueError(f"{method} is no custom method: use service.{method}(...)")
        return self._call(call, name, allow)

    def on(self, event: str, listener: Callable[[Any], object]) -> None:
        """Calls `listener(data)` for each such event until the client leaves. It replaces an earlier listener."""
        self._connections.listen(self._event_name(event), listener)

    def expect(
        self,
        event: str,
        where: Callable[[Any], bool] = lambda data: True,
        *,
        name: str | None = None,
        timeout: float | None = None,
    ) -> AbstractContextManager[ReceivedEvent]:
        """Wait for the event at the end of a `with` block. Listening starts with the block: the event may be early."""
        return self._connections.expect(self._event_name(event), where, name or f"{self._name} {event}", timeout)

    def _event_name(self, event: str) -> str:
        return f"{service_path(self._connections.plan.api_prefix, self._name)} {event}"

    def _call(self, call: Call, name: str | None, allow: Statuses) -> Any:
        with self._connections.timer.request(name or f"{self._name}.{call.method}"):
            return self._connections.call(call, as_statuses(allow))
