import base64
import gzip
import json
import random
from datetime import UTC, datetime
from hashlib import sha256
from urllib.parse import quote
from uuid import UUID

import msgspec
import pytest

from neo.http.heads import RequestHead
from neo.record import Record, Request, Response
from neo.rules.rewrite import Rewrite
from neo.rules.visits import VisitRules
from neo.secret import MaskKey
from neo.visits import MadeIds, ValueMap, carried_credentials, issued_credentials
from neo.visits.pairs import MAX_BYTES

KEY = MaskKey.from_secret(b"secret")
FORM, JSON = "application/x-www-form-urlencoded", "application/json"


def token(seed):
    return sha256(str(seed).encode()).hexdigest()[:32]


A, B, C, D = map(token, "abcd")


def reply(body="", status=200, **headers):
    kind = "text/html" if isinstance(body, str) else JSON
    text = body if isinstance(body, str) else json.dumps(body)
    lines = [("Content-Type", kind), *((name.replace("_", "-"), value) for name, value in headers.items())]
    return Response(status=status, headers=lines, body_base64=text.encode() or None)


def request(line, body=b"", **headers):
    method, path = line.split()
    lines = [(name.replace("_", "-"), value) for name, value in headers.items()]
    return Request(method=method, url=path, headers=lines, body_base64=body or None)


class Visit:
    def __init__(self, *rewrites, made=None, **rules):
        self.values = ValueMap(VisitRules(**rules), rewrites, made)

    def copy(self, line, body=b"", **headers):
        sent = request(line, body, **headers)
        head = RequestHead(sent.method.encode(), sent.url.encode(), [(n.encode(), v.encode()) for n, v in sent.headers])
        head, body = self.values.rewrite(head, body)
        lines = [(name.decode(), value.decode()) for name, value in head.headers]
        return Request(method=sent.method, url=head.path.decode(), headers=lines, body_base64=body or None)

    def step(self, line, base, new, body=b"", **headers):
        def record(sent, response):
            at = datetime(2026, 1, 1, tzinfo=UTC)
            return Record(format=1, id="1", side="NEW", pool="web", started_at=at, request=sent, response=response)

        return self.values.follow(
            record(request(line, body, **headers), base), record(self.copy(line, body, **headers), new), KEY
        )

    def is_equal(self, line, base, new, body=b"", **headers):
        stored = self.step(line, base, new, body, **headers).response
        text = stored.body.encode() if stored.body else stored.body_base64
        return (text, stored.headers) == (base.body_base64, base.headers)


@pytest.mark.parametrize(
    "shown",
    [
        lambda value: reply(f'<form><input type="hidden" name="guard" value="{value}"></form>'),
        lambda value: reply(f"<meta content='{value}' name=csrf-token>"),
        lambda value: reply(f'<script>window.csrfToken = "{value}";</script>'),
        lambda value: reply(f'<body hx-headers="{{&quot;X-CSRFToken&quot;: &quot;{value}&quot;}}">'),
        lambda value: reply(X_CSRF_Token=value),
        lambda value: reply(Authorization=f"Bearer {value}"),
        lambda value: reply(Set_Cookie=f"guard={value}; Path=/"),
        lambda value: reply({"data": {"refreshToken": value}}),
        lambda value: reply(status=302, Location=f"/confirm?token={value}"),
    ],
)
def test_a_token_is_learned_compares_as_equal_and_is_replaced_everywhere(shown):
    visit = Visit()
    assert visit.is_equal("GET /", shown(A), shown(B))
    copy = visit.copy(f"POST /x/{A}?t={A}", f"a=1&t={A}".encode(), Authorization=f"Bearer {A}", Content_Type=FORM)
    assert (copy.url, copy.body_base64) == (f"/x/{B}?t={B}", f"a=1&t={B}".encode())
    assert copy.header("authorization") == f"Bearer {B}"


def test_tokens_that_are_salted_on_each_page_all_stay_valid():
    visit = Visit()
    for one, other in ((A, B), (C, D)):
        visit.step("GET /", *(reply(f'<input name="csrf" value="{value}">') for value in (one, other)))
    assert visit.copy(f"GET /?a={A}&c={C}").url == f"/?a={B}&c={D}"


@pytest.mark.parametrize(
    ("kind", "written"),
    [
        (FORM, lambda value: f"t={quote(value, safe='')}&n=%e9"),
        (FORM, lambda value: "next=" + quote("/go?t=" + quote(value, safe=""), safe="")),
        (JSON, lambda value: json.dumps({"a": [{"t": value}]})),
        (JSON, lambda value: json.dumps({"inner": json.dumps({"t": value})})),
        ("text/xml", lambda value: f"<a><b>{value}</b></a>"),
        (
            "multipart/form-data",
            lambda value: f'--b\r\nContent-Disposition: form-data; name="t"\r\n\r\n{value}\r\n--b--',
        ),
    ],
)
def test_a_value_is_replaced_behind_its_escapes(kind, written):
    one, other, visit = f"{A}/x+==", f"+{B}//longer=", Visit()
    visit.step("GET /", reply({"token": one}), reply({"token": other}))
    copy = visit.copy("POST /", written(one).encode(), Content_Type=kind, Transfer_Encoding="chunked")
    assert copy.body_base64.decode() == written(other)
    assert copy.headers == [("Content-Type", kind), ("Content-Length", str(len(written(other))))]


def test_a_compressed_body_is_rewritten_and_a_part_of_a_value_is_not():
    visit = Visit()
    visit.step("GET /", reply({"token": A}), reply({"token": B}))
    body = gzip.compress(json.dumps([A, A + "0", "x" + A]).encode())
    copy = visit.copy("POST /", body, Content_Type=JSON, Content_Encoding="gzip")
    assert (json.loads(copy.body_base64), copy.header("content-encoding")) == ([B, A + "0", "x" + A], None)


def test_cookies_are_the_targets_own():
    visit = Visit()
    visit.step("GET /", reply(Set_Cookie=f"sid={A}"), reply(Set_Cookie=f"renamed={B}"))
    visit.step("GET /", reply(Set_Cookie=f"XSRF={C}%3D"), reply(Set_Cookie=f"XSRF={D}%3D%3D"))
    copy = visit.copy("GET /", Cookie=f"sid={A}; theme=dark; XSRF={C}%3D", X_XSRF=f"{C}=")
    assert copy.headers == [("Cookie", f"theme=dark; XSRF={D}%3D%3D; renamed={B}"), ("X-XSRF", f"{D}==")]


def test_a_session_that_the_target_does_not_renew_is_followed_and_stays_a_difference():
    visit = Visit()
    visit.step("GET /", reply(Set_Cookie=f"sid={A}"), reply(Set_Cookie=f"sid={B}"))
    assert not visit.is_equal("POST /in", reply(Set_Cookie=f"sid={C}"), reply(Set_Cookie=f"sid={B}"), Cookie=f"sid={A}")
    assert visit.copy("GET /", Cookie=f"sid={C}").header("cookie") == f"sid={B}"


def test_a_small_id_is_replaced_only_where_its_thing_is_named():
    visit = Visit()
    base, new = ({"id": n, "lines": [{"id": n + 4, "quantity": 5}]} for n in (5, 705))
    assert visit.is_equal("POST /api/orders", reply(base, 201), reply(new, 201))
    assert visit.copy("GET /orders/5/lines/9?page=5&order_id=5").url == "/orders/705/lines/709?page=5&order_id=705"
    assert visit.copy("GET /products/5").url == "/products/5"
    body = json.dumps({"orderId": 5, "quantity": 5, "product": {"id": 5}}).encode()
    sent = json.loads(visit.copy("POST /pay", body, Content_Type=JSON).body_base64)
    assert sent == {"orderId": 705, "quantity": 5, "product": {"id": 5}}
    pages = (reply(f'<tr id="order_{n}"><a href="/orders/{n}">{n}</a> Order #{n}: 5 items</tr>') for n in (5, 705))
    assert visit.is_equal("GET /mine", *pages)


@pytest.mark.parametrize(
    ("path", "shown", "later"),
    [
        ("/register", lambda n: {"user": {"id": n}, "token": token(n)}, lambda n: f"/users/{n}"),
        ("/orders", lambda n: {"order": {"id": n, "items": [{"id": n + 1}]}, "owner": n}, lambda n: f"/items/{n + 1}"),
        ("/invoices", lambda n: {"id": f"I-{n}"}, lambda n: f"/invoices/I-{n}.pdf"),
        ("/notes", lambda n: {"_id": token(n), "slug": f"my-note-{n}"}, lambda n: f"/n/my-note-{n}?at={token(n)}"),
    ],
)
def test_the_new_ids_of_a_json_api_are_mapped(path, shown, later):
    visit = Visit()
    assert visit.is_equal(f"POST {path}", reply(shown(5), 201), reply(shown(705), 201))
    assert visit.copy(f"GET {later(5)}").url == later(705)


def test_graphql_names_the_thing_by_its_field():
    visit, mutation = Visit(), b'{"query": "mutation { createPost { post { id } } }"}'
    replies = (reply({"data": {"createPost": {"post": {"id": n}}}}) for n in "38")
    assert visit.is_equal("POST /graphql", *replies, mutation, Content_Type=JSON)
    for field, expected in (("post", "8"), ("user", "3")):
        query = json.dumps({"query": f"query($id: ID) {{ {field}(id: $id) {{ id }} }}", "variables": {"id": "3"}})
        sent = visit.copy("POST /graphql", query.encode(), Content_Type=JSON).body_base64
        assert json.loads(sent)["variables"] == {"id": expected}


def test_another_opaque_field_of_a_new_thing_is_followed_and_stays_a_difference():
    visit = Visit()
    assert not visit.is_equal("POST /uploads", reply({"key": A}, 201), reply({"key": B}, 201))
    assert visit.copy(f"GET /files/{A}").url == f"/files/{B}"


@pytest.mark.parametrize(("line", "followed"), [("POST /tickets", B), ("GET /tickets", A)])
def test_a_generated_value_in_the_redirect_after_a_write_is_followed(line, followed):
    visit = Visit()
    redirects = (reply(status=302, Location=f"/view/?queue=billing&key={key}") for key in (A, B))
    assert visit.is_equal(line, *redirects) == (followed == B)
    assert visit.copy(f"GET /view/?queue=billing&key={A}").url == f"/view/?queue=billing&key={followed}"
    pages = (reply(f'<input type="hidden" name="key" value="{key}">') for key in (A, followed))
    assert visit.is_equal(f"GET /view/?queue=billing&key={A}", *pages)


def test_the_page_after_a_write_may_name_the_new_id():
    visit, done = Visit(), reply(status=302, Location="/thanks")
    visit.step("POST /checkout", done, done)
    pages = (reply(f"<title>Order {n}</title><p>Your order number is <b>{n}</b>.</p>") for n in (100005, 100705))
    assert visit.is_equal("GET /thanks", *pages)
    assert visit.copy("GET /orders/100005/").url == "/orders/100705/"


@pytest.mark.parametrize(
    ("shown", "is_new"),
    [
        (lambda n: reply({"url": f"http://shop.test/baskets/{n}/"}), True),
        (lambda n: reply(f'<input type="hidden" name="form-0-id" value="{n}"><form id="basket_form_{n}">'), True),
        (lambda n: reply({"lines": [{"id": n}, {"id": n + 1}]}), True),
        (lambda n: reply({"lines": [{"product": {"id": n}}]}), False),
        (lambda n: reply(f'<div class="basket-{n}">'), False),
    ],
)
def test_a_later_read_may_show_the_ids_of_what_a_write_named(shown, is_new):
    visit = Visit()
    visit.step("POST /basket/add-product?product_id=1", reply(), reply())
    assert visit.is_equal("GET /basket", shown(5), shown(6)) == is_new


@pytest.mark.parametrize(("one", "other"), [(7, 8), (A, B)])
def test_the_id_of_another_existing_record_stays_a_difference(one, other):
    assert not Visit().is_equal("GET /orders", reply([{"id": one}]), reply([{"id": other}]))
    for own in ("id", "order_id"):
        created = (reply({own: 1, "customer": {"id": n}}, 201) for n in (one, other))
        assert not Visit().is_equal("POST /orders", *created)
    signed_in = (reply({"id": n, "token": token(n)}) for n in (one, other))
    assert not Visit().is_equal("POST /login", *signed_in, b"password=x", Content_Type=FORM)
    visit = Visit()
    both = reply([{"id": one}, {"id": other}])
    visit.step("GET /orders", both, both)
    assert not visit.is_equal("POST /orders", reply({"id": 9}, 201), reply({"id": other}, 201))


def test_a_visit_that_has_only_read_maps_no_id():
    visit = Visit()
    visit.step("GET /products", reply([{"id": 3}]), reply([{"id": 15}]))
    assert visit.copy("GET /products/3").url == "/products/3"


@pytest.mark.parametrize(
    "shown",
    [
        lambda n: reply({"total_tokens": 123456 + n}),
        lambda n: reply({"token_expires_at": 1767608220 + n}),
        lambda n: reply({"ticket_id": token(n)}),
        lambda n: reply(f'<input type="hidden" name="amount" value="{129900 + n}">'),
        lambda n: reply(f'<input type="hidden" name="next" value="/orders/{token(n)}">'),
        lambda n: reply(f'<input type="hidden" name="product" value="{UUID(token(n))}">'),
        lambda n: reply(Set_Cookie=f"user={100007 + n}"),
        lambda n: reply({"token": "undefined" if n else A}),
    ],
)
def test_data_is_not_taken_for_a_token(shown):
    assert not Visit().is_equal("GET /", shown(0), shown(1))


def test_one_id_for_two_new_records_stays_a_difference():
    visit = Visit()
    assert visit.is_equal("POST /orders", reply({"id": 5}, 201), reply({"id": 705}, 201))
    assert not visit.is_equal("POST /orders", reply({"id": 6}, 201), reply({"id": 705}, 201))


def test_the_record_holds_the_visitors_request_and_counts_the_repair():
    visit = Visit()
    assert visit.step("GET /", reply({"token": A}), reply({"token": B})).mapped_values == 1
    record = visit.step(f"POST /{A}", reply(), reply(), f"t={A}".encode(), Content_Type=FORM, X_Token=A)
    assert record.request == request(f"POST /{A}", f"t={A}".encode(), Content_Type=FORM, X_Token=A)
    assert record.mapped_values == 0


def test_a_rule_names_what_inference_misses():
    pages = [reply(f'<i data-slot="{word}">code=<b>{word}-blue</b></i>') for word in ("walrus", "badger")]
    assert not Visit().is_equal("GET /", *pages)
    visit = Visit(names=("Data-Slot",), patterns=(r"code=<b>([a-z-]+)",))
    assert visit.is_equal("GET /", *pages)
    assert visit.copy("GET /?a=walrus&b=walrus-blue").url == "/?a=badger&b=badger-blue"


def test_the_map_is_bounded_and_keeps_what_is_in_use():
    visit = Visit()
    visit.step("GET /", reply({"token": A}), reply({"token": B}))
    for number in range(700):
        visit.step("GET /", reply({"csrf": token(number)}), reply({"csrf": token(-number - 1)}), X_Token=A)
    assert visit.values.evicted > 0
    assert visit.values.size <= MAX_BYTES
    assert visit.copy(f"GET /{A}/{token(0)}").url == f"/{B}/{token(0)}"


def test_a_long_body_is_mapped_in_its_first_megabyte_and_loses_nothing():
    visit = Visit()
    visit.step("GET /", reply({"token": A}), reply({"token": B}))
    body = json.dumps([A, "x " * 600_000, A]).encode()
    assert visit.copy("POST /", body, Content_Type=JSON).body_base64 == body.replace(A.encode(), B.encode(), 1)


def test_any_text_can_be_followed_and_stored():
    pieces = [*"<>\"'\\%&=/:{}[] ,;?é²", "\\ud800", "%ff", "%0d%0a", A, B, "5", "705", '"id":', '"token":"', "<script>"]
    draw = random.Random(1)

    def text():
        return "".join(draw.choices(pieces, k=draw.randint(0, 25)))

    for _ in range(500):
        visit, kind = Visit(), draw.choice([FORM, JSON, "text/html"])
        visit.step("POST /o", reply({"token": A, "id": 5}, 201), reply({"token": B, "id": 705}, 201))
        base, new = (reply(text(), Set_Cookie=text(), Location=text()) for _ in range(2))
        record = visit.step("POST /", base, new, text().encode(), Content_Type=kind, Cookie=text())
        assert msgspec.json.decode(msgspec.json.encode(record), type=Record) == record


def test_credentials_are_the_same_where_they_are_issued_and_carried():
    response = reply(
        {"access_token": A, "next_cursor": C, "id": D}, Set_Cookie=f'next-auth.session-token="{B}"; Path=/'
    )
    assert {found.value for found in issued_credentials(request("POST /in"), response)} == {A, B}
    later = request("GET /", Authorization=f"Bearer {A}", Cookie=f"lang=en; sid={B}; csrftoken={C}")
    assert [(found.value, found.is_session) for found in carried_credentials(later)] == [
        (A, True),
        (B, True),
        (C, False),
    ]
    assert not issued_credentials(later, response)


@pytest.mark.parametrize("start", ["", "/", "//", "+"])
def test_a_token_in_base64_is_learned_whatever_it_begins_with(start):
    chance = random.Random(1)
    for _ in range(50):
        one, other = (base64.b64encode(chance.randbytes(32)).decode() for _ in range(2))
        pair = chance.sample([one, start + other[len(start) :]], 2)
        visit = Visit()
        assert visit.is_equal("GET /", *(reply(f'<input type="hidden" name="_csrf" value="{it}">') for it in pair))
        assert visit.copy("POST /", X_CSRF_Token=pair[0]).header("x-csrf-token") == pair[1]


@pytest.mark.parametrize(("old", "new"), [("", "/v2"), ("/api/v1", "/api"), ("/api", "/api/2026"), ("/shop", "")])
def test_an_id_is_learned_behind_a_rewritten_prefix(old, new):
    visit = Visit(Rewrite(prefix=old or "/", to=new or "/"))
    replies = (reply(status=303, Location=to) for to in (f"{old}/orders/5", f"https://next.test{new}/orders/705"))
    stored = visit.step(f"POST {old}/orders", *replies).response
    assert stored.header("location") == f"https://next.test{new}/orders/5"
    assert visit.copy(f"GET {old}/orders/5").url == f"{old}/orders/705"


def signed_in(member, session):
    return reply(status=303, Location=f"/members/{member}", Set_Cookie=f"session={session}")


@pytest.mark.parametrize(
    ("first", "status", "password", "is_new"),
    [
        ("/join", 303, b"owl", True),
        ("/api/users", 201, b"owl", True),
        ("/join", 303, b"wren", False),
        ("/join", 422, b"owl", False),
        ("/api/sessions", 201, b"owl", False),
        ("/registration/login", 200, b"owl", False),
    ],
)
def test_a_sign_in_shows_a_new_id_only_after_its_sign_up(first, status, password, is_new):
    visit = Visit()
    visit.step(f"POST {first}", reply(status=status), reply(status=status), b"password=" + password, Content_Type=FORM)
    replies = signed_in(5, A), signed_in(705, B)
    assert visit.is_equal("POST /login", *replies, b"password=owl", Content_Type=FORM) == is_new


def test_a_sign_up_that_also_signs_in_shows_a_new_id():
    assert Visit().is_equal("POST /sign-up", signed_in(5, A), signed_in(705, B), b"password=owl", Content_Type=FORM)


def test_an_id_is_equal_in_an_address_that_is_shown_as_text():
    def redirect(order):
        url = f"https://shop.example/orders/{order}"
        return reply(f'<p>Go to <a href="{url}">{url}</a>.</p>', 303, Location=url)

    assert Visit().is_equal("POST /orders", redirect(5), redirect(705))


def test_a_stored_referer_has_the_id_of_the_reference_and_the_host_of_the_copy():
    visit = Visit()
    visit.step("POST /orders", *(reply(status=303, Location=f"/orders/{order}") for order in (5, 705)))
    at = datetime(2026, 1, 1, tzinfo=UTC)
    sides = (
        Record(format=1, id="1", side="NEW", pool="web", started_at=at, request=request("GET /", Referer=referer))
        for referer in ("https://shop.example/orders/5", "http://next.test/orders/705")
    )
    assert visit.values.follow(*sides, KEY).request.header("referer") == "http://next.test/orders/5"


def after_orders(*numbers):
    """Return a new visit, after earlier ones have each made an order with these numbers on the two sides."""
    made = MadeIds()
    for pair in numbers:
        replies = (reply({"id": number, "csrf_token": token(number)}, 201) for number in pair)
        assert Visit(made=made).is_equal("POST /orders", *replies)
    return Visit(made=made)


def listed(thing, *numbers):
    return reply({thing: [{"id": number} for number in numbers]})


@pytest.mark.parametrize("numbers", [[(5, 701)], [(5, 6), (6, 7)], [(str(UUID(A)), str(UUID(B)))]])
def test_an_id_that_an_earlier_visit_made_is_mapped_once_both_replies_show_it(numbers):
    visit, (own, theirs) = after_orders(*numbers), numbers[0]
    assert visit.copy(f"GET /orders/{own}").url == f"/orders/{own}"
    assert visit.is_equal("GET /orders", *(listed("orders", *side) for side in zip(*numbers, strict=True)))
    assert visit.copy(f"GET /orders/{own}").url == f"/orders/{theirs}"


@pytest.mark.parametrize(
    ("base", "new"),
    [
        (listed("orders", 5), listed("orders", 702)),
        (listed("products", 5), listed("products", 701)),
        (reply({"total": 5}), reply({"total": 701})),
    ],
)
def test_an_earlier_visit_explains_no_other_id_and_no_other_thing(base, new):
    assert not after_orders((5, 701), (6, 702)).is_equal("GET /account", base, new)


def test_equal_replies_and_tokens_take_nothing_from_an_earlier_visit():
    visit = after_orders((5, 6))
    assert visit.is_equal("GET /orders", listed("orders", 5, 6), listed("orders", 5, 6))
    visit.step("GET /notes", reply({"note": token(5)}), reply({"note": token(6)}))
    assert visit.copy(f"GET /orders/5?csrf_token={token(5)}").url == f"/orders/5?csrf_token={token(5)}"
