import json

import pytest

from neo.batch import WindowChoice, compare_store
from neo.rules import Rules
from tests.sources.files import imported
from tests.sources.har_files import an_entry, write_har


def graphql(query, text, **variables):
    posted = {"mimeType": "application/json", "text": json.dumps({"query": query, "variables": variables})}
    return an_entry("http://shop.test/graphql", method="POST", text=text, postData=posted)


def compared(tmp_path, base, new):
    imported(write_har(tmp_path / "base.har", *base))
    imported(write_har(tmp_path / "new.har", *new), "NEW")
    return compare_store(str(tmp_path / "store"), WindowChoice(), Rules(), workers=0).delta


def test_graphql_calls_pair_by_operation_and_variables_in_any_order(tmp_path):
    def calls(basket):
        items = [graphql("query Item { item }", f"item {name}", name=name) for name in "ab"]
        return [*items, graphql("query Me { me }", "me"), graphql("query Basket { basket }", "basket", id=basket)]

    delta = compared(tmp_path, calls(1), calls(2)[::-1])
    assert (delta.totals.pairs, delta.totals.identical) == (4, 3)
    assert [finding.path for finding in delta.findings] == ["$.variables.id"]


def test_two_operations_are_never_paired(tmp_path):
    assert compared(tmp_path, [graphql("query A { a }", "a")], [graphql("query B { b }", "b")]).totals.pairs == 0


@pytest.mark.parametrize(
    ("base", "new", "pairs"),
    [
        ("_=1767608220001", "_=1767608229999", 2),
        ("_=1", "_=x7", 2),
        ("t=1767608220001", "t=1767608229999", 2),
        ("since=1667608220", "since=1667608229", 0),
        ("page=1", "page=2", 0),
    ],
)
def test_only_a_cache_buster_is_ignored(tmp_path, base, new, pairs):
    def entries(query):
        return [an_entry(f"http://shop.test/a?id={name}&{query}", text=name) for name in "ab"]

    delta = compared(tmp_path, entries(base), entries(new)[::-1])
    assert (delta.totals.pairs, delta.totals.identical + delta.totals.noise) == (pairs, pairs)
