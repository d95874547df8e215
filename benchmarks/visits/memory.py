"""The memory that following visits takes, at ten times the visitors.

    python -m benchmarks.visits.memory [VISITORS]        default 10000, which is the limit of open visits

This process does the work of the visits process, with its real limits. Only the sockets and the masking process are
left out. Each visitor signs in and gets a session, a token and an id, which differ on N+1 and are all mapped.
"""

import asyncio
import itertools
import json
import secrets
import sys
import time
from types import SimpleNamespace

import psutil

from neo.capture import metrics
from neo.capture.visits.credentials import CredentialReader
from neo.capture.visits.digests import CredentialTable
from neo.capture.visits.entry import VisitEntry
from neo.http.framing import Piece
from neo.http.heads import ResponseHead
from neo.http.reply import Reply
from neo.http.tag import Tag
from neo.mirror_id import new_id
from neo.mirroring.shared_memory import SharedMemory
from neo.mirroring.visits.follower import Follower
from neo.record import Record
from neo.rules.visits import VisitRules
from tests.capture.fakes import NEW, SECRET, a_context, a_head, an_entry

_VISITORS_AT_ONCE = 20
_ids = itertools.count(100_000)


def sign_in() -> tuple[ResponseHead, bytes]:
    headers = [(b"Content-Type", b"application/json"), (b"Set-Cookie", f"sessionid={secrets.token_hex()}".encode())]
    content = {"id": next(_ids), "csrf_token": secrets.token_hex()}
    return ResponseHead(201, b"Created", headers), json.dumps(content).encode()


class NewBuild:
    async def send(self, *_: object, buffer, **limits: object) -> Reply:
        head, body = sign_in()
        buffer.add(body)
        return Reply(buffer, head, duration_ms=1)


async def measure(visitors: int) -> None:
    capture, table = a_context(an_entry(), NewBuild()), CredentialTable(SharedMemory.create(1).credentials)
    follower, finished, mapped = Follower(capture, table), asyncio.Semaphore(0), 0

    def count(record: Record) -> None:
        nonlocal mapped
        mapped += record.mapped_values
        if record.side == "BASE":
            finished.release()

    capture.sink.put = count
    events = SimpleNamespace(is_behind=False, put=lambda event: follower.take("worker", event))
    capture.visits = entry = VisitEntry(table, events, CredentialReader(table, VisitRules()))
    request, served = a_head("/accounts", "POST"), 0
    for goal in (0, visitors, 2 * visitors, 5 * visitors, 10 * visitors):
        while served < goal:
            for _ in range(_VISITORS_AT_ONCE):
                tag, (head, body) = Tag(new_id(time.time(), SECRET), "BASE"), sign_in()
                exchange = capture.open_exchange(tag, request, "http", NEW, entry.recognise(request))
                exchange.is_copied_later = True
                exchange.set_reply_head(head)
                exchange.add_response_body(Piece(body, body, b""))
                exchange.store(1, None, None, cut=False)
            for _ in range(_VISITORS_AT_ONCE):
                await finished.acquire()
            served += _VISITORS_AT_ONCE
        megabytes, kept = psutil.Process().memory_info().rss / 2**20, capture.counters.get(metrics.VISITS_OPEN)
        print(f"{served:>9,} visitors, {mapped:>9,} values mapped, {kept:>6,.0f} visits kept: {megabytes:.0f} MB")


if __name__ == "__main__":
    asyncio.run(measure(int(sys.argv[1]) if sys.argv[1:] else 10_000))
