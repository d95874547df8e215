"""Sends real traffic through real recorders, one of which is disabled or killed."""

import pytest

from tests.batch.site import Site
from tests.batch.stores import blind_spots_of, issues
from tests.storage.contents import losses_in, records_in
from tests.support.processes import is_listening, processes, wait_until


@pytest.fixture
def site(tmp_path):
    with processes() as start:
        yield Site(start, tmp_path)


def test_a_recorder_that_is_off_on_one_side_is_a_blind_spot_where_the_tag_gets_past_it(site):
    site.add_proxy("pricing-new", ENABLED="false")
    site.visit(range(3), "baggage")
    site.visit(range(2))  # Without baggage nothing below is tagged, so nothing shows that the calls were made.
    delta = site.delta()
    assert [(one.path, one.pairs) for one in issues(delta).values()] == [("pricing GET /prices", 2)]
    spots = blind_spots_of(delta, "unpaired")
    assert {(spot.pool, spot.count) for spot in spots if "no recorder on N+1" in spot.cause} == {
        ("pricing", 3),
        ("tax", 3),
    }
    assert [(spot.pool, spot.count) for spot in spots if "its recorder is off" in spot.cause] == [("pricing", 2)]


def test_what_a_killed_recorder_held_is_a_blind_spot_once_it_runs_again(site):
    site.add_proxy("pricing-new")
    site.visit([0])
    saved = wait_until(lambda: set(site.store.glob("NEW/tax/**/*.zst")))
    site.visit(range(1, 4))
    wait_until(lambda: sum((one.pool, one.side) == ("tax", "BASE") for one in records_in(site.store)) == 12)
    site.stop("shop-old")  # Its copies are answered by then, so none fails on the dead port.
    site.proxies.pop("tax-shared").close()
    # Make the loss deterministic: remove all of N+1's calls since the first upload.
    [journals] = (site.folder / "tax-shared").iterdir()
    for path in {*journals.glob("*.journal.zst"), *site.store.glob("NEW/tax/**/*.zst")} - saved:
        path.unlink()
    site.add_proxy("tax-shared")
    wait_until(lambda: losses_in(site.store).get("recorder_killed"))
    wait_until(lambda: is_listening(site.fronts["tax-shared"]))
    delta = site.delta()
    assert (issues(delta), losses_in(site.store)) == ({}, {"recorder_killed": 2})
    assert [spot.pool for spot in blind_spots_of(delta, "unpaired") if "lost records of N+1" in spot.cause] == ["tax"]
