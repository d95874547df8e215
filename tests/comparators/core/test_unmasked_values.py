import pytest

from neo.comparators import compare
from tests.comparators.pairs import compared, excerpts_of, found, issues, records, token, with_headers
from tests.support.records import a_record, a_response

NAME, CARD = token("name"), token("card", json_type="number")
CUSTOM, EMAIL = token("custom"), token("email")


def test_a_changed_masked_value_or_type_is_a_difference():
    assert found({"to": token()}, {"to": token(digit="2")}) == ["changed $.to"]
    [difference] = compared({"card": CARD}, {"card": token("card", "2")}).differences
    assert (difference.kind, difference.base_type, difference.new_type) == ("type_changed", "number", "string")


def test_one_value_under_two_kinds_is_equal():
    assert found({"a": token("name")}, {"a": token("user")}) == []


@pytest.mark.parametrize(
    ("masked", "clear"),
    [
        ({"who": NAME}, {"who": "Zelda Quux"}),
        ({"card": CARD}, {"card": 4242424242}),
        ({"who": NAME}, {"who": {"first": "Zelda"}}),
        ({"note": f"Hello {NAME}!", "n": 1}, {"note": "Hello Zelda Quux!", "n": 2}),
        ({"first_name": NAME, "n": 1}, {"fn": "Zelda", "n": 2}),
        ({"by": {NAME: 1}}, {"by": {"Zelda Quux": 1}}),
        ({"rows": [{"id": 1, "name": NAME}] * 30}, {"rows": [[1, f"Zelda{n}"] for n in range(30)]}),
        (f"<p>Hello {NAME}</p><p>1</p>", "<p>Hello Zelda</p><p>2</p>"),
        (f'<input name="email" value="{NAME}"><i>1</i>', '<textarea name="x">Zelda</textarea><i>2</i>'),
        (f"<div><p>{NAME}</p><hr></div>", "<div><hr><section><p>Zelda</p></section></div>"),
        (f'<script>user = {{"name": "{NAME}"}}</script>', '<script>user = {"name": "Zelda"}</script>'),
        (with_headers(f"X-User: {NAME}", "A: 1"), with_headers("X-Who: Zelda", "A: 2")),
        (with_headers(body=f"a\nDear {NAME}\nb"), with_headers(body="x\nDear Zelda\nb")),
        ({"customer": CUSTOM, "msg": "Hi there"}, {"msg": "Hi Zelda"}),
        ({"email": EMAIL, "msg": "Hi there"}, {"msg": "Hi Zelda"}),
        ({"rows": [{"name": NAME}], "last": "Nobody"}, {"rows": [], "last": "Zelda"}),
        ({"rows": [{"to": EMAIL}], "msg": "Hi there"}, {"rows": [], "msg": "Hi Zelda"}),
        ({"card": CARD, "total": 5}, {"total": 4242424242}),
        ({"customer": CUSTOM, "by": {}}, {"by": {"Zelda": 1}}),
        ({"customer": CUSTOM}, {"by": {"Zelda Quux": 1}}),
        ({"customer": CUSTOM, "a": 1, "b": 2, "c": 3}, {"Zelda": {"a": 1, "b": 2, "c": 3}}),
        ({"customer": CUSTOM}, {"client": "Zelda", "salary": token("custom", "2")}),
        ({"m": f"To {EMAIL} from us"}, {"m": f"To Zelda.Quux at x.org from {token(digit='2')}"}),
        ({"m": f"To {EMAIL}"}, {"m": f"To Zelda at x.org or {token(digit='2')}"}),
        ({"customer": CUSTOM, "url": "/a?q=1"}, {"url": "/a?q=Mrs%20Zelda%20Quux"}),
        ({"customer": CUSTOM, "json": '{"a": "Hi"}'}, {"json": '{"a": "Hi\\nZelda"}'}),
        (f"<p>By <b>{CUSTOM}</b> paid 5</p>", "<p>By Quux, Zelda paid 5</p>"),
        (f"<p>{NAME}</p><dl><dt>Total</dt><dd>1</dd></dl>", "<dl><dt>Total Zelda</dt><dd>2</dd></dl>"),
        (with_headers(f"X-User: {NAME}", body="Hi there"), with_headers(body="Hi Zelda")),
        (a_response({"name": NAME}), a_response("No user Zelda", 500)),
        (a_response({"name": NAME}), a_response("No user Zelda", content_type="application/json")),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_a_value_that_escaped_masking_on_one_side_is_never_shown(masked, clear, order):
    pair = records(*(masked, clear)[::order])
    comparison = compare(*pair)
    assert issues(comparison)
    excerpts = [excerpts_of(difference, *pair) for difference in comparison.differences]
    assert all(any(texts) for texts in excerpts)
    truncate_value = repr((comparison, excerpts))
    assert not any(secret in truncate_value for secret in ("Zelda", "Quux", "4242424242"))


def test_a_price_stays_readable_beside_a_masked_row_that_went():
    base = {"rows": [{"id": 1, "to": token()}, {"id": 2, "to": token(digit="2")}], "price": 5}
    new = {"rows": base["rows"][:1], "price": 7}
    assert [one.new for one in compared(base, new).differences if one.path == "$.price"] == [7]


def test_no_group_of_a_number_stays_readable():
    base = {"salary": token("custom", json_type="number"), "msg": "Paid", "page": 73}
    shown = repr(compared(base, {"msg": "Now paid £73,125.00", "page": 73}).differences)
    assert ("Now paid" in shown, "73" in shown, "125" in shown) == (True, False, False)


@pytest.mark.parametrize(
    ("base", "new"),
    [
        ({"rows": [{"to": EMAIL}], "title": "Assignee"}, {"rows": [], "title": "Owner"}),
        ({"rows": [{"to": EMAIL, "name": NAME}], "label": "Assignee"}, {"rows": [], "label": "Owner"}),
        (f"<table><tr><th>Assignee<tr><td>{NAME}</table>", "<table><tr><th>Owner</table>"),
        ({"to": EMAIL, "title": "Assignee"}, {"to": token(digit="2"), "title": "Owner"}),
        ({"a": NAME, "title": "Assignee"}, {"b": NAME, "title": "Owner"}),
        ({"a": token("csrf"), "title": "Assignee"}, {"b": token("csrf", "2"), "title": "Owner"}),
        ({"a": token("session"), "title": "Assignee"}, {"title": "Owner"}),
        ({"a": token("cookie"), "title": "Assignee"}, {"title": "Owner"}),
        ({"a": token("phone"), "title": "Assignee"}, {"title": "Owner"}),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_a_renamed_label_stays_readable_where_it_is_not_a_masked_value(base, new, order):
    changes = [(one.base, one.new) for one in compared(*(base, new)[::order]).differences]
    assert ("Assignee", "Owner")[::order] in changes


@pytest.mark.parametrize(("old", "new"), [("to", "banner"), ("To", "Banner"), ("TO", "BANNER")])
def test_a_path_stays_the_same_beside_a_masked_member_that_went(old, new):
    assert found({old: token()}, {new: "banner"}) == [f"removed $.{old}", f"added $.{new}"]


def test_tokens_of_different_keys_are_a_blind_spot_and_the_rest_is_compared():
    def side(name, digit, price):
        body = {"to": token(digit=digit), token(digit=digit): 1, "price": price}
        response = a_response(body, headers=[("Set-Cookie", f"a={token('cookie', digit)}")])
        return a_record(name, path=f"/users/{token(digit=digit)}", response=response, mask_key=name)

    comparison = compare(side("BASE", "1", 5), side("NEW", "2", 6))
    assert issues(comparison) == ["changed $.price"]
    assert [blind_spot.kind for blind_spot in comparison.blind_spots] == ["masking"]


def test_only_what_could_be_an_id_is_hidden_across_from_a_csrf_token():
    base = f'<div><form><input name="csrf" value="{token("csrf")}"></form></div>'
    new = '<div><p title="k3J/abc+Qx81">Your basket is empty.</p></div>'
    shown = repr(compared(base, new).differences)
    assert ("Your basket is empty." in shown, "abc" in shown, "Qx81" in shown) == (True, False, False)


@pytest.mark.parametrize(("kind", "is_compared"), [("email", False), ("csrf", True)])
def test_content_that_was_masked_with_two_keys_is_unknown(kind, is_compared):
    base, new = (
        a_record(side, response=a_response({"value": token(kind, digit)}), mask_key=side)
        for side, digit in (("BASE", "1"), ("NEW", "2"))
    )
    assert (compare(base, new).uncompared is None) == is_compared
