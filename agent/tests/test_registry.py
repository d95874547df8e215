import importlib
import sys

import pytest

from neo_agent import registry
from neo_agent.envelope import Keys
from neo_agent.web.recorder import Recorder
from tests.support.entry import SECRET


@pytest.fixture
def import_library(tmp_path, monkeypatch):
    """Imports a library of some version, whose hook marks it."""
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    monkeypatch.setattr(registry, "refused", {})
    monkeypatch.setattr(registry, "mark", lambda module: module.marks.append("hooked"), raising=False)
    monkeypatch.syspath_prepend(tmp_path)
    registry.watch_imports([registry.Hook("library", "registry:mark", ("2.9", "3"))])

    def import_library(source):
        (tmp_path / "library.py").write_text(source)
        importlib.invalidate_caches()
        return importlib.import_module("library")

    yield import_library
    del sys.modules["library"]


@pytest.mark.parametrize("version", ["2.9", "2.10.1", "2.9.13 (dt dec pq3)", "2.11rc1"])
def test_a_known_version_is_hooked_as_it_is_imported(import_library, version):
    library = import_library(f"__version__ = {version!r}; marks = []")
    assert (library.marks, registry.refused) == (["hooked"], {})
    assert type(library.__loader__).__name__ == "SourceFileLoader"


@pytest.mark.parametrize("version", ["2.8.99", "3.0", "3.0.0b1", "unknown"])
def test_another_version_is_refused_said_and_given_as_the_cause(import_library, version, capsys, entry):
    assert import_library(f"__version__ = {version!r}; marks = []").marks == []
    detail = f"The agent cannot hook library {version}: it knows 2.9 and later, below 3."
    assert detail in capsys.readouterr().err
    capture = Recorder(Keys(SECRET)).begin(entry.sign()["RequestMirrorCapture"], "GET", dict)
    assert capture.recording.lost == {"cause": "unknown_version", "detail": detail}


def test_a_hook_that_fails_does_not_fail_the_import(import_library):
    import_library("__version__ = '2.9'")
    assert registry.refused["library"][0] == "agent_error"
