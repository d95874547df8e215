import os

import pytest

from neo.errors import NeoError
from neo.http.target import parse_target
from neo.mirroring.reload import ConfigWatcher, read_environment
from tests.mirroring.test_settings import ENTRY


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_env_file_is_read_as_people_save_it(tmp_path, monkeypatch, encoding):
    monkeypatch.setenv("MIRROR_POOL", "overridden")
    text = "mirror_pool = shop # ours\r\n\r\n# a note\r\nexport MIRROR_SECRET='a$b#c'\r\n"
    (tmp_path / "env").write_bytes(text.encode(encoding))
    environ = read_environment(tmp_path / "env")
    assert (environ["MIRROR_POOL"], environ["MIRROR_SECRET"]) == ("shop", "a$b#c")


@pytest.mark.parametrize("line", ['MIRROR_SECRET="hunter2', "MIRROR_SECRET hunter2", "hunter2"])
def test_a_broken_line_is_named_and_not_quoted(tmp_path, line):
    (tmp_path / "env").write_text(f"A=1\n\n{line}\n")
    with pytest.raises(NeoError, match="env, line 3: give NAME=value") as raised:
        read_environment(tmp_path / "env")
    assert "hunter2" not in str(raised.value)


def test_masking_rules_do_not_lapse_with_a_half_written_or_deleted_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, value in ENTRY.items():
        monkeypatch.setenv(name, value)
    watcher, file = ConfigWatcher(None), tmp_path / "neo.toml"
    file.write_text('mask.keys = ["shoe"]')
    assert [watcher.refresh() for _ in range(3)] == [False, True, False]
    file.write_text("")
    assert not watcher.refresh()
    file.unlink()
    assert [watcher.refresh() for _ in range(2)] == [False, True]
    assert watcher.config.rules.mask.keys == ("shoe",)
    assert "neo.toml" in watcher.error


def test_a_pipe_in_place_of_the_rules_file_is_refused_and_not_waited_for(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, value in ENTRY.items():
        monkeypatch.setenv(name, value)
    watcher = ConfigWatcher(None)
    os.mkfifo("neo.toml")
    assert [watcher.refresh() for _ in range(2)] == [False, True]
    assert "neo.toml is a pipe" in watcher.error
    assert watcher.config


@pytest.mark.parametrize(
    ("variable", "target", "methods", "is_refused"),
    [
        ("MIRROR_TARGET_HOSTNAME", "127.0.0.1:8000", "GET,POST", True),
        ("MIRROR_TARGET_HOSTNAME", "localhost:8000", "GET,POST", True),
        ("MIRROR_CONTROL_HOSTNAME", "127.0.0.1:8000", "GET,POST", True),
        ("MIRROR_CONTROL_HOSTNAME", "127.0.0.1:8000", "GET", False),
        ("MIRROR_TARGET_HOSTNAME", "127.0.0.1:8001", "GET,POST", False),
        ("MIRROR_TARGET_HOSTNAME", "127.0.0.2:8000", "GET,POST", False),
    ],
)
def test_visits_that_write_never_go_to_the_upstream(monkeypatch, variable, target, methods, is_refused):
    visits = {"MIRROR_MODE": "visits", "MIRROR_SECRET": "a" * 32, "MIRROR_TARGET_HOSTNAME": "127.0.0.1:8001"}
    for name, value in (ENTRY | visits | {"MIRROR_METHODS": methods, variable: target}).items():
        monkeypatch.setenv(name, value)

    watcher = ConfigWatcher(None, parse_target("127.0.0.1:8000"))

    assert (watcher.config is None) == is_refused
    assert (watcher.error or "").startswith(f"{variable} names the upstream") == is_refused
