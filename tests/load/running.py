"""Runs `neo load` as a user would."""

import json
import shlex
from textwrap import dedent
from typing import NamedTuple

from tests.support.processes import neo

QUICK_FLAGS = "--clients 2 --workers 1 --ramp-up 0 --steady 0.5 --ramp-down 0 --think 50ms"


class LoadRun(NamedTuple):
    code: int
    stdout: str
    stderr: str
    result: dict
    folder: object

    @property
    def operations(self):
        return self.result["operations"]

    @property
    def causes(self):
        return {(error["operation"], error["cause"]) for error in self.result["errors"]}

    @property
    def all_output(self):
        return self.stdout + self.stderr + "".join(file.read_text() for file in self.folder.iterdir())


def write_scenarios(folder, source):
    """The source's first line is line 2 of the file."""
    (folder / "scenarios.py").write_text("from neo.load import Failure, login, scenario" + dedent(source))


def load(folder, source, flags, env=None):
    """Later flags override those of a quick run."""
    if source:
        write_scenarios(folder, source)
    arguments = shlex.split(f"{'scenarios.py' if source else ''} {QUICK_FLAGS} -o out {flags}")
    done = neo("load", *arguments, cwd=folder, env=env)
    written = folder / "out" / "result.json"
    result = json.loads(written.read_text()) if written.exists() else {}
    assert "Traceback" not in done.stderr, done.stderr
    return LoadRun(done.returncode, done.stdout, done.stderr, result, folder / "out")
