"""Real proxies before three services: shop and pricing run as N and N+1, and both sides share one tax service."""

import sys
import urllib.request
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.batch.stores import SECRET, compared
from tests.support.processes import NEO, free_port, is_listening, neo, processes, wait_until

PAGES = ("same", "repeated", "dropped", "lost", "encoded", "header")
REQUESTS = 3


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hierarchy")
    # Each service, with its build and the one that it calls.
    services = {
        "shop-old": "pricing-old",
        "shop-new": "pricing-new",
        "pricing-old": "tax-shared",
        "pricing-new": "tax-shared",
        "tax-shared": "tax-shared",
    }
    apps, fronts = ({name: free_port() for name in services} for _ in range(2))
    with processes() as start:
        proxies = []
        for name, callee in services.items():
            pool, build = name.split("-")
            script = Path(__file__).with_name("services.py")
            start([sys.executable, script, pool, apps[name], f"http://127.0.0.1:{fronts[callee]}", build])
            settings = {
                "MIRROR_ENABLED": "true",
                "MIRROR_POOL": pool,
                "MIRROR_HOST": name,
                "MIRROR_BUILD": build,
                "MIRROR_SECRET": SECRET.decode(),
                "MIRROR_RESPONSE_DISPATCH_PATH": folder / "store",
                "MIRROR_SPOOL_DIR": folder / name,
            }
            if name == "shop-old":
                settings |= {"MIRROR_TARGET_HOSTNAME": f"127.0.0.1:{fronts['shop-new']}", "MIRROR_PERCENTAGE": 100}
            listen, upstream = f"127.0.0.1:{fronts[name]}", f"http://127.0.0.1:{apps[name]}"
            proxies.append(start([*NEO, "proxy", "--listen", listen, "--upstream", upstream], env=settings))
        wait_until(lambda: all(map(is_listening, [*apps.values(), *fronts.values()])), "the services", timeout=120)
        for number in range(REQUESTS):
            for page in PAGES:
                urllib.request.urlopen(f"http://127.0.0.1:{fronts['shop-old']}/{page}/{number}", timeout=60).read()
        assert [proxy.stop() for proxy in proxies] == [0] * len(proxies)
    return folder / "store"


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
