"""Searches every file of a trial for the invented shoppers, even the journals that the spool has deleted."""

import contextlib
import re
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import zstandard

from neo.http.compression import ZSTD_MAGIC
from neo.storage.spool.journal import SUFFIX


def match_any(values: Iterable[str], *patterns: str) -> re.Pattern[bytes]:
    """Match each value in any letter case, whatever stands between its words."""
    gap = r"(?>[ +-]|%20|&nbsp;)?"
    spelled = (rf"(?<![a-f\d]){gap.join(map(re.escape, value.split()))}" for value in sorted(values))
    return re.compile("|".join([*spelled, *patterns]).encode(), re.IGNORECASE)


@contextlib.contextmanager
def keep_journals(folder: Path) -> Iterator[None]:
    """Hold each journal open, so that it outlives its upload, and copy them all to `journals` at the end."""
    opened: dict[str, BinaryIO] = {}
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            with contextlib.suppress(FileNotFoundError):
                for path in folder.glob(f"spool-*/**/*{SUFFIX}"):
                    if path.name not in opened:
                        opened[path.name] = path.open("rb")

    (watcher := threading.Thread(target=watch)).start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
        (folder / "journals").mkdir()
        for name, journal in opened.items():
            with journal:
                (folder / "journals" / name).write_bytes(journal.read())


def count_journaled(folder: Path) -> int:
    return sum(_unpacked(path).count(b"\n") for path in (folder / "journals").iterdir())


def find_leaks(folder: Path, people: re.Pattern[bytes]) -> tuple[Counter[tuple[str, str]], int]:
    """Return how often each file has each value, and how many bytes were searched."""
    leaks, searched = Counter[tuple[str, str]](), 0
    for path in filter(Path.is_file, folder.rglob("*")):
        data = _unpacked(path)
        searched += len(data)
        leaks.update((path.relative_to(folder).parts[0], found.decode()) for found in people.findall(data))
    return leaks, searched


def _unpacked(path: Path) -> bytes:
    data = path.read_bytes()
    if not data.startswith(ZSTD_MAGIC):
        return data
    return zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True).read()
