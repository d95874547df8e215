"""The application of the modes requests and visits. Each build issues its own sessions, tokens and ids."""

import itertools
import json
import random
import time
from collections import Counter

from benchmarks.soak.visitors import NUMBER_HEADER, Ask, Visit
from tests.proxy.bank import new_token
from tests.proxy.origin import Seen, reply

EMAIL = "planted.person@example.com"
_REPLY_SECONDS = 0.1
"""Replies are slow, so that a fault meets requests that are under way."""
_PAGE = {"email": EMAIL, "text": "word " * 1000}
_chance = random.Random(1)


def browse() -> Visit:
    yield Ask("GET", "/page")


def buy() -> Visit:
    yield Ask("POST", "/login", {"email": EMAIL})
    for _ in range(_chance.randint(1, 3)):
        form = yield Ask("GET", "/form")
        order = yield Ask("POST", "/orders", {"csrf_token": form["csrf_token"]})
        yield Ask("GET", f"/orders/{order['id']}")


class Shop:
    """The script of an `Origin`. It refuses a request with a value that it did not issue to that visitor."""

    def __init__(self, first_id: int) -> None:
        self.heard: Counter[str] = Counter()
        self.refused: list[str] = []
        self._ids = itertools.count(first_id)
        self._sessions: dict[str, dict[str, object]] = {}

    def __call__(self, seen: Seen) -> bytes:
        self.heard[seen.header(NUMBER_HEADER)] += 1
        status, content, *headers = self._answer(seen, json.loads(seen.read_body() or "{}"))
        time.sleep(_REPLY_SECONDS)
        return reply(json.dumps(content).encode(), b"Content-Type: application/json", *headers, status=status)

    def _answer(self, seen: Seen, sent: dict[str, str]) -> tuple:
        if seen.path == "/page":
            return b"200 OK", _PAGE
        if seen.path == "/login":
            self._sessions[cookie := f"sessionid={new_token()}"] = {"csrf_token": None, "id": None}
            return b"200 OK", {}, f"Set-Cookie: {cookie}; Path=/".encode()
        if own := self._sessions.get(seen.header("Cookie")):
            if seen.path == "/form":
                own["csrf_token"] = new_token()
                return b"200 OK", {"csrf_token": own["csrf_token"]}
            if seen.path == "/orders" and sent["csrf_token"] == own["csrf_token"]:
                own["id"] = next(self._ids)
                return b"201 Created", {"id": own["id"]}
            if seen.path == f"/orders/{own['id']}":
                return b"200 OK", _PAGE
        self.refused.append(f"{seen.header(NUMBER_HEADER)} {seen.path}")
        return b"403 Forbidden", {}
