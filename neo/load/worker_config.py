"""The settings that a worker gets from its own machine. They hold credentials, so they never cross the network."""

from typing import Any

import msgspec

Account = dict[str, Any]


class WorkerConfig(msgspec.Struct, frozen=True, kw_only=True):
    scenarios: str | None = None
    accounts: list[Account] = []
    headers: dict[str, str] = {}


def has_password(account: Account) -> bool:
    return account.keys() != {"token"} and account.get("password") != ""
