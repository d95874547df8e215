"""Sends the demo shop a few signed-in checkouts, and a repeatable mix of other requests."""

import random
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection, HTTPMessage
from itertools import islice
from urllib.parse import quote, urlencode

from neo.demo.catalog import ITEMS

CHECKOUT_COUNT = 8
_BROWSING_COUNT = 240
_REQUESTS_PER_CHECKOUT = 4
_REQUESTS_PER_ROUND = 24
REQUEST_COUNT = _REQUESTS_PER_CHECKOUT * CHECKOUT_COUNT + _BROWSING_COUNT

_LANGUAGES = ("en-GB", "en-US", "en-GB", "de-DE")
_USER_AGENTS = (
    "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 18_5 like Mac OS X) AppleWebKit/605.1.15 Mobile/15E148 Safari/604.1",
)
_SEARCHES = ("kettle", "mug", "copper", "tray", "teapot", "théière", "olive", "café")


def send_traffic(url: str, after_round: Callable[[int], None]) -> None:
    """`after_round` is told how many requests have gone out since its last call."""
    for number in range(1, CHECKOUT_COUNT + 1):
        _check_out(url, number)
        after_round(_REQUESTS_PER_CHECKOUT)
    requests = _requests()
    with ThreadPoolExecutor(4) as executor:
        while replies := list(executor.map(lambda one: _send(url, *one), islice(requests, _REQUESTS_PER_ROUND))):
            after_round(len(replies))


def _send(url: str, path: str, headers: dict[str, str], **form: object) -> tuple[HTTPMessage, str]:
    if form:
        headers = headers | {"Content-Type": "application/x-www-form-urlencoded"}
    with closing(HTTPConnection(url.removeprefix("http://"), timeout=30)) as connection:
        connection.request("POST" if form else "GET", path, urlencode(form) or None, headers)
        response = connection.getresponse()
        return response.headers, response.read().decode()


def _check_out(url: str, number: int) -> None:
    headers = {"Host": "shop.example", "User-Agent": _USER_AGENTS[number % 2]}
    signed_in, _ = _send(url, "/login", headers, email=f"customer{number}@example.com", password=f"Kettle-{number}-tea")
    headers["Cookie"] = signed_in["Set-Cookie"].partition(";")[0]
    _, form = _send(url, f"/checkout?item={number}", headers)
    [csrf_token] = re.findall(r'name="csrf_token" value="(\w+)"', form)
    ordered, _ = _send(url, "/orders", headers, item=number, csrf_token=csrf_token)
    _send(url, ordered["Location"], headers)


def _requests() -> Iterator[tuple[str, dict[str, str]]]:
    rng = random.Random(1)
    for _ in range(_BROWSING_COUNT):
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
        }
        yield rng.choices(list(weights), list(weights.values()))[0], headers
