import json
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from neo.comparators import make_excerpts
from neo.comparators.core.limits import MAX_NESTED_CHARS, MAX_NESTED_FORMATS
from neo.record import Request
from tests.comparators.pairs import compared, found, issues, records, token, with_headers

JS = "text/javascript"
WRAPPERS = {
    "string": lambda text: json.dumps({"a": text}),
    "lines": lambda text: json.dumps({"a": text}) + "\n{}",
    "url": lambda text: f"/go?v={quote(text, safe='')}&w=1",
    "jsonp": lambda text: f"cb({json.dumps([text])});",
    "events": lambda text: f"data: {json.dumps([text])}\n\n",
    "rsc": lambda text: f'1:{json.dumps({"a": text})}\n0:["$","p",null,{{"children":"$L1"}}]\n',
    "html": lambda text: f'<p><a href="/go?v={quote(text, safe="")}">go</a></p>',
}
NESTINGS = st.lists(st.sampled_from(sorted(WRAPPERS)), max_size=4)


def wrap(value, names):
    text = json.dumps(value)
    for name in names:
        text = WRAPPERS[name](text)
    return {"payload": text}


@settings(deadline=None)
@given(NESTINGS)
def test_noise_and_a_change_stay_apart_in_any_nesting(names):
    differences = compared(wrap({"took": 1, "price": 10}, names), wrap({"took": 2, "price": 99}, names)).differences
    assert [(one.place.label, one.base, one.new, bool(one.noise)) for one in differences] == [
        ("took", 1, 2, True),
        ("price", 10, 99, False),
    ]
    assert {one.alias.path for one in differences} == {"$.payload"}


@settings(deadline=None)
@given(NESTINGS, st.booleans(), st.sampled_from(["name", "other"]))
def test_a_name_that_escaped_masking_is_never_shown_in_any_nesting(names, swapped, key):
    sides = [wrap({"name": token("name"), "n": 1}, names), wrap({key: "Zelda Quëst", "n": 2}, names)]
    sides = sides[::-1] if swapped else sides
    differences = compared(*sides).differences
    shown = repr((differences, make_excerpts(differences, *records(*sides))))
    assert differences
    assert not any(word in shown for word in ("Zelda", "Quëst"))


@pytest.mark.parametrize(
    ("template", "content_type", "path", "released"),
    [
        ('{"p": "{\\"n\\": @}"}', "application/json", "$.p $.n", "74611b4ad684"),
        ('{"p": "<p><b>@</b></p>"}', "application/json", "$.p html body b", "74611b4ad684"),
        ('<a href="/a?n=@">a</a>', "text/html", "body a@href query:n", "c55ba0d46288"),
        ("<script>s = {n: @}</script>", "text/html", "head script s $.n", "9173cfde235a"),
        (
            '<script>self.__next_f.push([1,"0:{\\"n\\":@}\\n"])</script>',
            "text/html",
            "head script push $[*] rsc $.root.n",
            "dc4d6ef669d1",
        ),
        ('<a><b>{"n": @}</b></a>', "text/xml", "a > b $.n", "7113bf84e666"),
        ('cb({"n": @})', JS, "body $.n", "e07e100c8ccf"),
        ('data: {"n": @}\n\n', "text/event-stream", "body events $[*].data.n", "e07e100c8ccf"),
        ('0:{"n":@}\n', "text/x-component", "body rsc $.root.n", "e07e100c8ccf"),
    ],
)
def test_the_alias_has_the_fingerprint_that_the_unopened_value_had(template, content_type, path, released):
    [difference] = compared(template.replace("@", "1"), template.replace("@", "2"), content_type).differences
    assert (difference.path, difference.alias.fingerprint("shop")) == (path, released)


def test_a_place_that_was_always_reported_has_no_alias():
    page = "<div data-props='{\"n\": @}'></div><a href='/@?n=@'>a</a>"
    differences = compared(page.replace("@", "1"), page.replace("@", "2")).differences
    assert {one.path: one.alias and one.alias.path for one in differences} == {
        "body div@data-props $.n": None,
        "body a@href": None,
        "body a@href query:n": "body a@href",
    }


def test_a_value_with_a_noisy_name_is_opened_first():
    base, new = (with_headers(f'Set-Cookie: session={{"total":{total},"n":1}}') for total in (10, 99))
    assert found(base, new) == ["changed set-cookie:session $.total"]


def test_a_value_masked_in_one_request_only_hides_nothing_beside_it():
    def post(name, count):
        return Request(method="POST", url="/", body=json.dumps({"v": json.dumps({"name": name, "count": count})}))

    comparison = compared(post(token("name"), 1), post("Zelda", 2))
    assert issues(comparison) == ["changed $.v $.name", "changed $.v $.count"]


@pytest.mark.parametrize(
    ("path", "left"),
    [
        ("$.payload", []),
        ("$.payload $..n", ["changed $.payload $.link query:w"]),
        ("$.payload $.link", ["changed $.payload $.n"]),
        ("$.payload $.link query:w", ["changed $.payload $.n"]),
        ("$.n", ["changed $.payload $.n", "changed $.payload $.link query:w"]),
    ],
)
def test_a_tolerance_applies_to_the_place_that_it_names_and_to_all_nested_in_it(path, left):
    base, new = (wrap({"n": n, "link": f"/a?w={n}"}, []) for n in (1, 2))
    assert found(base, new, rules=f'compare.tolerances = [{{ path = "{path}", absolute = 1 }}]') == left


def test_a_tolerance_for_the_body_does_not_reach_a_text_of_the_same_name_in_a_string():
    base, new = (wrap({"n": f"{n} left"}, []) for n in (1, 2))
    assert found(base, new, rules='compare.tolerances = [{ path = "$.n", absolute = 1 }]') == ["changed $.payload $.n"]


@pytest.mark.parametrize("path", ["$.payload", "$.payload $.offers"])
def test_rules_for_lists_reach_into_a_string(path):
    base, new = (wrap({"offers": [{"shop": shop, "n": 1} for shop in shops]}, []) for shops in ("ab", "ba"))
    assert found(base, new, rules=f'compare.unordered = ["{path}"]') == []
    other = wrap({"offers": [{"shop": shop, "n": 1} for shop in "ac"]}, [])
    assert found(base, other, rules=f'compare.keys = [{{ path = "{path}", key = ["shop"] }}]') == [
        "removed $.payload $.offers[*]",
        "added $.payload $.offers[*]",
    ]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda n: wrap({"n": n}, ["string"] * MAX_NESTED_FORMATS), "more than 8 formats"),
        (lambda n: wrap({"n": n, "text": "a " * (MAX_NESTED_CHARS // 2)}, []), "larger than 4 MB"),
        (lambda n: {"payload": "[" * 600 + str(n) + "]" * 600}, "nested deeper"),
    ],
)
def test_past_a_limit_a_text_is_one_value_and_a_blind_spot_says_why(make, cause):
    comparison = compared(make(1), make(2))
    [difference], [blind_spot, *_] = comparison.differences, comparison.blind_spots
    assert (difference.base_type, difference.noise) == ("string", None)
    assert cause in blind_spot.cause
