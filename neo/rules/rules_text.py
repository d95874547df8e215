"""Reads and writes the text of a rules file for the commands that edit it. Its BOM and line ends stay."""

import codecs
from pathlib import Path
from typing import Any

from neo.files import MEGABYTE, decode_text, read_bytes, write_atomically

MAX_RULES_BYTES = 4 * MEGABYTE


def read_rules_text(path: Path) -> tuple[bytes, str]:
    """Return the file's bytes and its text. A file that does not exist is empty."""
    original = read_bytes(path, MAX_RULES_BYTES) if path.exists() else b""
    return original, decode_text(original)


def write_rules_text(path: Path, text: str, original: bytes) -> None:
    line_end = "\r\n" if b"\r" in original else "\n"
    encoding = "utf-8-sig" if original.startswith(codecs.BOM_UTF8) else "utf-8"
    write_atomically(path, text.replace("\n", line_end).encode(encoding))


def actual_key(table: dict[str, Any], name: str) -> str:
    """Return the key in the letter case that this file uses."""
    return next((key for key in table if key.lower() == name), name)
