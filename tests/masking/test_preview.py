import gzip
import json

import msgspec
import pytest
from click.testing import CliRunner

from neo.cli import main
from tests.masking.support import shorten_tokens, with_request
from tests.support.programs import case


@pytest.fixture
def preview(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def preview(name, content, *flags):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return CliRunner().invoke(main, ["mask", name, *flags])

    return preview


def lines(result):
    assert result.exit_code == 0, result.output
    return [" ".join(line.split()) for line in shorten_tokens(result.stdout).splitlines()]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_body_is_shown_masked_with_the_rule_for_each_value(preview, tmp_path, encoding):
    (tmp_path / "neo.toml").write_text('[mask]\nkeys = ["loyalty_id"]')
    text = '{"firstName": "Ada",\r\n"note": "Hi Ada, a@b.co", "loyalty_id": 7, "price": 9.5}'
    assert lines(preview("a.json", text.encode(encoding))) == [
        '{"firstName": "<name>",',
        '"note": "Hi <name>, <email>", "loyalty_id": "<custom:number>", "price": 9.5}',
        "",
        "Place Rule Stored as",
        "line 1 name first-name <name>",
        "line 2 echo of name first-name <name>",
        "line 2 shape e-mail address <email>",
        "line 2 keys: loyalty_id <custom:number>",
        "4 masked.",
    ]


def test_records_are_masked_whole_and_can_be_written_to_a_file(preview, tmp_path):
    line = msgspec.json.encode(with_request("http://a.test/?pin=1", [("Cookie", "a=b")])) + b"\n"
    assert lines(preview("a.jsonl.gz", gzip.compress(line), "-o", "out"))[1:3] == [
        "record 1, URL name pin <password>",
        "record 1, request header Cookie every cookie <cookie>",
    ]
    assert (
        shorten_tokens(json.loads((tmp_path / "out").read_text())["request"]["url"]) == "http://a.test/?pin=<password>"
    )


def test_a_har_file_is_read_as_records():
    shown = lines(CliRunner().invoke(main, ["mask", str(case("har/charles.har"))]))
    assert json.loads(shown[0])["request"]["url"] == "https://mitmproxy.org/?="


def test_a_binary_file_is_said_to_be_withheld(preview):
    assert lines(preview("a.png", b"\x89PNG\0"))[1] == "body withheld: binary its length (5 bytes) and a keyed hash"


def test_terminal_escape_codes_in_a_file_are_printed_as_text(preview):
    assert lines(preview("a.txt", "a \x1b[2J")) == ["a \\x1b[2J", "", "Nothing is masked."]


def test_bad_input_exits_2_and_leaves_the_file_alone(preview, tmp_path):
    missing = CliRunner().invoke(main, ["mask", "nothing.json"])
    assert (missing.exit_code, missing.stderr) == (2, "neo: cannot read nothing.json: No such file or directory\n")
    broken = preview("a.jsonl", msgspec.json.encode(with_request()) + b"\n{")
    assert (broken.exit_code, broken.stderr.startswith("neo: a.jsonl, line 2: ")) == (2, True)
    assert preview("a.txt", "a@b.co", "-o", "a.txt").exit_code == 2
    assert (tmp_path / "a.txt").read_text() == "a@b.co"
