"""The demo shop. Each use of `is_next` is a regression in build N+1; the random values are honest noise."""

import json
import random
import secrets
import uuid
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from http.client import HTTPConnection
from typing import Any

import jinja2

from neo.demo.catalog import ITEMS, Item
from neo.demo.server import Reply, Visit, json_reply
from neo.http.tag import ID_HEADER, PARENT_HEADER, SIDE_HEADER

_PAGES = jinja2.Environment(loader=jinja2.PackageLoader("neo.demo"), autoescape=True)
_PAGE_SIZE = 6
_TAG_HEADERS = (ID_HEADER, SIDE_HEADER, PARENT_HEADER)


@dataclass(frozen=True)
class Shop:
    stock_url: str
    is_next: bool = False

    def answer(self, visit: Visit) -> Reply:
        try:
            reply = self._route(visit)
        except UnicodeError:
            reply = json_reply({"error": "Internal Server Error"}, 500)
        reply.headers["X-Request-Id"] = str(uuid.uuid4())
        return reply

    def _route(self, visit: Visit) -> Reply:
        match visit.path.strip("/").split("/"):
            case ["items", number] if int(number) in ITEMS:
                return self._item_page(visit, ITEMS[int(number)])
            case ["api", "items", number] if int(number) in ITEMS:
                return self._item(ITEMS[int(number)])
            case ["api", "items"]:
                return self._listing(visit)
            case ["api", "search"]:
                return self._search(visit.query["q"])
            case ["account"]:
                return self._account_page(visit)
        return json_reply({"error": "Not found"}, 404)

    def _item_page(self, visit: Visit, item: Item) -> Reply:
        is_german = visit.headers.get("Accept-Language", "").startswith("de")
        return _page(
            "item.html",
            item=item,
            in_stock=self._stock(visit, [item])[item.id],
            delivery="Free delivery" if not is_german else "delivery.free" if self.is_next else "Kostenloser Versand",
            can_buy=not (self.is_next and item.on_sale),
            viewers=random.randint(2, 400),
        )

    def _item(self, item: Item) -> Reply:
        return json_reply(
            {
                "id": item.id,
                "name": item.name,
                "price": f"{item.price:.2f}" if self.is_next else item.price,
                "currency": "EUR",
                "on_sale": item.on_sale,
                "generated_at": datetime.now(UTC).isoformat(),
            }
        )

    def _listing(self, visit: Visit) -> Reply:
        first = (int(visit.query.get("page", "1")) - 1) * _PAGE_SIZE
        items = list(ITEMS.values())[first : first + _PAGE_SIZE]
        levels: dict[int, int] = {}
        for batch in [[item] for item in items] if self.is_next else [items]:
            levels |= self._stock(visit, batch)
        return json_reply(
            {"items": [{"id": item.id, "name": item.name, "in_stock": levels[item.id]} for item in items]}
        )

    def _search(self, words: str) -> Reply:
        term = words.lower().encode("ascii" if self.is_next else "utf-8")
        hits = [{"id": item.id, "name": item.name} for item in ITEMS.values() if term in item.name.lower().encode()]
        return json_reply({"hits": hits, "trace_id": secrets.token_hex(16)})

    def _account_page(self, visit: Visit) -> Reply:
        customer = visit.query["customer"]
        reply = _page("account.html", email=f"customer{customer}@example.com", card="4111 1111 1111 1111")
        protection = "SameSite=Lax" if self.is_next else "HttpOnly; SameSite=Lax"
        reply.headers["Set-Cookie"] = f"session={secrets.token_urlsafe(24)}; Path=/; {protection}"
        return reply

    def _stock(self, visit: Visit, items: list[Item]) -> dict[int, int]:
        tag = {name: visit.headers[name] for name in _TAG_HEADERS if name in visit.headers}
        with closing(HTTPConnection(self.stock_url.removeprefix("http://"), timeout=30)) as connection:
            connection.request("GET", f"/stock?items={','.join(str(item.id) for item in items)}", headers=tag)
            return {level["item"]: level["in_stock"] for level in json.load(connection.getresponse())["levels"]}


def _page(name: str, **values: Any) -> Reply:
    html = _PAGES.get_template(name).render(values, csrf_token=secrets.token_hex(16), now=datetime.now(UTC))
    return Reply(200, {"Content-Type": "text/html; charset=utf-8"}, html)
