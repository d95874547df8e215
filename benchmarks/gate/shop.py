"""The shop whose traffic fills every store. It sells the demo's items, but takes its clock and noise from a seed."""

import json
import uuid
from dataclasses import dataclass
from datetime import datetime, timedelta
from email.utils import format_datetime
from enum import IntEnum
from html import escape
from random import Random
from typing import Any

from benchmarks.gate.traffic import Context, Handler
from neo import Response
from neo.demo.catalog import ITEMS, Item
from tests.support.records import a_response


class Noise(IntEnum):
    NONE = 0
    BUILT_IN = 1
    """Timestamps, request ids, CSRF tokens, session cookies and timings, which need no control."""
    VALUES = 2
    """Also counters, signed links and rotating text, bare and inside other formats. These need a control."""
    LISTS = 3
    """Also a list of suggestions that is drawn again for each reply, so that its items come, go and move."""


_TIPS = ("Free delivery this week", "New teapots are in", "Gift cards make good presents", "Descale your kettle often")
_ITEM_PAGE = """<!doctype html><html lang="en"><head><title>{name} | Kettle &amp; Co</title>
<meta name="description" content="Buy the {name}"><link rel="stylesheet" href="/site.css">
<script src="/site.js"></script><script>initGallery(3);</script></head><body>
<nav><ul><li><a href="/">Home</a></li><li><a class="next wide" href="/items/{next}">Next item</a></li></ul></nav>
<h1>{name}</h1><p class="price">€{price:.2f}</p><p class="views">Seen {views} times, and 30 days to return it</p>
<div class="gallery" data-state="{state}"></div>
<table><tr><th>Weight</th><td>{weight} g</td></tr><tr><th>Care</th><td>Rinse &amp; dry</td></tr></table>
<form action="/basket"><input type="hidden" name="csrf_token" value="{token}">
<select name="size"><option>Small</option><option selected>Large</option></select><button>Add to basket</button></form>
<footer><span class="legal">{legal}</span> <time>{now}</time></footer></body></html>"""
_HOME_PAGE = """<!doctype html><html lang="en"><head><title>Kettle &amp; Co</title></head><body>
<h1>Welcome</h1><p class="tip">{tip}</p>
<aside class="featured"><a href="/items/{item.id}">{item.name}</a> <b>€{item.price:.2f}</b></aside>
<script>self.__next_f.push([1,{payload}])</script>
<footer><span class="legal">{legal}</span> <small>Rendered in {took} ms</small></footer></body></html>"""


@dataclass(frozen=True)
class Shop:
    noise: Noise
    intended_changes: bool = False
    """N+1 has other words in the footer, another API version and one more header."""

    def requests(self, count: int, chance: Random) -> list[tuple[str, Handler]]:
        """Draw the requests. As on most sites, small API calls outnumber pages, and some routes are rare."""
        routes = {
            "/api/stock/{}": (self._stock, 36),
            "/api/basket/{}": (self._basket, 20),
            "/api/items/{}": (self._item, 14),
            "/items/{}": (self._item_page, 8),
            "/api/suggestions/{}": (self._suggestions, 6),
            "/widgets/{}": (self._widget, 6),
            "/": (self._home_page, 6),
            "/missing/{}": (self._not_found, 3),
            "/robots.txt": (self._robots, 1),
        }
        paths = chance.choices(list(routes), [weight for _, weight in routes.values()], k=count)
        return [(path.format(_item_of(number).id), routes[path][0]) for number, path in enumerate(paths)]

    def _draw(self, context: Context, level: Noise) -> Random:
        """The source of a value that is noise from this level on. Below it, all sides draw the same."""
        return context.chance if self.noise >= level else Random(context.number)

    def _now(self, context: Context) -> datetime:
        return context.sent_at + timedelta(milliseconds=self._draw(context, Noise.BUILT_IN).randrange(400))

    def _token(self, context: Context) -> str:
        return self._draw(context, Noise.BUILT_IN).randbytes(16).hex()

    def _views(self, context: Context) -> int:
        """Each process reads the counter at another moment, so two of them often agree."""
        return 950 + 7 * context.number + self._draw(context, Noise.VALUES).randrange(4)

    def _is_changed(self, context: Context) -> bool:
        return self.intended_changes and context.is_new

    def _legal(self, context: Context) -> str:
        return "Kettle Trading Limited" if self._is_changed(context) else "Kettle Trading Ltd"

    def _reply(self, context: Context, body: Any, *headers: tuple[str, str], **fields: Any) -> Response:
        usual = [
            ("Date", format_datetime(self._now(context), usegmt=True)),
            ("X-Request-Id", str(uuid.UUID(self._token(context), version=4))),
        ]
        return a_response(body, headers=[*usual, *headers], **fields)

    def _stock(self, context: Context) -> Response:
        item = _item_of(context.number)
        return self._reply(context, {"item": item.id, "in_stock": item.id * 5 % 17})

    def _basket(self, context: Context) -> Response:
        return self._reply(context, {"lines": context.number % 4, "total": context.number % 4 * 12.5})

    def _item(self, context: Context) -> Response:
        item = _item_of(context.number)
        body = {
            "id": item.id,
            "name": item.name,
            "care": "Rinse & dry within 24 hours",
            "price": item.price,
            "on_sale": item.on_sale,
            "successor": None,
            "box": {"width": 20, "height": 25},
            "sizes": ["small", "large"],
            "api": "v2" if self._is_changed(context) else "v1",
            "views": self._views(context),
            "tracking": json.dumps({"item": item.id, "views": self._views(context), "trace_id": self._token(context)}),
            "generated_at": self._now(context).isoformat(timespec="milliseconds"),
            "took": self._draw(context, Noise.BUILT_IN).randrange(2, 40),
        }
        return self._reply(context, body, ("Cache-Control", "max-age=60"))

    def _item_page(self, context: Context) -> Response:
        item = _item_of(context.number)
        page = _ITEM_PAGE.format(
            name=item.name,
            price=item.price,
            next=item.id + 1,
            weight=200 + 10 * item.id,
            views=self._views(context),
            state=escape(json.dumps({"item": item.id, "slide": self._draw(context, Noise.VALUES).randrange(5)})),
            token=self._token(context),
            legal=self._legal(context),
            now=self._now(context).isoformat(timespec="milliseconds"),
        )
        headers = [
            ("Cache-Control", "max-age=60"),
            ("Set-Cookie", f"sessionid={self._token(context)}; Path=/; HttpOnly"),
        ]
        return self._reply(context, page, *headers, *[("Content-Language", "en")] * self._is_changed(context))

    def _suggestions(self, context: Context) -> Response:
        drawn = self._draw(context, Noise.LISTS).sample(list(ITEMS.values()), 3)
        signature = self._draw(context, Noise.VALUES).randbytes(16).hex()
        banner = f"https://files.shop.test/banner.png?width=600&sig={signature}"
        return self._reply(context, {"items": [{"id": item.id, "name": item.name} for item in drawn], "banner": banner})

    def _widget(self, context: Context) -> Response:
        data = {
            "price": _item_of(context.number).price,
            "watching": self._draw(context, Noise.VALUES).randrange(2, 400),
        }
        return self._reply(context, f"show({json.dumps(data)});", content_type="application/javascript")

    def _home_page(self, context: Context) -> Response:
        chance = self._draw(context, Noise.VALUES)
        row = ["$", "div", None, {"currency": "EUR", "visitors": self._views(context)}]
        page = _HOME_PAGE.format(
            tip=chance.choice(_TIPS),
            item=chance.choice(list(ITEMS.values())),
            payload=json.dumps(f"4:{json.dumps(row, separators=(',', ':'))}\n"),
            legal=self._legal(context),
            took=self._draw(context, Noise.BUILT_IN).randrange(2, 40),
        )
        return self._reply(context, page)

    def _not_found(self, context: Context) -> Response:
        return self._reply(context, {"error": "Not found", "request_id": self._token(context)}, status=404)

    def _robots(self, context: Context) -> Response:
        return self._reply(context, "User-agent: *\nDisallow: /basket\n", content_type="text/plain")


def _item_of(number: int) -> Item:
    return ITEMS[number % len(ITEMS) + 1]
