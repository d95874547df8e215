"""The demo shop. Each use of `is_next` is a deliberate regression in build N+1. The random values are noise."""

import random
import secrets
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import jinja2

from neo.demo.catalog import ITEMS, Item
from neo.demo.server import Request, Response, call, json_response

_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("neo.demo"), autoescape=True)
_PAGE_SIZE = 6


@dataclass(frozen=True)
class Shop:
    stock_url: str
    is_next: bool = False

    def handle(self, request: Request) -> Response:
        try:
            response = self._route(request)
        except UnicodeError:
            response = json_response({"error": "Internal Server Error"}, 500)
        response.headers["X-Request-Id"] = str(uuid.uuid4())
        return response

    def _route(self, request: Request) -> Response:
        match request.path.strip("/").split("/"):
            case ["items", number] if int(number) in ITEMS:
                return self._item_page(request, ITEMS[int(number)])
            case ["api", "items", number] if int(number) in ITEMS:
                return self._item(ITEMS[int(number)])
            case ["api", "items"]:
                return self._listing(request)
            case ["api", "search"]:
                return self._search(request.query["q"])
            case ["account"]:
                return self._account_page(request)
        return json_response({"error": "Not found"}, 404)

    def _item_page(self, request: Request, item: Item) -> Response:
        is_german = request.headers.get("Accept-Language", "").startswith("de")
        return page(
            "item.html",
            item=item,
            in_stock=self._stock(request, [item])[item.id],
            delivery="Free delivery" if not is_german else "delivery.free" if self.is_next else "Kostenloser Versand",
            can_buy=not (self.is_next and item.on_sale),
            viewers=random.randint(2, 400),
        )

    def _item(self, item: Item) -> Response:
        return json_response(
            {
                "id": item.id,
                "name": item.name,
                "price": f"{item.price:.2f}" if self.is_next else item.price,
                "currency": "EUR",
                "on_sale": item.on_sale,
                "generated_at": datetime.now(UTC).isoformat(),
            }
        )

    def _listing(self, request: Request) -> Response:
        first = (int(request.query.get("page", "1")) - 1) * _PAGE_SIZE
        items = list(ITEMS.values())[first : first + _PAGE_SIZE]
        levels: dict[int, int] = {}
        for batch in [[item] for item in items] if self.is_next else [items]:
            levels |= self._stock(request, batch)
        return json_response(
            {"items": [{"id": item.id, "name": item.name, "in_stock": levels[item.id]} for item in items]}
        )

    def _search(self, query: str) -> Response:
        term = query.lower().encode("ascii" if self.is_next else "utf-8")
        hits = [{"id": item.id, "name": item.name} for item in ITEMS.values() if term in item.name.lower().encode()]
        return json_response({"hits": hits, "trace_id": secrets.token_hex(16)})

    def _account_page(self, request: Request) -> Response:
        customer = request.query["customer"]
        response = page("account.html", email=f"customer{customer}@example.com", card="4111 1111 1111 1111")
        cookie_flags = "SameSite=Lax" if self.is_next else "HttpOnly; SameSite=Lax"
        response.headers["Set-Cookie"] = f"session={secrets.token_urlsafe(24)}; Path=/; {cookie_flags}"
        return response

    def _stock(self, request: Request, items: list[Item]) -> dict[int, int]:
        answer = call(request, self.stock_url, f"/stock?items={','.join(str(item.id) for item in items)}")
        return {level["item"]: level["in_stock"] for level in answer["levels"]}


def page(name: str, **values: Any) -> Response:
    html = _TEMPLATES.get_template(name).render({"csrf_token": secrets.token_hex(16), **values}, now=datetime.now(UTC))
    return Response(200, {"Content-Type": "text/html; charset=utf-8"}, html)
