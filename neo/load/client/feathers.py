"""Formats a Feathers call as a REST request or as a Socket.IO event. It does no I/O."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

Id = str | int | None
Query = Mapping[str, Any] | None
Statuses = int | Iterable[int]

_HTTP_METHODS = {"find": "GET", "get": "GET", "create": "POST", "update": "PUT", "patch": "PATCH", "remove": "DELETE"}


def as_statuses(allow: Statuses) -> tuple[int, ...]:
    return (allow,) if isinstance(allow, int) else tuple(allow)


@dataclass
class ReceivedEvent:
    data: Any = None
    """The event's data. It is set when the `with` block ends."""


@dataclass
class Call:
    service: str
    method: str
    id: Id = None
    data: Any = None
    query: Query = None

    @property
    def is_custom(self) -> bool:
        return self.method not in _HTTP_METHODS

    @property
    def headers(self) -> dict[str, str]:
        return {"X-Service-Method": self.method} if self.is_custom else {}

    def as_request(self, prefix: str) -> tuple[str, str]:
        if self.method in ("update", "patch", "remove") and (self.id == "" or _has_empty_list(self.query)):
            raise ValueError(f"over REST an empty id or list is lost, and this {self.method} would reach other records")
        path = "/" + service_path(prefix, self.service)
        if self.id is not None:
            path += "/" + quote(str(self.id), safe="")
        if self.query:
            path += "?" + urlencode([pair for name, value in self.query.items() for pair in _query_pairs(name, value)])
        return _HTTP_METHODS.get(self.method, "POST"), path

    def as_socket_event(self, prefix: str) -> list[Any]:
        id = [] if self.is_custom or self.method in ("find", "create") else [self.id]
        data = [self.data] if self.is_custom or self.method in ("create", "update", "patch") else []
        return [self.method, service_path(prefix, self.service), *id, *data, dict(self.query or {})]


def token_login(token: str) -> dict[str, str]:
    return {"strategy": "jwt", "accessToken": token}


def service_path(prefix: str, service: str) -> str:
    return f"{prefix.strip('/')}/{service}".lstrip("/")


def _has_empty_list(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return not value or any(map(_has_empty_list, value))
    return isinstance(value, Mapping) and any(map(_has_empty_list, value.values()))


def _query_pairs(name: str, value: Any) -> Iterator[tuple[str, str]]:
    """Flatten `{"price": {"$in": [1]}}` to `price[$in][0]=1`, which is how Feathers reads a query string."""
    if isinstance(value, Mapping | list | tuple):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _query_pairs(f"{name}[{key}]", item)
    elif isinstance(value, bool):
        yield name, str(value).lower()
    else:
        yield name, "" if value is None else str(value)
