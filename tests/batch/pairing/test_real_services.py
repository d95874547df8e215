"""Finds regressions in the calls of three real services."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.batch.site import Site
from tests.batch.stores import compared
from tests.support.processes import neo, processes

PAGES = ("same", "repeated", "dropped", "lost", "encoded", "header")


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with processes() as start:
        site = Site(start, tmp_path_factory.mktemp("hierarchy"))
        site.add_proxy("pricing-new")
        for page in PAGES:
            site.visit(range(3), page)
        site.stop(*site.proxies)
    return site.store


@pytest.fixture(scope="module")
def delta(store):
    return compared(store, now=datetime.now(UTC) + timedelta(hours=1))


def test_each_regression_is_found_with_its_origin_and_nothing_else(delta):
    found = {(one.pool, one.kind, one.path): one.origin for one in delta.findings if one.status == "issue"}
    assert found == {
        ("shop", "repeated", "pricing GET /prices"): "shop",
        ("pricing", "removed", "accept-language"): "shop",
        ("pricing", "removed", "tax GET /rates"): "pricing",
        ("tax", "changed", "query:region"): "pricing",
        ("tax", "removed", "query:region"): "pricing",
        ("tax", "changed", "$.rate"): "pricing",
        ("pricing", "changed", "$.gross"): "pricing",
        ("shop", "changed", "$.total"): "pricing",
    }
    consequences = {cause.title: len(cause.fingerprints) - 1 for cause in delta.causes}
    assert consequences.pop("The request's query parameter region is gone") == 3
    assert list(consequences.values()) == [0] * 4
    assert (delta.entry_pools, delta.totals.unpaired) == (["shop"], 0)


def test_a_lost_parameter_and_all_that_follows_from_it_stand_together(delta):
    [group] = {one.group for one in delta.findings if one.path == "$.total"}
    assert {one.path for one in delta.findings if one.group == group} == {
        "query:region",
        "$.rate",
        "$.gross",
        "$.total",
    }


def test_show_and_the_example_draw_both_trees_to_the_last_service(store, delta):
    [example] = [one.examples[0] for one in delta.findings if one.path == "tax GET /rates"]
    assert [[call.pool for call in price.calls] for price in example.base_calls[0].calls] == [["tax"]] * 3
    assert [price.calls for price in example.new_calls[0].calls] == [[]] * 3
    shown = neo("show", store, example.id).stdout
    base, _, new = shown.partition("Differences")[0].partition("NEW (N+1)")
    assert (base.count("└─ tax GET /rates"), new.count("pricing GET"), new.count("tax GET")) == (3, 3, 0)
