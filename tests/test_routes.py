import itertools
import json

import pytest

from neo.record import Request
from neo.routes import RoutePattern, Routes, concrete_route

WORDS = ["".join(letters) for letters in itertools.product("bdklm", "aeiou", "nrst", "xyz")]


def route_of(url, seen=(), declared=(), method="GET", body=None):
    def named(routes, url):
        return routes.name_of("shop", concrete_route(Request(method=method, url=f"http://shop.test{url}", body=body)))

    plain = Routes(declared, {})
    counts = {}
    for other in seen:
        key = ("shop", named(plain, other))
        counts[key] = counts.get(key, 0) + 1
    return named(Routes(declared, counts), url)


@pytest.mark.parametrize(
    ("url", "route"),
    [
        ("", "/"),
        ("/items/7?view=full", "/items/{id}"),
        ("/items/7.json", "/items/{id}.json"),
        ("/api/v2/orders/01a2acb4-c1e8-752e-89a7-834df2a74de4/lines/3", "/api/v2/orders/{id}/lines/{id}"),
        ("/dp/B08N5WRWNW", "/dp/{id}"),
        ("/reports/2026-12-25", "/reports/{id}"),
        ("/itm/blue-desk-lamp-4411", "/itm/{slug}"),
        ("/blog/why-we-moved-to-rust", "/blog/{slug}"),
        ("/users/neo_email_string_0123456789abcdef/cart", "/users/{email}/cart"),
        ("/oauth2/forgot-password", "/oauth2/forgot-password"),
        ("/static/app.3f9a01bc.js", "/static/{id}.js"),
        ("/a" * 50, "/a" * 11 + "/*"),
    ],
)
def test_values_in_a_path_are_known_by_their_looks(url, route):
    assert route_of(url) == f"GET {route}"
    assert RoutePattern.parse(f"GET {route}").matches(f"GET {route}")


def test_many_names_in_one_place_are_a_slug_while_a_busy_name_stays():
    seen = [f"/users/{word}/posts" for word in WORDS[:40]] + ["/users/me/posts"] * 50
    assert route_of("/users/zoe/posts", seen) == "GET /users/{slug}/posts"
    assert route_of("/users/me/posts", seen) == "GET /users/me/posts"


def test_a_few_hyphenated_names_in_a_collection_are_slugs():
    seen = [f"/products/{word}-lamp" for word in WORDS[:5]] + ["/products/search"]
    assert route_of("/products/oak-desk", seen) == "GET /products/{slug}"
    assert route_of("/products/search", seen) == "GET /products/search"


def test_the_many_endpoints_of_a_large_api_stay_apart():
    seen = [f"/api/v1/{word}-list" for word in WORDS[:80]] * 5
    assert route_of(seen[0], seen) == f"GET {seen[0]}"


def test_a_scanner_does_not_swallow_the_real_routes():
    assert route_of("/items/7", [f"/{word}" for word in WORDS] + ["/items/1"] * 30) == "GET /items/{id}"


def test_the_most_specific_declared_route_wins():
    declared = ["/shops/*", "/shops/{name}", "GET /shops/search"]
    assert route_of("/shops/acme", declared=declared) == "GET /shops/{name}"
    assert route_of("/shops/search", declared=declared) == "GET /shops/search"
    assert route_of("/shops/acme/7", declared=declared) == "GET /shops/*"
    assert route_of("/caf%C3%A9/oak", declared=["/café/{name}"]) == "GET /café/{name}"


@pytest.mark.parametrize(
    ("url", "body", "route"),
    [
        ("/graphql", {"query": "query A { a } query B { b }", "operationName": "B"}, "/graphql#B"),
        ("/graphql", {"query": "# query Old\nmutation AddItem($id: ID) { add }"}, "/graphql#AddItem"),
        ("/graphql", {"query": "fragment F on Item { id } query Item { ...F } }"}, "/graphql#Item"),
        ("/graphql", {"query": '{ search(text: "} query Lamp") }'}, "/graphql#search"),
        ("/api", {"query": "{ first: cart { id } }"}, "/api#cart"),
        ("/graphql", [{"operationName": "B"}, {"operationName": "A"}], "/graphql#A+B"),
        ("/graphql?query=query+Item+%7Bid%7D", None, "/graphql#Item"),
        ("/search", {"query": "query about lamps"}, "/search"),
    ],
)
def test_graphql_is_split_by_operation(url, body, route):
    assert route_of(url, method="POST", body=body and json.dumps(body)) == f"POST {route}"


@pytest.mark.parametrize("parent", ["itm", "item", "artikel"])
def test_many_words_below_any_name_are_one_route(parent):
    words = "golf polo chess judo rugby tennis hockey darts squash rowing boxing skiing".split()  # noqa: SIM905
    routes = Routes([], {("shop", f"GET /{parent}/{word}"): 1 for word in words})
    assert routes.known == {("shop", f"GET /{parent}/{{slug}}")}
