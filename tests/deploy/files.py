"""The files of deploy/, the tools that check them, and the data that their jobs compare."""

import os
import re
import subprocess
from datetime import UTC, datetime, timedelta

import yaml

from neo.batch import WindowChoice
from neo.delta import read_delta, write_delta
from tests.batch.stores import compared, sides, upload
from tests.support.programs import ROOT

DEPLOY = ROOT / "deploy"
HOSTILE = "-x $(touch spliced) `touch spliced` \"; touch spliced; ' *"
LINES = f"X-One: {HOSTILE}\r\n\r\n  END\nX-Two: a\\b\n"
"""A setting with several values, as an editor may leave it. `END` could close a here-document."""
VALUES_OF_LINES = (f"X-One: {HOSTILE}", "END", "X-Two: a\\b")


def load(name):
    return yaml.safe_load((DEPLOY / name).read_text())


def output_of(*command, env=None, cwd=None):
    done = subprocess.run(command, env=os.environ | (env or {}), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def localizer(places):
    """Returns a function that puts this machine's folders and addresses in place of a container's."""
    pattern = "|".join(map(re.escape, sorted(places, key=len, reverse=True)))
    return lambda text: re.sub(rf"(?<![\w.])({pattern})(?!\w)", lambda found: str(places[found[0]]), text)


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def recording_neo(folder, code):
    """A `neo` that writes down its arguments and no report, and exits with the code. Returns a reader of them."""
    script(folder / "neo", f'printf "%s\\n" "$@" >"{folder}/arguments"; exit {code}')
    return lambda: (folder / "arguments").read_text().splitlines()


class Chain:
    """A store with an issue that is two hours old, and the delta of the hour before it."""

    def __init__(self, folder):
        now = datetime.now(UTC).replace(second=0, microsecond=0)
        self.store, self.last = folder / "store", folder / "last.json"
        self.until = now - timedelta(hours=3)
        changed = [sides(number, {"price": 5}, {"price": "5"}, at=now - timedelta(hours=2)) for number in range(20)]
        upload(self.store, *changed)
        hour = WindowChoice(since=self.until - timedelta(hours=1), until=self.until)
        write_delta(compared(self.store, choice=hour), self.last)

    def is_continued_by(self, path):
        delta = read_delta(path)
        return (delta.window.since, [finding.path for finding in delta.findings]) == (self.until, ["$.price"])
