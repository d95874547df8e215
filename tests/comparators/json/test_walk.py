import json

import pytest

from tests.comparators.pairs import aliases, compared, excerpts_of, found, records, token

JSON = "application/json"


@pytest.mark.parametrize(
    ("base", "new"),
    [
        ('{"a": 1, "b": [2]}', '{\n"b":[2],"a":1}'),
        ("[1, 100, 0, 0.5]", "[1.0, 1e2, -0.0, 5e-1]"),
        ("[100000000000000000000000]", "[1e23]"),
        ("[0.1]", "[0.10000000000000000000]"),
        ('["\\u00e9\\/"]', '["é/"]'),
        ('{"a": NaN, "b": [Infinity]}', '{"b": [Infinity], "a": NaN}'),
        ('\ufeff{"a": "\\ud800"}', '\ufeff{ "a": "\\ud800"}'),
    ],
)
def test_another_spelling_is_equal(base, new):
    assert compared(base, new, JSON) == ([], None, [], None)


@pytest.mark.parametrize(
    ("base", "new", "expected"),
    [
        ('{"a": [[1]]}', '{"a": [[true]]}', "type_changed $.a[*][*]"),
        ('{"a": {"b": 0}}', '{"a": {"b": false}}', "type_changed $.a.b"),
        ('{"a": 9.5}', '{"a": "9.5"}', "type_changed $.a"),
        ('{"a": null}', "{}", "removed $.a"),
        ('{"a": null}', '{"a": ""}', "type_changed $.a"),
        ('{"a": []}', '{"a": {}}', "type_changed $.a"),
        ("[18446744073709551616]", "[18446744073709551617]", "changed $[*]"),
        ("[9007199254740993.0]", "[9007199254740992.0]", "changed $[*]"),
        ('{"a": 0.1}', '{"a": 0.10000000000000000001}', "changed $.a"),
        ('{"a": 0.1}', '{"a": 0.1000000000000000055511151231257827021181583404541015625}', "changed $.a"),
        ('{"a": 1e-400}', '{"a": 0}', "changed $.a"),
        ('{"a": 1e999}', '{"a": 2e999}', "changed $.a"),
        ('{"a": 1, "a": 3}', '{"a": 2, "a": 3}', 'changed $["a (repeated)"][*]'),
        ('{"__typename": "A"}', '{"__typename": "B"}', "changed $.__typename"),
        ('{"a b": "\\ud800"}', '{"a b": "\\ud801"}', 'changed $["a b"]'),
    ],
)
def test_numbers_and_types_are_exact(base, new, expected):
    assert found(base, new, JSON) == [expected]


def items(*ids, **changes):
    return [{"id": id, "title": f"Item {id}", "price": changes.get(f"price{id}", id * 2)} for id in ids]


@pytest.mark.parametrize(
    ("base", "new", "expected"),
    [
        (items(*range(1, 1000)), items(*range(1000)), ["added $[*]"]),
        (items(1, 2, 3), items(3, 1, 2), ["reordered $"]),
        (items(1, 2, 3), items(3, 2, 1, price2=0), ["reordered $", "changed $[*].price"]),
        (items(1, 2, 3), items(2, 3, 4), ["removed $[*]", "added $[*]"]),
        (items(1, 2), [{**item, "id": str(item["id"])} for item in items(1, 2)], ["type_changed $[*].id"] * 2),
        (list("abcd"), list("xabcd"), ["added $[*]"]),
        (list("aabba"), list("abbaa"), ["reordered $"]),
        ([5, 7], [7, 9], ["changed $[*]"] * 2),
        ([[1, "a", 2], [3, "b", 4]], [[0, "z", 0], [1, "a", 9], [3, "b", 4]], ["added $[*]", "changed $[*][*]"]),
        ([0, 1] * 500, [0, 1] * 100 + [7] + [0, 1] * 300 + [7] + [0, 1] * 100, ["added $[*]"] * 2),
    ],
)
def test_lists_line_up_by_key_or_by_sequence(base, new, expected):
    assert found(base, new) == expected


@pytest.mark.parametrize(
    ("keys", "path"),
    [
        (["17", "18"], "$.*.n"),
        (["0b9e6c1e-5d0a-4d55-9c1f-2f3a1c0d9e77"], "$.*.n"),
        (["SKU-1234", "2026-01-05", "/items/blue"], "$.*.n"),
        (["GB", "DE", "FR", "IT", "ES"], "$.*.n"),
        (list("abcdefghijklmnop"), "$.*.n"),
        (["sha256"], "$.sha256.n"),
        (["address1"], "$.address1.n"),
        ([token()], '$["{email}"].n'),
    ],
)
def test_keys_that_are_data_stay_out_of_paths(keys, path):
    assert set(found({key: {"n": 1} for key in keys}, {key: {"n": 2} for key in keys})) == {f"changed {path}"}


def test_named_members_of_one_shape_keep_their_names():
    base = {name: {"amount": 5} for name in ("net", "tax", "shipping", "discount", "total")}
    assert aliases(base, base | {"tax": {"amount": 6}}) == {"changed $.tax.amount": "changed $.*.amount"}


def test_members_that_go_together_are_reported_apart_and_share_an_alias():
    base = {"id": 1, "c": 1, "a": 1, "b": 1, "query_ms": 1.5}
    assert aliases(base, {"id": 1}) == {f"removed $.{key}": 'removed $["a","b","c"]' for key in "abc"} | {
        "removed $.query_ms": None
    }


def test_an_envelope_is_one_difference_and_a_change_inside_it_is_found():
    assert found({"id": 1, "n": 2}, {"data": {"id": 1, "n": 3}}) == ["wrapped $.data", "changed $.n"]
    assert found({"data": {"id": 1, "n": 2}}, {"id": 1, "n": 2}) == ["unwrapped $.data"]


@pytest.mark.parametrize("content_type", ["application/problem+json", "text/plain", "text/html", "image/png"])
def test_json_is_known_by_its_type_or_its_content(content_type):
    assert found('{"a": 1, "b": 2}', '{"b": 3, "a": 1}', content_type) == ["changed $.b"]


@pytest.mark.parametrize("content_type", ["application/x-ndjson", JSON, "text/plain"])
def test_json_lines_are_a_list(content_type):
    assert found('{"id": 1}\n', '{"id":0}\r\n\r\n{"id":1}', content_type) == ["added $[*]"]


def test_a_difference_holds_its_values_its_place_and_its_neighbours():
    base, new = {"items": items(1, 2)}, {"items": items(1, 2, price2=4.5)}
    [difference] = compared(base, new).differences
    assert (difference.base, difference.new, difference.location) == (4, 4.5, "$.items[1].price")
    assert [json.loads(text) for text in excerpts_of(difference, *records(base, new))] == [
        base["items"][1],
        new["items"][1],
    ]


def test_a_declared_key_decides_what_is_the_same_item():
    base, new = [{"size": "S", "n": 1}, {"size": "M", "n": 2}], [{"size": "M", "n": 1}, {"size": "S", "n": 2}]
    assert found(base, new, rules='compare.keys = [{ path = "$", key = "n" }]') == ["changed $[*].size"] * 2
    assert found(base, new, rules='compare.keys = [{ path = "$", key = "size" }]')[0] == "reordered $"


UNORDERED = 'compare.unordered = ["$..tags"]'


def test_an_unordered_list_ignores_order_alone():
    assert found({"tags": [1, 2, 2]}, {"tags": [2, 1, 2]}, rules=UNORDERED) == []
    assert found({"tags": [1, 2, 2]}, {"tags": [2, 1]}, rules=UNORDERED) == ["removed $.tags[*]"]
    assert found({"tagsOld": [1, 2]}, {"tagsOld": [2, 1]}, rules=UNORDERED) == ["reordered $.tagsOld"]


@pytest.mark.parametrize("size", [3, 300])
def test_unordered_items_without_a_key_pair_up_by_closeness(size):
    base = [{"colour": f"c{n}", "shade": f"s{n}", "size": f"z{n}", "stock": "few"} for n in range(size)]
    new = [item | {"stock": "none"} for item in reversed(base)]
    assert set(found({"tags": base}, {"tags": new}, rules=UNORDERED)) == {"changed $.tags[*].stock"}
