import json
import os
import pty
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner

from neo.cli import main
from neo.delta import read_delta
from tests.batch.call_trees import TAX, price, shop, tree_records
from tests.batch.stores import compared, issues, sides, upload
from tests.support.processes import NEO, free_port, neo
from tests.support.programs import case
from tests.support.records import an_id


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def ago(minutes):
    return datetime.now(UTC) - timedelta(minutes=minutes)


def test_each_window_option_chooses_its_pairs_and_the_exit_code_is_the_verdict(tmp_path):
    upload(
        "store",
        sides(0, {"a": 1}, {"a": 2}, at=ago(200)),
        sides(1, "x", "x", at=ago(30)),
        sides(2, "x", "x", at=ago(1)),
    )
    for options, code, pairs in [
        ([], 0, 2),
        (["--last", "5m"], 0, 1),
        (["--since", ago(300).isoformat(), "--until", ago(100).isoformat()], 1, 1),
        (["--after", "absent.json"], 0, 1),
        (["--after", "delta.json"], 3, 0),
        (["--after", "delta.json", "--until", "now"], 0, 1),
        (["--after", "delta.json"], 3, 0),
        (["--all"], 1, 3),
    ]:
        result = run("compare", "store", *options)
        assert (result.exit_code, read_delta("delta.json").totals.pairs) == (code, pairs), result.output
    assert "$.a changed" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere", "--all"], "nowhere"),
        (["store", "--all", "--last", "1h"], "give one of them"),
        (["store", "--last", "soon"], "give a duration"),
        (["store", "--since", "2026-01-02", "--until", "2026-01-01"], "is not before --until"),
        (["store", "--after", "wrong.toml"], "wrong.toml is not a delta"),
        (["store", "--config", "wrong.toml"], 'did you mean "min_pairs"'),
        (["store", "--workers", "0"], "--workers"),
        (["store", "--covered-by", "absent.har"], "absent.har"),
        (["store", "--visual", "chrome"], "WebDriver"),
    ],
)
def test_bad_usage_exits_2_and_writes_no_delta(tmp_path, arguments, message):
    upload("store", sides(0, "x", "x"))
    (tmp_path / "wrong.toml").write_text("[criteria]\nmin_pair = 3")
    result = run("compare", *arguments)
    assert (result.exit_code, message in result.stderr, "Traceback" in result.stderr) == (2, True, False), result.stderr
    assert not (tmp_path / "delta.json").exists()


def test_an_absent_scheduler_exits_2(monkeypatch):
    monkeypatch.setattr("neo.batch.execution.dask_cluster.CONNECT_SECONDS", 0.5)
    result = run(
        "compare", upload("store", sides(0, "x", "x")), "--all", "--scheduler", f"tcp://127.0.0.1:{free_port()}"
    )
    assert (result.exit_code, "cannot reach a Dask scheduler" in result.stderr) == (2, True)


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-5], lambda data: b"not zstd"])
def test_a_damaged_segment_is_named_and_the_rest_is_still_compared(tmp_path, damage):
    upload("store", sides(0, "x", "x"))
    segment = next((tmp_path / "store").glob("NEW/**/*.zst"))
    segment.write_bytes(damage(segment.read_bytes()))
    delta = compared(upload("store", *(sides(number, "x", "x") for number in range(1, 40))))
    assert (delta.verdict, delta.totals.pairs) == ("inconclusive", 39)
    [spot] = [spot for spot in delta.blind_spots if spot.kind == "damaged"]
    assert (spot.count, spot.where) == (1, [str(segment.relative_to(tmp_path / "store"))])
    assert segment.name in run("show", "store", an_id(0)).stdout


def test_workers_read_a_real_s3_server(minio_store):
    assert neo("compare", upload(minio_store, sides(0, {"a": 1}, {"a": 2})), "--all").returncode == 1
    missing = run("compare", "s3://no-such-bucket/mirror")
    assert (missing.exit_code, "bucket does not exist" in missing.stderr) == (2, True)


def test_a_terminal_gets_a_progress_bar():
    upload("store", sides(0, "x", "x"))
    ours, theirs = pty.openpty()
    command = [*NEO, "compare", "store", "--all"]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=theirs, check=True, env=os.environ | {"TERM": "xterm"})
    assert b"Comparing" in os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)


def test_a_closed_pipe_does_not_turn_a_pass_into_issues():
    upload("store", sides(0, "x", "x"))
    with subprocess.Popen([*NEO, "compare", "store", "--all"], stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert process.returncode == 0


def test_show_draws_both_trees_and_every_difference():
    base, new = shop(price(1, TAX, body={"p": [1, 2]})), shop(price(1, body={"p": [3, 2], "note": "\x1b[2J"}))
    upload("store", tree_records("BASE", base), tree_records("NEW", new))
    shown = run("show", "store", an_id().upper()).stdout
    assert shown.count("└─ pricing GET /prices/1 -> 200") == 2
    assert "!    └─ tax GET /rates?country=de -> 200" in shown
    for part in ("calls removed tax GET /rates", "$.p[0]: 1 -> 3", "Likely origin: pricing"):
        assert part in shown
    assert "\x1b" not in shown
    assert "< Content-Type: application/json" in run("show", "store", an_id(), "--messages").stdout


def test_show_says_what_is_missing():
    upload("store", sides(0, "x"))
    assert "no record of shop was stored" in run("show", "store", an_id()).stdout
    for mirror_id, message in ((an_id(1), "has no record of"), ("17", "has no record of 17")):
        result = run("show", "store", mirror_id)
        assert (result.exit_code, message in result.stderr) == (2, True)


def recording(version):
    assert run("import", case(f"apps/datasette-{version}.jsonl.gz"), "store").exit_code == 0
    return compared("store", now=datetime(2027, 1, 1, tzinfo=UTC))


def test_a_minor_datasette_upgrade_shows_its_two_changes_and_nothing_else():
    found = issues(recording("0.65"))
    assert found.pop("vary").kind == "added"
    assert found
    assert all("0.65.7" in json.dumps(example.new) for finding in found.values() for example in finding.examples)
