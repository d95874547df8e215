import stat
from datetime import timedelta

import pytest

from neo.storage import StoreConfigError, list_segments, open_store, write_records
from tests.storage.contents import records_in
from tests.support.records import START, a_record, an_id


def test_listing_an_hour_does_not_walk_the_whole_store(tmp_path, monkeypatch):
    store = open_store(tmp_path)
    write_records(store, [a_record(id=an_id(at=START + timedelta(days=day))) for day in range(-20, 20)])
    opened = []
    names = store._names
    monkeypatch.setattr(store, "_names", lambda folder: opened.append(folder) or names(folder))

    assert len(list_segments(store, START, START + timedelta(hours=1))) == 1
    assert {folder.split("/")[2] for folder in opened if folder.count("/") > 2} == {"2026-01-05", "2026-01-06"}


def test_a_missing_folder_is_an_error_rather_than_an_empty_store(tmp_path):
    with pytest.raises(StoreConfigError, match="typo: No such file"):
        list_segments(open_store(tmp_path / "typo"))


def test_a_folder_store_is_private_to_its_owner(tmp_path):
    write_records(open_store(tmp_path / "made" / "store"), [a_record()])

    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*")} == {0o600, 0o700}


@pytest.mark.parametrize("pool", ["../../out", "/etc", "..", ".", "a\\b", "a%2Fb", "é\n"])
def test_no_pool_name_leads_out_of_its_folder(tmp_path, pool):
    write_records(open_store(tmp_path / "store"), [a_record(pool=pool)])

    assert [path.parents[3] for path in tmp_path.rglob("*.zst")] == [tmp_path / "store" / "BASE"]
    assert [record.pool for record in records_in(tmp_path / "store")] == [pool]
