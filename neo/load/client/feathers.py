"""A Feathers service as a scenario sees it, and how its calls are spelled on each transport."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlencode

if TYPE_CHECKING:
    from neo.load.client.connections import Connections

Id = str | int | None
Query = Mapping[str, Any] | None
Statuses = int | Iterable[int]

_HTTP_METHODS = {"find": "GET", "get": "GET", "create": "POST", "update": "PUT", "patch": "PATCH", "remove": "DELETE"}


def statuses(allow: Statuses) -> tuple[int, ...]:
    return (allow,) if isinstance(allow, int) else tuple(allow)


@dataclass
class Heard:
    data: Any = None
    """What the event carried, once the `with` block has ended."""


@dataclass
class Call:
    service: str
    method: str
    id: Id = None
    data: Any = None
    query: Query = None

    def as_request(self, prefix: str) -> tuple[str, str]:
        if self.method in ("update", "patch", "remove") and (self.id == "" or _has_empty_list(self.query)):
            raise ValueError(f"over REST an empty id or list is lost, and this {self.method} would reach other records")
        path = "/" + _path(prefix, self.service)
        if self.id is not None:
            path += "/" + quote(str(self.id), safe="")
        if self.query:
            path += "?" + urlencode([pair for name, value in self.query.items() for pair in _brackets(name, value)])
        return _HTTP_METHODS[self.method], path

    def as_socket_event(self, prefix: str) -> list[Any]:
        id = [] if self.method in ("find", "create") else [self.id]
        data = [self.data] if self.method in ("create", "update", "patch") else []
        return [self.method, _path(prefix, self.service), *id, *data, dict(self.query or {})]


class Service:
    """Each method returns the service's result, or raises `Failure`. An error whose code is in `allow` is returned."""

    def __init__(self, name: str, connections: "Connections") -> None:
        self._name = name.strip("/")
        self._connections = connections

    def find(self, query: Query = None, *, name: str | None = None, allow: Statuses = ()) -> Any:
        return self._call(Call(self._name, "find", query=query), name, allow)

    def get(self, id: str | int, query: Query = None, *, name: str | None = None, allow: Statuses = ()) -> Any:
        if id is None:
            raise ValueError("get needs an id")  # Over REST it would quietly be a find.
        return self._call(Call(self._name, "get", id, query=query), name, allow)

    def create(self, data: Any, query: Query = None, *, name: str | None = None, allow: Statuses = ()) -> Any:
        return self._call(Call(self._name, "create", None, data, query), name, allow)

    def update(self, id: Id, data: Any, query: Query = None, *, name: str | None = None, allow: Statuses = ()) -> Any:
        return self._call(Call(self._name, "update", id, data, query), name, allow)

    def patch(self, id: Id, data: Any, query: Query = None, *, name: str | None = None, allow: Statuses = ()) -> Any:
        return self._call(Call(self._name, "patch", id, data, query), name, allow)

    def remove(self, id: Id, query: Query = None, *, name: str | None = None, allow: Statuses = ()) -> Any:
        return self._call(Call(self._name, "remove", id, query=query), name, allow)

    def on(self, event: str, listener: Callable[[Any], object]) -> None:
        """Calls `listener(data)` for each such event until the client leaves. It replaces an earlier listener."""
        self._connections.listen(self._event(event), listener)

    def expect(
        self,
        event: str,
        where: Callable[[Any], bool] = lambda data: True,
        *,
        name: str | None = None,
        timeout: float | None = None,
    ) -> AbstractContextManager[Heard]:
        """A block that ends once the event has come. It listens from its start: an event can overtake its call."""
        return self._connections.expect(self._event(event), where, name or f"{self._name} {event}", timeout)

    def _event(self, event: str) -> str:
        return f"{_path(self._connections.plan.api_prefix, self._name)} {event}"

    def _call(self, call: Call, name: str | None, allow: Statuses) -> Any:
        with self._connections.meter.request(name or f"{self._name}.{call.method}"):
            return self._connections.call(call, statuses(allow))


def _path(prefix: str, service: str) -> str:
    return f"{prefix.strip('/')}/{service}".lstrip("/")


def _has_empty_list(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return not value or any(map(_has_empty_list, value))
    return isinstance(value, Mapping) and any(map(_has_empty_list, value.values()))


def _brackets(name: str, value: Any) -> Iterator[tuple[str, str]]:
    """`{"price": {"$in": [1]}}` is `price[$in][0]=1`, which is how Feathers reads a query string."""
    if isinstance(value, Mapping | list | tuple):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _brackets(f"{name}[{key}]", item)
    elif isinstance(value, bool):
        yield name, str(value).lower()
    else:
        yield name, "" if value is None else str(value)
