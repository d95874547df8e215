"""Takes a container's output out of Docker's JSON lines, or out of the lines that Kubernetes keeps on a node."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from neo.sources.logs.line import logged_value

_KUBERNETES = re.compile(rb"\d{4}-\d\d-\d\dT\S{8,40} (stdout|stderr) ([FP]) (.*)", re.DOTALL)
_DOCKER_KEY = re.compile(rb'"log"\s*:\s*"')


def unwrap(lines: Iterable[bytes]) -> Iterator[tuple[int, bytes, bool]]:
    """Yield each line's number and text, and whether it was wrapped. A runtime splits a line after 16 KB."""
    unfinished: defaultdict[bytes, bytearray] = defaultdict(bytearray)
    number = 0
    for number, line in enumerate(lines, 1):
        if (piece := _piece(line)) is None:
            yield number, line, False
            continue
        stream, text, is_last = piece
        unfinished[stream] += text
        if is_last:
            yield number, bytes(unfinished.pop(stream)), True
    for rest in unfinished.values():
        yield number, bytes(rest), True


def _piece(line: bytes) -> tuple[bytes, bytes, bool] | None:
    """Return the stream, the text, and whether the text ends a line."""
    if parts := _KUBERNETES.fullmatch(line):
        return parts[1], parts[3], parts[2] == b"F"
    if not (line.lstrip().startswith(b"{") and _DOCKER_KEY.search(line)):
        return None
    try:
        entry = json.loads(line.decode(errors="surrogateescape"), strict=False)
        text = logged_value(entry["log"])
        # Log shippers take the line feed away, and a piece of a split line is never short.
        return logged_value(entry.get("stream")), text, text.endswith(b"\n") or len(text) < 8 * 1024
    except (ValueError, KeyError, RecursionError):
        return None
