"""The plan of a run: its phases, clients and options. Every worker is sent the plan, so it holds no credentials.

A run has `clients` slots. Each slot runs one client after another, and `turn` counts the clients of a slot from 0.
"""

import math
import re
from collections.abc import Collection
from fractions import Fraction
from pathlib import Path
from typing import Literal

import msgspec

from neo.load.worker_config import Account, LoadRequest, has_password

Transport = Literal["rest", "socketio"]

GRACE_SECONDS = 5
"""How long a scenario may go on after its client was due to leave."""

_MAX_TIMELINE_POINTS = 300

SENDABLE_HEADER_VALUE = re.compile(r"[\t\x20-\x7e\x80-\xff]*")
"""Locust's HTTP client sends headers as Latin-1."""


class TrafficSource(msgspec.Struct, frozen=True):
    """Where `--from` takes its requests."""

    store: str
    pool: str | None
    last: float
    methods: Collection[str]
    sites: tuple[str, ...] = ()
    postman_environment: Path | None = None

    @property
    def is_file(self) -> bool:
        return Path(self.store).is_file()


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    """The fields from `clients` to `seed` are also the `settings` of result.json."""

    host: str
    clients: int
    ramp_up: float
    steady: float
    ramp_down: float
    think: tuple[float, float]
    scenarios_per_client: int | None
    jwt_ratio: float
    transport: Transport
    api_prefix: str
    socket_path: str | None
    timeout: float
    insecure: bool
    seed: int
    mirrored: list[LoadRequest] = []
    """The requests of a store, which are masked."""
    file_request_count: int = 0
    """A file's requests are not masked, so each machine reads its own copy, and only their number is sent."""
    jwt_ratio_was_given: bool = False

    @property
    def duration(self) -> float:
        return self.ramp_up + self.steady + self.ramp_down

    @property
    def max_duration(self) -> float:
        """The time by which every step has ended, even one that began as late as possible and timed out."""
        return self.duration + GRACE_SECONDS + self.timeout + 1

    @property
    def phases(self) -> dict[str, float]:
        """The length of each phase. Phases of zero length are left out."""
        lengths = {"ramp_up": self.ramp_up, "steady": self.steady, "ramp_down": self.ramp_down}
        return {phase: length for phase, length in lengths.items() if length}

    @property
    def interval_seconds(self) -> int:
        """The time that one point of the charts stands for."""
        return math.ceil(self.duration / _MAX_TIMELINE_POINTS)

    def phase_at(self, second: float) -> str:
        if second < self.ramp_up or not (self.steady or self.ramp_down):
            return "ramp_up"
        return "steady" if second < self.ramp_up + self.steady or not self.ramp_down else "ramp_down"

    def slot_times(self, slot: int) -> tuple[float, float]:
        """Return the seconds at which the slot's first client starts and its last client stops."""
        stop = self.ramp_up + self.steady + self.ramp_down * (slot + 1) / self.clients
        return self.ramp_up * slot / self.clients, stop

    def client_number(self, slot: int, turn: int) -> int:
        # The numbers shift by one slot each turn. Otherwise the same slots could get all the slow password logins.
        return turn * self.clients + (slot + turn) % self.clients

    def reuses_token(self, client_number: int) -> bool:
        """Spread `jwt_ratio` evenly, so that any range of client numbers has that share, to within one client."""
        share = Fraction(str(self.jwt_ratio))
        return math.floor((client_number + 1) * share) > math.floor(client_number * share)

    def jwt_ratio_warnings(self, accounts: list[Account]) -> list[str]:
        """Return a warning if these accounts cannot give the `--jwt-ratio` that the user asked for."""
        if self.jwt_ratio_was_given and not accounts:
            return ["--jwt-ratio has no effect, because no client signs in: give --users, or write a @login."]
        if self.jwt_ratio_was_given and self.jwt_ratio < 1 and not all(map(has_password, accounts)):
            return ["--jwt-ratio cannot be kept: an account without a password always uses its token."]
        return []
