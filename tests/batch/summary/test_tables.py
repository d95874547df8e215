import random

import pytest

from neo.batch import plan
from neo.batch.summary import tables
from tests.batch.stores import blind_spots_of, compared, upload
from tests.batch.traffic import delta_lines, mixed_traffic


@pytest.mark.parametrize("limit", [3, 20, 10_000])
def test_summaries_merge_in_any_order_even_when_their_tables_overflow(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(tables, "LIMITS", dict.fromkeys(tables.LIMITS, limit))
    store = upload(tmp_path, *mixed_traffic(limit))
    expected = compared(store)
    assert bool(blind_spots_of(expected, "limit")) == (limit < 100)
    totals = expected.totals
    assert totals.pairs == totals.identical + totals.noise + totals.accepted + totals.issue + totals.uncompared
    assert totals.pairs == sum(route.pairs for route in expected.routes)
    for shards in (2, 5):

        def shuffled(units, workers, shards=shards):
            parts = [plan.replace(unit, shard=shard, shards=shards) for unit in units for shard in range(shards)]
            return random.Random(shards).sample(parts, len(parts))

        monkeypatch.setattr("neo.batch.run.split_units", shuffled)
        assert delta_lines(compared(store)) == delta_lines(expected)
