"""The settings that a worker gets from its own machine. They hold credentials, so they never cross the network."""

from typing import Any

import msgspec

Account = dict[str, Any]


class LoadRequest(msgspec.Struct, frozen=True, kw_only=True):
    """A request from production's traffic, ready to send."""

    name: str
    method: str
    path: str
    headers: dict[str, str]
    body: bytes | None
    allow: int | None
    """Production's status, if it was 4xx. The same status in the load test is not a failure."""


class WorkerConfig(msgspec.Struct, frozen=True, kw_only=True):
    scenarios: str | None = None
    accounts: list[Account] = []
    headers: dict[str, str] = {}
    file_requests: list[LoadRequest] = []


def has_password(account: Account) -> bool:
    return account.keys() != {"token"} and account.get("password") != ""
