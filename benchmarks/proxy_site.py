"""The site of the proxy's benchmark. It plays builds N and N+1, and no body repeats unless a real one would.

    python -m benchmarks.proxy_site CASE PORT_OF_N PORT_OF_N_PLUS_1

Each request has a serial number in a header, from which both builds make their reply:

json   An order of 5 KB. Each number has its own customer and items, which are the same on both builds.
page   A listing of 50 KB. Each number has its own customer, and each reply its own CSRF token.
real   The HTML pages of 18 to 100 KB in ../shared/cases/apps, one after another, with their recorded headers. N+1 gives
       the recording's NEW side, which is another release. Tokens, timings and cookies are drawn anew for each reply.
       Each request has a URL of its own, so masking searches each page as if it were new.
popular  The same pages at their own URLs, which therefore come again.
"""

import asyncio
import gzip
import json
import random
import re
import string
import sys
import time
from collections import Counter
from collections.abc import Callable
from email.utils import formatdate
from functools import lru_cache, partial
from http import HTTPStatus
from typing import cast
from urllib.parse import urlsplit

import msgspec

from neo.http.framing import chunk
from neo.record import Record, Request, Response, Side
from tests.support.programs import CASES

RECORDINGS = [CASES / "apps" / f"{name}.jsonl.gz" for name in ("redmine-changed", "datasette-0.65", "nextjs-changed")]
REAL_PAGE_BYTES = range(18_000, 100_000)
NUMBER, SESSION = "{number}", "{session}"
"""In a request, the client puts its serial number and eight random hex digits in place of these."""

WORDS = "red blue oak steel linen chair table lamp shelf rug large small classic modern folding garden desk".split()  # noqa: SIM905
SYLLABLES = "an bel cor da el fin gus ha in jo ka lin mar nor os per ra sol tor ul vin wen yas zo".split()  # noqa: SIM905
BROWSER = [
    ("Host", "shop.test"),
    ("User-Agent", "Mozilla/5.0 (X11; Linux x86_64; rv:133.0) Gecko/20100101 Firefox/133.0"),
    ("Accept", "*/*"),
    ("Cookie", f"session=5f2b9c1e7a6d{SESSION}; theme=dark"),
]
_WORD = re.compile(rb"(?<!%)(?<!%\w)[\w+/.-]{5,}")
_SERIAL = re.compile(rb"X-Serial: (\d+)")
_chance = random.Random(1)


def _words(count: int) -> str:
    return " ".join(_chance.choices(WORDS, k=count))


def _request(path: str, headers: list[tuple[str, str]]) -> str:
    return "".join([f"GET {path} HTTP/1.1\r\n", *map("%s: %s\r\n".__mod__, headers), f"X-Serial: {NUMBER}\r\n\r\n"])


@lru_cache(1)
def _date(second: int) -> str:
    return formatdate(second, usegmt=True)


def _reply(content_type: str, body: str) -> bytes:
    """The body must be ASCII."""
    return (
        f"HTTP/1.1 200 OK\r\nServer: shop\r\nDate: {_date(int(time.time()))}\r\nContent-Type: {content_type}\r\n"
        f"Content-Length: {len(body)}\r\nConnection: keep-alive\r\nCache-Control: private\r\n"
        f'ETag: "{abs(hash(body[:200])):x}"\r\n\r\n{body}'
    ).encode()


def _customer(number: int) -> dict[str, str]:
    scattered = number * 2_654_435_761
    parts = [SYLLABLES[scattered // len(SYLLABLES) ** place % len(SYLLABLES)] for place in range(6)]
    first, last = "".join(parts[:3]), "".join(parts[3:])
    email, phone = f"{first}.{last}@example.com", f"+4670{scattered % 10**7:07}"
    return {"first_name": first.title(), "last_name": last.title(), "email": email, "phone": phone}


class Orders:
    def __init__(self) -> None:
        self.requests = [_request(f"/orders/{NUMBER}", BROWSER)]
        self._items = [
            json.dumps(
                {"id": 9000 + n, "title": _words(4), "description": _words(14), "price": n % 90 + 0.99}
                | {"added": f"2026-{n % 12 + 1:02}-{n % 28 + 1:02}"}
            )
            for n in range(50_021)
        ]

    def reply(self, side: Side, number: int) -> bytes:
        step = number % 61 + 1
        first = number * 7919 % (len(self._items) - 27 * step)
        items = ", ".join(self._items[first : first + 27 * step : step])
        order = f'{{"id": {number}, "customer": {json.dumps(_customer(number))}, "items": [{items}]}}'
        return _reply("application/json", order)


class Listing:
    def __init__(self) -> None:
        self.requests = [_request("/items", BROWSER)]
        self._cards = "".join(
            f'<li class="card"><a href="/items/{n}?ref=list"><img src="/img/{n}.jpg" alt="{_words(3)}"></a>'
            f'<h2>{_words(4)}</h2><p>{_words(20)}</p><span class="price">${n}.99</span></li>\n'
            for n in range(182)
        )

    def reply(self, side: Side, number: int) -> bytes:
        form = f'<form><input type="hidden" name="csrf_token" value="{_chance.randbytes(16).hex()}"></form>'
        top = f"<!doctype html><title>Shop</title><p>Signed in as {_customer(number)['email']}</p>"
        return _reply("text/html", f"{top}{form}<ul>{self._cards}</ul>")


class RealPages:
    def __init__(self, *, are_popular: bool) -> None:
        self.requests: list[str] = []
        self._pages: list[dict[Side, list[bytes]]] = []
        """Each reply is cut into parts, of which every second one is drawn anew: a word with a digit that is in no
        other reply of the recording."""
        self._alphabets = [_shuffled_alphabet() for _ in range(1000)]
        for path in RECORDINGS:
            records = msgspec.json.Decoder(Record).decode_lines(gzip.decompress(path.read_bytes()))
            replies = {(record.id, record.side): _as_sent(record.response) for record in records if record.response}
            counts = Counter(word for reply in replies.values() for word in set(_WORD.findall(reply)))
            fresh = {word for word, count in counts.items() if count == 1 and re.search(rb"\d", word)}
            for record in filter(_is_page_of_n, records):
                self.requests.append(_as_asked(record.request, "" if are_popular else f"n={NUMBER}"))
                self._pages.append({side: _cut_at(fresh, replies[record.id, side]) for side in ("BASE", "NEW")})

    def reply(self, side: Side, number: int) -> bytes:
        parts = self._pages[number % len(self._pages)][side].copy()
        first, second = _chance.choices(self._alphabets, k=2)
        parts[1::2] = [word.translate(first).translate(second) for word in parts[1::2]]
        return b"".join(parts)


def _is_page_of_n(record: Record) -> bool:
    if not (record.side == "BASE" and record.request.method == "GET" and (response := record.response)):
        return False
    return "html" in (response.header("content-type") or "") and len(response.body or "") in REAL_PAGE_BYTES


def _as_asked(request: Request, parameter: str) -> str:
    headers = [(name, value[:-8] + SESSION if name == "Cookie" else value) for name, value in request.headers]
    url = urlsplit(request.url)
    query = "&".join(filter(None, (url.query, parameter)))
    return _request(url._replace(scheme="", netloc="", query=query).geturl(), headers)


def _as_sent(response: Response) -> bytes:
    body = (response.body or "").encode()
    is_sized = response.header("content-length") is not None
    framing = ("Content-Length", str(len(body))) if is_sized else ("Transfer-Encoding", "chunked")
    headers = [pair for pair in response.headers if pair[0].lower() not in ("content-length", "transfer-encoding")]
    lines = [f"HTTP/1.1 {response.status} {HTTPStatus(response.status).phrase}", *map(": ".join, [*headers, framing])]
    return "\r\n".join([*lines, "\r\n"]).encode() + (body if is_sized else chunk(body) + chunk(b""))


def _cut_at(words: set[bytes], reply: bytes) -> list[bytes]:
    parts, start = [], 0
    for word in _WORD.finditer(reply):
        is_length = reply.endswith((b"Content-Length: ", b"\r\n\r\n"), 0, word.start())
        if word[0] in words and not is_length:
            drawn = word[0].removesuffix(b"ms")  # A timing keeps its unit.
            parts += reply[start : word.start()], drawn
            start = word.start() + len(drawn)
    return [*parts, reply[start:]]


def _shuffled_alphabet() -> bytes:
    """A table for `bytes.translate` that keeps a word's shape, so that a hex number stays one."""
    kinds = [string.digits, "abcdef", string.ascii_lowercase[6:], "ABCDEF", string.ascii_uppercase[6:]]
    shuffled = "".join("".join(_chance.sample(kind, len(kind))) for kind in kinds)
    return bytes.maketrans("".join(kinds).encode(), shuffled.encode())


SITES: dict[str, Callable[[], Orders | Listing | RealPages]] = {
    "json": Orders,
    "page": Listing,
    "real": partial(RealPages, are_popular=False),
    "popular": partial(RealPages, are_popular=True),
}


class _Build(asyncio.Protocol):
    def __init__(self, reply: Callable[[int], bytes]) -> None:
        self._reply = reply
        self._unread = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        *heads, self._unread = (self._unread + data).split(b"\r\n\r\n")
        for head in heads:
            self._transport.write(self._reply(int(_SERIAL.findall(head)[0])))


async def _serve(case: str, base_port: str, new_port: str) -> None:
    site, loop = SITES[case](), asyncio.get_running_loop()
    ports: dict[Side, str] = {"NEW": new_port, "BASE": base_port}
    for side, port in ports.items():
        await loop.create_server(partial(_Build, partial(site.reply, side)), "127.0.0.1", int(port), backlog=1024)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(_serve(*sys.argv[1:]))
