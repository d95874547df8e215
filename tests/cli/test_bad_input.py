"""A mistake ends with exit code 2 and one sentence, never with a traceback."""

import pytest

from neo.delta import read_delta
from tests.batch.stores import equal_pairs, upload
from tests.support.commands import neo_here

BUILDS = "--base 127.0.0.1:1 --new 127.0.0.1:1"
LONG = "x" * 300


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (f"compare {LONG}", "File name too long"),
        (f"import {LONG} store", "File name too long"),
        (f"mask --learn {LONG}", "File name too long"),
        (f"replay {LONG} {BUILDS} --store store", LONG),  # Python 3.14 takes it for a missing file.
        (f"check loop {BUILDS}", "loop"),
        (f"check urls.txt {BUILDS} --rate nan", "give a number above 0"),
        (f"check urls.txt {BUILDS} --speed 0", "give a number above 0"),
        (f"check urls.txt {BUILDS} --limit {10**30}", "is not in the range"),
        (f"check urls.txt {BUILDS} --last 0", "--last is 0"),
        (f"check urls.txt {BUILDS} --last 1h", "--last selects records of a store"),
        ("import urls.txt store --pool ..", "--pool"),
        ("doctor --stub=", "--stub"),
        ("doctor --upstream=", "--upstream"),
        ("grid --users users --quota quota --hub-timeout 0", "give at least 1s"),
    ],
    ids=lambda text: text[:60],
)
def test_a_mistake_is_named(tmp_path, monkeypatch, line, words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "urls.txt").write_text("/items\n")
    (tmp_path / "loop").symlink_to("loop")

    result = neo_here(*line.split())

    assert (result.exit_code, "Traceback" in result.stderr) == (2, False), result.stderr
    assert words in result.stderr


def test_a_path_that_is_not_utf_8_is_compared_and_reported(tmp_path):
    upload(tmp_path / "store", *equal_pairs(30))
    store, delta = (tmp_path / "store").rename(tmp_path / "caf\udce9"), tmp_path / "caf\udce9.json"

    assert neo_here("compare", store, "--all", "-o", delta).exit_code == 0
    assert read_delta(delta).store.endswith("caf\ufffd")
    assert neo_here("report", delta, "-o", tmp_path / "report").exit_code == 0
