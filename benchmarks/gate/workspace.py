"""A folder with a store and rules, in which Neo's commands run as a user would run them."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from neo import Record
from tests.proxy.running import SECRET
from tests.support.processes import neo

PASS, ISSUES, INCONCLUSIVE = 0, 1, 3
_COMMAND_SECONDS = 1800


class StepFailed(Exception):
    """A step before the last comparison went wrong, so the build was not judged."""


class Verdict(NamedTuple):
    exit_code: int
    output: str


@dataclass(frozen=True)
class Workspace:
    folder: Path
    checkout: Path
    """The source tree whose Neo is judged."""
    bytecode: Path
    """Python's cache is kept here, so that commands start fast even from a tree that cannot be written."""

    def __post_init__(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)

    def below(self, name: str) -> "Workspace":
        return replace(self, folder=self.folder / name)

    @property
    def store(self) -> Path:
        return self.folder / "store"

    @property
    def rules(self) -> Path:
        return self.folder / "neo.toml"

    @property
    def environment(self) -> dict[str, str]:
        return {
            "PYTHONPATH": str(self.checkout),
            "PYTHONPYCACHEPREFIX": str(self.bytecode),
            "PYTHONDONTWRITEBYTECODE": "",
            "MIRROR_SECRET": SECRET,
            "NO_COLOR": "1",
            "COLUMNS": "200",
        }

    def run(self, *arguments: object, expect: Iterable[int] = (0,)) -> Verdict:
        """Run a command, and add it and its output to `commands.log`."""
        result = neo(*arguments, env=self.environment, cwd=self.folder, timeout=_COMMAND_SECONDS)
        command = " ".join(map(str, ("neo", *arguments)))
        with (self.folder / "commands.log").open("a") as log:
            log.write(f"$ {command}\n{result.stdout}{result.stderr}exit code {result.returncode}\n\n")
        if result.returncode not in expect:
            raise StepFailed(f"`{command}` exited with {result.returncode}: {result.stderr or result.stdout}")
        return Verdict(result.returncode, result.stdout)

    def add(self, records: Iterable[Record]) -> None:
        file = self.folder / "records.jsonl"
        file.write_bytes(msgspec.json.Encoder().encode_lines(records))
        self.run("import", file.name, self.store)
        file.unlink()

    def report_lost(self, records: Iterable[Record], *, never_copied: bool = False) -> None:
        """Write the counts that a proxy writes for what it drops. No command does that."""
        cause = "breaker_open" if never_copied else "spool_full"
        counts = Counter(
            (record.pool, record.side, record.started_at.replace(second=0, microsecond=0)) for record in records
        )
        for (pool, side, minute), count in counts.items():
            loss = {"minute": minute.isoformat(), "pool": pool, "host": "web-1", "cause": cause, "count": count}
            file = self.store / "LOSSES" / pool / f"{minute:%Y-%m-%d/%H/%M}-{cause}{side}-0.json"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps([loss | {"side": None if never_copied else side}]))

    def compare(self, *window: object, expect: Iterable[int] = (PASS, ISSUES, INCONCLUSIVE)) -> Verdict:
        return self.run("compare", self.store, *(window or ["--all"]), "--workers", 1, expect=expect)

    def accept_all(self, rules: Path) -> None:
        self.run("accept", "delta.json", "--all", "--reason", "This change is intended", "--config", rules)
