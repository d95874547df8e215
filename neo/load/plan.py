"""What a run is to do. A plan travels to every worker; a kit holds the credentials, and stays on its machine."""

import math
import re
from collections.abc import Collection
from fractions import Fraction
from typing import Any, Literal
from urllib.parse import urlsplit

import msgspec

from neo.text.quantities import parse_duration

Account = dict[str, Any]
Transport = Literal["rest", "socketio"]

GRACE_SECONDS = 5
"""How long a scenario may go on after its client was due to leave."""

_MOST_MOMENTS = 300
HEADER_NAME = re.compile(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+")
HEADER_VALUE = re.compile(r"[\t\x20-\x7e\x80-\xff]*")


class Kit(msgspec.Struct, frozen=True, kw_only=True):
    scenarios: str | None = None
    accounts: list[Account] = []
    headers: dict[str, str] = {}


class Source(msgspec.Struct, frozen=True):
    """Where `--from` takes its requests."""

    store: str
    pool: str | None
    last: float
    methods: Collection[str]


class Mirrored(msgspec.Struct, frozen=True, kw_only=True):
    """A request of production's, ready to send."""

    name: str
    method: str
    path: str
    headers: dict[str, str]
    body: bytes | None
    allow: int | None
    """Production's status, if it was a client error: the same answer is no failure."""


class Plan(msgspec.Struct, frozen=True, kw_only=True):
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
    mirrored: list[Mirrored] = []
    jwt_ratio_was_given: bool = False

    @property
    def duration(self) -> float:
        return self.ramp_up + self.steady + self.ramp_down

    @property
    def longest(self) -> float:
        """When the last step has ended, even if it began at the last moment and timed out."""
        return self.duration + GRACE_SECONDS + self.timeout + 1

    @property
    def phases(self) -> dict[str, float]:
        """The length of each phase that has one."""
        lengths = {"ramp_up": self.ramp_up, "steady": self.steady, "ramp_down": self.ramp_down}
        return {phase: length for phase, length in lengths.items() if length}

    @property
    def moment_seconds(self) -> int:
        """The time that one point of the charts stands for."""
        return math.ceil(self.duration / _MOST_MOMENTS)

    def phase_at(self, second: float) -> str:
        if second < self.ramp_up or not (self.steady or self.ramp_down):
            return "ramp_up"
        return "steady" if second < self.ramp_up + self.steady or not self.ramp_down else "ramp_down"

    def stay_of(self, seat: int) -> tuple[float, float]:
        """When the seat's first client arrives and its last one leaves."""
        departure = self.ramp_up + self.steady + self.ramp_down * (seat + 1) / self.clients
        return self.ramp_up * seat / self.clients, departure

    def client_number(self, seat: int, turn: int) -> int:
        # Numbers shift by a seat each turn, or the slow password logins could all fall to the same seats.
        return turn * self.clients + (seat + turn) % self.clients

    def reuses_token(self, client_number: int) -> bool:
        """Spreads the share evenly over the numbers, so that any run of clients has it to within one."""
        share = Fraction(str(self.jwt_ratio))
        return math.floor((client_number + 1) * share) > math.floor(client_number * share)

    def jwt_ratio_warnings(self, accounts: list[Account]) -> list[str]:
        """Why a share that was asked for cannot be had with these accounts."""
        if self.jwt_ratio_was_given and not accounts:
            return ["--jwt-ratio has no effect, because no client signs in: give --users, or write a @login."]
        if self.jwt_ratio_was_given and self.jwt_ratio < 1 and not all(map(has_password, accounts)):
            return ["--jwt-ratio cannot be kept: an account without a password always uses its token."]
        return []


def has_password(account: Account) -> bool:
    return account.keys() != {"token"} and account.get("password") != ""


def parse_host(text: str) -> str:
    spelled = text.strip()
    parts = urlsplit(spelled if "://" in spelled else f"http://{spelled}")
    scheme = {"ws": "http", "wss": "https"}.get(parts.scheme, parts.scheme)
    if parts.username is not None:
        raise ValueError("leave the credentials out of the address, and give them with --header or --users")
    plain = spelled.isascii() and spelled.isprintable() and not set(spelled) & set(" ?#")
    if scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or not plain:
        raise ValueError("give an address such as https://staging.example.com")
    return f"{scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}"


def parse_think(text: str) -> tuple[float, float]:
    ends = [end.strip() for end in re.split(r"-|–|\.\.", text)]
    if len(ends) == 2 and ends[0].replace(".", "", 1).isdecimal():
        ends[0] += ends[1].lstrip("0123456789. ")  # 100-300ms
    try:
        seconds = [parse_duration(end) for end in ends]
    except ValueError:
        seconds = []
    if len(seconds) not in (1, 2) or seconds[0] > seconds[-1]:
        raise ValueError("give a duration or a range, such as 0, 500ms or 1s-3s")
    return seconds[0], seconds[-1]


def parse_share(text: str) -> float:
    spelled = text.strip().replace(",", ".")
    try:
        share = round(float(spelled[:-1]) / 100, 12) if spelled.endswith("%") else float(spelled)
    except ValueError:
        share = math.nan
    if not 0 <= share <= 1:
        raise ValueError("give a share from 0 to 1, such as 0.9 or 90%")
    return share


def parse_methods(text: str) -> frozenset[str]:
    methods = frozenset(text.upper().replace(",", " ").split())
    if not methods or not methods <= {"GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE", "QUERY"}:
        raise ValueError("give methods such as GET,HEAD,POST")
    return methods


def parse_header(text: str) -> tuple[str, str]:
    name, colon, value = (part.strip() for part in text.partition(":"))
    if not (colon and HEADER_NAME.fullmatch(name) and HEADER_VALUE.fullmatch(value)):
        raise ValueError('give "Name: value", on one line')
    return name.title(), value
