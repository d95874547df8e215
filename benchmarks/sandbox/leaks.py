"""Searches every file of a trial for the shop's invented people."""

import re
import runpy
from collections import Counter
from pathlib import Path

import zstandard

from benchmarks.visits.shop import SHOP

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def _people_pattern() -> re.Pattern[bytes]:
    """Match each value in any letter case, whatever stands between its words. Of a street, its own word is enough."""
    values = set()
    for person in runpy.run_path(str(SHOP / "people.py"))["PEOPLE"]:
        values |= {person[name] for name in ("first_name", "last_name", "password", "line4", "postcode")}
        values |= {person["line1"].split()[1], f"7946 {person['phone_number'][-4:]}"}
    gap = r"(?>[ +-]|%20|&nbsp;)?"
    spelled = (rf"(?<![a-f\d]){gap.join(map(re.escape, value.split()))}" for value in sorted(values))
    return re.compile("|".join([*spelled, r"\b(?>44|0)20794611\d\d"]).encode(), re.IGNORECASE)


def find_leaks(folder: Path) -> tuple[Counter[tuple[str, str]], int]:
    """Return how often each file has each value, and how many bytes were searched. Compressed files are unpacked."""
    pattern, leaks, searched = _people_pattern(), Counter[tuple[str, str]](), 0
    for path in filter(Path.is_file, folder.rglob("*")):
        data = path.read_bytes()
        if data.startswith(_ZSTD_MAGIC):
            data = zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True).read()
        searched += len(data)
        leaks.update((path.relative_to(folder).parts[0], found.decode()) for found in pattern.findall(data))
    return leaks, searched
