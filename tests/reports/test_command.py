import json
import shlex

import pytest

from neo.delta import read_delta, write_delta
from neo.errors import NeoError
from neo.reports import write_report
from tests.reports.deltas import a_delta, a_finding, an_example
from tests.reports.parsing import read_page, texts
from tests.support.processes import neo

MINIMAL_DELTA = {
    "format": 1,
    "window": {"since": "2026-01-05T10:00:00Z", "until": "2026-01-05T11:00:00Z"},
    "verdict": "issues",
    "totals": {"pairs": 900, "identical": 795, "issue": 100, "uncompared": 5, "unpaired": 3},
    "findings": [
        {
            "fingerprint": "5c1f09be77a2", "status": "issue", "severity": "high", "pool": "shop", "comparator": "json",
            "kind": "changed", "path": "$.items[*].price", "routes": ["GET /items"], "pairs": 100,
            "examples": [{"id": "1", "base": 9.5, "new": 950}],
        }
    ],
    "routes": [{"pool": "shop", "route": "GET /items", "pairs": 300}],
    "uncovered": [],
}  # fmt: skip


def test_a_delta_with_only_the_required_fields_renders(tmp_path):
    (tmp_path / "delta.json").write_text(json.dumps(MINIMAL_DELTA))
    done = neo("report", "delta.json", "-o", "out", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "out/index.html\n")
    index = read_page(tmp_path / "out" / "index.html")
    assert texts(index, ".sentence") == ["$.items[*].price changed in 33% of GET /items"]
    assert texts(index, ".diff mark") == ["9.5", "950"]
    assert "3 unpaired" in texts(index, "#blind-spots")[0]


@pytest.mark.parametrize(("verdict", "code"), [("pass", 0), ("issues", 1), ("inconclusive", 3)])
def test_on_request_the_exit_code_is_the_verdict(tmp_path, verdict, code):
    write_delta(a_delta(verdict=verdict), tmp_path / "delta.json")
    assert neo("report", "delta.json", "--exit-code", cwd=tmp_path).returncode == code


def test_a_file_that_is_no_delta_is_named_and_nothing_is_written(tmp_path):
    (tmp_path / "half.json").write_text(json.dumps(MINIMAL_DELTA)[:200])
    done = neo("report", "half.json", "-o", "out", cwd=tmp_path)
    assert done.returncode == 2
    assert "half.json is not a delta" in done.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["last hour's.json", "./-x.json"])
def test_the_accept_command_names_the_real_file_and_needs_a_real_reason(tmp_path, name):
    write_delta(a_delta(a_finding()), tmp_path / name)
    neo("report", name, cwd=tmp_path)
    [command] = [text for text in texts(read_page(tmp_path / "report/index.html"), "pre") if "neo accept" in text]
    arguments = shlex.split(command)[1:]
    as_copied = neo(*arguments, cwd=tmp_path)
    assert (as_copied.returncode, "placeholder" in as_copied.stderr) == (2, True)
    assert not (tmp_path / "neo.toml").exists()
    assert neo(*arguments[:-1], "Cents now", cwd=tmp_path).returncode == 0


@pytest.mark.parametrize(
    ("store", "argument"), [("s3://mirror/shop", "s3://mirror/shop"), ("-a b", "./-a b"), ("", "STORE")]
)
def test_the_replay_command_names_the_store_of_the_delta(tmp_path, store, argument):
    index = read_page(write_report(a_delta(a_finding(), store=store), tmp_path))
    assert [shlex.split(text)[2] for text in texts(index, "pre") if "neo replay" in text] == [argument]


def test_a_delta_of_a_later_format_asks_for_an_upgrade_whatever_its_fields_are(tmp_path):
    (tmp_path / "delta.json").write_text(json.dumps({"format": 2, "verdict": {}}))
    with pytest.raises(NeoError, match="upgrade Neo"):
        read_delta(tmp_path / "delta.json")


@pytest.mark.parametrize(("step", "flags"), [(3, ["--visits"]), (None, ["--methods", "GET,HEAD,OPTIONS,POST"])])
def test_the_replay_command_follows_the_visits_that_showed_the_cause(tmp_path, step, flags):
    finding = a_finding(routes=["POST /cart"], examples=[an_example(step=step)])
    index = read_page(write_report(a_delta(finding), tmp_path))
    assert [shlex.split(text)[7:-4] for text in texts(index, "pre") if "neo replay" in text] == [flags]
