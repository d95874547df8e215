"""Sends the demo shop a repeatable mix of requests."""

import random
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import quote

from neo.demo.catalog import ITEMS

REQUEST_COUNT = 240

_LANGUAGES = ("en-GB", "en-US", "en-GB", "de-DE")
_USER_AGENTS = (
    "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 18_5 like Mac OS X) AppleWebKit/605.1.15 Mobile/15E148 Safari/604.1",
)
_SEARCHES = ("kettle", "mug", "copper", "tray", "teapot", "théière", "olive", "café")


def send_traffic(url: str) -> None:
    def get(request: tuple[str, dict[str, str]]) -> None:
        path, headers = request
        with closing(HTTPConnection(url.removeprefix("http://"), timeout=30)) as connection:
            connection.request("GET", path, headers=headers)
            connection.getresponse().read()

    with ThreadPoolExecutor(4) as executor:
        list(executor.map(get, _requests()))


def _requests() -> Iterator[tuple[str, dict[str, str]]]:
    rng = random.Random(1)
    for _ in range(REQUEST_COUNT):
        item, customer = rng.choice(list(ITEMS)), rng.randint(100, 999)
        weights = {
            f"/items/{item}": 10,
            f"/api/items/{item}": 5,
            f"/api/items?page={rng.randint(1, 4)}": 2,
            f"/api/search?q={quote(rng.choice(_SEARCHES))}": 4,
            f"/account?customer={customer}": 2,
        }
        headers = {
            "Host": "shop.example",
            "User-Agent": rng.choice(_USER_AGENTS),
            "Accept-Language": rng.choice(_LANGUAGES),
            "Cookie": f"session={rng.randbytes(16).hex()}",
        }
        yield rng.choices(list(weights), list(weights.values()))[0], headers
