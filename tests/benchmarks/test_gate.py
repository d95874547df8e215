"""The gate benchmark's own machinery. Its figures come from running it."""

import subprocess
import sys
from random import Random

import pytest

import neo
from benchmarks.gate.builds import BROKEN, SMALL, broken_builds
from benchmarks.gate.faults import FAULTS
from benchmarks.gate.score import Build, Outcome, score
from benchmarks.gate.shop import Noise, Shop
from benchmarks.gate.traffic import Traffic, lose_records
from benchmarks.gate.trial import CIRCUMSTANCES, Trial
from benchmarks.gate.unchanged import Takes
from benchmarks.gate.workspace import Workspace
from tests.support.programs import ROOT
from tests.support.records import START


def gate(*arguments):
    command = [sys.executable, "-m", "benchmarks.gate", *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=150)


def shop_pairs(noise, **fields):
    return Traffic(**{"seed": "1", "start": START} | fields).pairs(Shop(noise).requests(200, Random(1)))


@pytest.mark.parametrize(
    ("target", "exit_codes", "is_met"),
    [
        (BROKEN, [1, 3], True),
        (BROKEN, [1] * 99 + [0], False),
        (BROKEN, [1, None], False),
        (SMALL, [0] * 99 + [1], True),
        (SMALL, [0] * 98 + [1, 3], False),
        (SMALL, [0] * 9 + [3], False),
        (SMALL, [0] * 99 + [None], False),
    ],
)
def test_a_target_is_met_only_by_enough_right_verdicts(target, exit_codes, is_met):
    outcomes = [Outcome(Build("a build", target, print), code, "") for code in exit_codes]
    assert score(target, outcomes)[0] is is_met


def test_there_are_at_least_100_broken_builds_and_each_has_a_twin(tmp_path):
    groups = list(broken_builds(Workspace(tmp_path, ROOT, tmp_path), 1, ["all"]))
    assert len({broken.name for broken, twin in groups if twin.name == f"{broken.name}+twin"}) == len(groups) >= 100


def test_a_seed_gives_the_same_records_again_and_another_seed_does_not():
    assert shop_pairs(Noise.LISTS) == shop_pairs(Noise.LISTS) != shop_pairs(Noise.LISTS, seed="2")


@pytest.mark.parametrize(("noise", "differs"), [(Noise.NONE, False), (Noise.BUILT_IN, True)])
def test_the_sides_of_an_unchanged_shop_differ_only_with_noise(noise, differs):
    assert {pair["BASE"].response != pair["NEW"].response for pair in shop_pairs(noise)} == {differs}


def test_one_percent_of_the_pairs_lose_a_record():
    pairs = shop_pairs(Noise.NONE)
    counted = lose_records(pairs, Random(1))
    assert sorted(side for pair in pairs if len(pair) == 1 for side in pair) == ["BASE", "NEW"]
    assert [record.side for record in counted] == ["NEW"]


class UnjudgedTrial(Trial):
    def judge(self, pairs=()):
        return pairs


@pytest.mark.parametrize("name", [name for name in FAULTS if name.startswith("planted/")])
def test_each_regression_changes_the_broken_build_and_not_its_twin(name):
    for broken in (True, False):
        (pair,) = FAULTS[name](UnjudgedTrial(None, name, CIRCUMSTANCES["plain"], broken))
        assert (pair["NEW"].response != pair["BASE"].response) is broken


def test_builds_made_of_takes_have_every_pair_once_and_noise_of_their_own(tmp_path):
    root = Workspace(tmp_path, ROOT, tmp_path / "bytecode")
    takes = Takes(root.below("takes"), 1, 40)
    stores = [list(neo.read_store(str(takes.make_store(root.below(str(number)), number)))) for number in (0, 2)]
    first, second = (sorted((record.id, record.side) for record in store) for store in stores)
    assert first == second
    assert len(set(first)) == len(first) == 80
    assert stores[0] != stores[1]


def test_a_planted_regression_is_stopped_and_its_twin_passes(tmp_path):
    result = gate("--only", "planted/json-number-off-by-one+loss", "--with", "loss", "--keep", tmp_path / "kept")
    assert (result.returncode, "MISS" in result.stdout) == (0, False), result.stdout + result.stderr
    totals = neo.read_delta(tmp_path / "kept/planted/json-number-off-by-one+loss/delta.json").totals
    assert (totals.issue, totals.unpaired, totals.lost) == (1, 2, 1)


@pytest.mark.parametrize(
    ("exit_code", "miss"),
    [
        (0, "noise/jsonp+plain: passed"),
        (3, "noise/jsonp+plain+twin: inconclusive"),
        (2, "noise/jsonp+plain: not judged"),
    ],
)
def test_a_gate_that_always_says_the_same_misses_a_target(tmp_path, exit_code, miss):
    (tmp_path / "neo").mkdir()
    (tmp_path / "neo/__init__.py").touch()
    (tmp_path / "neo/__main__.py").write_text(f"import sys\nsys.exit({exit_code} if 'compare' in sys.argv else 0)")
    result = gate("--neo", tmp_path, "--only", "noise/jsonp+plain", "--with", "plain")
    assert result.returncode == 1
    assert f"MISS {miss}" in result.stdout
