import gzip
import textwrap

import pytest
from click.testing import CliRunner

from neo.cli import main
from tests.support.processes import neo


@pytest.fixture
def diff(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(base, new, *flags, names=("a.json", "b.json")):
        for name, content in zip(names, (base, new), strict=True):
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return CliRunner().invoke(main, ["diff", *names, *flags])

    return run


def test_a_change_is_shown_with_its_path_and_lines(diff):
    result = diff(
        '{"items": [{"id": 1, "price": 9.5}], "took": 3}', '{"items": [{"id": 1, "price": "9.5"}], "took": 4}'
    )
    assert result.exit_code == 1
    assert result.output == textwrap.dedent("""\
        $.items[*].price changed from number to string  (at $.items[0].price)
            {
              "id": 1,
          -   "price": 9.5
          +   "price": "9.5"
            }

        noise: $.took (the time that the server took)
        1 difference.
        """)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("b.JSON", '{\r\n"a": "é"}'.encode("utf-8-sig")),
        ("b.txt", '{"a":"é"}'.encode("utf-16")),
        ("b.json.gz", gzip.compress('{"a":"é"}'.encode())),
    ],
)
def test_a_file_saved_another_way_is_equal(diff, name, content):
    result = diff('{"a": "é"}', content, names=("a.json", name))
    assert (result.exit_code, result.output) == (0, "No differences.\n")


def test_the_rules_and_the_type_apply(diff, tmp_path):
    (tmp_path / "neo.toml").write_text('[compare]\nunordered = ["$"]')
    assert diff("[1, 2]", "[2, 1]").exit_code == 0
    assert diff("a=1&b=2", "b=2&a=1", "--type", "application/x-www-form-urlencoded").exit_code == 0


def test_a_file_cannot_control_the_terminal(diff):
    result = diff("a" * 200, "a" * 200 + "\x1b[2J [bold]", names=("a.txt", "b.txt"))
    assert "\\x1b[2J [bold]" in result.output


def test_a_file_that_cannot_be_read_is_named(diff):
    result = diff("{}", gzip.compress(b"{}")[:-9], names=("a.json", "b.json.gz"))
    assert (result.exit_code, result.output) == (2, "neo: cannot read b.json.gz: damaged encoding\n")


PLUGIN = """
from neo.comparators import Comparator
from neo.difference import Difference

def compare(base, new):
    if base.split(",")[1] != new.split(",")[1]:
        yield Difference(comparator="csv", kind="changed", path="second column", base=base, new=new)

CSV = Comparator(media_types=["text/csv"], compare=compare)
"""


def test_an_installed_comparator_is_used_and_its_failure_falls_back_to_text(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    (info := tmp_path / "mine-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: mine\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[neo.comparators]\ncsv = mine:CSV\nlost = nowhere:X\n")
    for name, text in {"a.csv": "1,2", "b.csv": "1,3", "c.csv": "1"}.items():
        (tmp_path / name).write_text(text)
    used, failed = (
        neo("diff", "a.csv", name, cwd=tmp_path, env={"PYTHONPATH": str(tmp_path)}) for name in ("b.csv", "c.csv")
    )
    assert "second column changed" in used.stdout
    assert 'the comparator "lost" could not be loaded' in used.stdout
    assert 'compared as text: the comparator "csv" failed (IndexError)' in failed.stdout
    assert failed.returncode == 1
