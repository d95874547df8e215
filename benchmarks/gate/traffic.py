"""Makes the records that proxies would store for some requests. The same seed gives the same records."""

import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from random import Random
from typing import Literal, NamedTuple

from neo import Record, Request, Response

Side = Literal["BASE", "NEW", "CONTROL"]
Pair = dict[Side, Record]
"""The records of one request, with the control's if there is one."""

LOSS = 0.01


class Context(NamedTuple):
    """What one process knows when it answers one request."""

    number: int
    """The request's number, which is the same on all sides."""
    side: Side
    sent_at: datetime
    chance: Random
    """The source of noise. Each side has its own."""
    broken: bool
    """This process is N+1, and has the fault."""

    @property
    def is_new(self) -> bool:
        return self.side == "NEW"


Handler = Callable[[Context], Response]


def minutes_ago(minutes: float) -> datetime:
    return datetime.now(UTC).replace(second=0, microsecond=0) - timedelta(minutes=minutes)


@dataclass(frozen=True, kw_only=True)
class Traffic:
    seed: str
    start: datetime
    minutes: float = 10
    control: bool = False
    broken: bool = False
    pool: str = "shop"
    new_build: str = "1.1"
    take: int = 0
    """Another take has the same requests and ids, and other noise."""

    def pairs(self, requests: Sequence[tuple[str, Handler]], first_number: int = 0) -> list[Pair]:
        """Answer each path with its handler on each side."""
        sides: list[Side] = ["BASE", "NEW", "CONTROL"] if self.control else ["BASE", "NEW"]
        ids = Random(f"{self.seed} {self.pool} {requests[0][0]} {first_number}")
        noise = {side: Random(f"{self.seed} {side} {self.take} {first_number}") for side in sides}
        pairs = []
        for at, (path, handler) in enumerate(requests):
            sent_at = self.start + timedelta(minutes=self.minutes * at / len(requests))
            mirror_id = _uuid7(sent_at, ids)
            request = Request(method="GET", url=f"http://shop.test{path}", headers=[("Accept", "*/*")])
            pair: Pair = {}
            for side in sides:
                context = Context(first_number + at, side, sent_at, noise[side], self.broken and side == "NEW")
                pair[side] = Record(
                    format=1,
                    id=mirror_id,
                    side=side,
                    pool=self.pool,
                    host=f"{side.lower()}-1",
                    build=self.new_build if side == "NEW" else "1.0",
                    started_at=sent_at,
                    duration_ms=round(noise[side].lognormvariate(3, 0.4), 1),
                    request=request,
                    response=handler(context),
                )
            pairs.append(pair)
        return pairs


def _uuid7(moment: datetime, chance: Random) -> str:
    milliseconds = int(moment.timestamp() * 1000)
    return str(
        uuid.UUID(int=milliseconds << 80 | 7 << 76 | chance.getrandbits(12) << 64 | 2 << 62 | chance.getrandbits(62))
    )


def records_of(pairs: Iterable[Pair]) -> list[Record]:
    return [record for pair in pairs for record in pair.values()]


def lose_records(pairs: Sequence[Pair], chance: Random) -> list[Record]:
    """Take a record from 1% of the pairs, N+1's and N's in turn. Return those of N+1, whose proxy counts its loss."""
    chosen = chance.sample(pairs, round(len(pairs) * LOSS))
    for pair in chosen[1::2]:
        del pair["BASE"]
    return [pair.pop("NEW") for pair in chosen[::2]]
