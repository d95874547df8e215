"""The demo shop's signed-in pages. Each build has its own sessions, tokens and order numbers."""

import itertools
import json
import secrets
from http.cookies import SimpleCookie
from urllib.parse import parse_qsl

from neo.demo.catalog import ITEMS, Item
from neo.demo.server import Request, Response, call, json_response
from neo.demo.shop import page


class Checkout:
    def __init__(self, payments_url: str, is_next: bool = False) -> None:
        self._payments_url = payments_url
        self._is_next = is_next
        self._csrf_tokens: dict[str, str] = {}
        """By session."""
        self._numbers = itertools.count(100701 if is_next else 100001)
        self.orders: dict[str, tuple[Item, str]] = {}

    def handle(self, request: Request) -> Response | None:
        """Return None for a page that is not its own."""
        cookie = SimpleCookie(request.headers.get("Cookie", "")).get("login")
        csrf_token = self._csrf_tokens.get(cookie.value) if cookie else None
        form = dict(parse_qsl(request.body))
        match request.method, request.path.strip("/").split("/"):
            case "POST", ["login"]:
                return self._sign_in()
            case _, ["checkout" | "orders", *_] if csrf_token is None:
                return json_response({"error": "Sign in first"}, 401)
            case "GET", ["checkout"]:
                return page("checkout.html", item=ITEMS[int(request.query["item"])], csrf_token=csrf_token)
            case "POST", ["orders"] if form.get("csrf_token") == csrf_token:
                return self._place_order(request, ITEMS[int(form["item"])])
            case "GET", ["orders", number] if number in self.orders:
                return page("order.html", number=number, item=self.orders[number][0], charge=self.orders[number][1])
        return None

    def _sign_in(self) -> Response:
        session = secrets.token_hex(24)
        self._csrf_tokens[session] = secrets.token_hex(16)
        return Response(200, {"Set-Cookie": f"login={session}; Path=/; HttpOnly; SameSite=Lax"}, "")

    def _place_order(self, request: Request, item: Item) -> Response:
        number = str(next(self._numbers))
        # This is the regression. No page shows it, since they all show the item's price.
        cents = int(item.price) * 100 if self._is_next else round(item.price * 100)
        charge = json.dumps({"amount": cents, "currency": "eur", "description": f"Order {number}"})
        self.orders[number] = item, call(request, self._payments_url, "/charges", charge)["id"]
        return Response(303, {"Location": f"/orders/{number}"}, "")
