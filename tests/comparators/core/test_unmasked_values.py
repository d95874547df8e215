import pytest

from neo.comparators import compare
from tests.comparators.pairs import compared, excerpts_of, found, issues, records, token, with_headers
from tests.support.records import a_record, a_response

NAME, CARD = token("name"), token("card", json_type="number")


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


def test_a_path_stays_the_same_beside_a_masked_member_that_went():
    assert found({"to": token()}, {"banner": "banner"}) == ["removed $.to", "added $.banner"]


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
