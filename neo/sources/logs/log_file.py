"""Tells an access log from a list of URLs and from other text, and reads the first two."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from neo.files import MEGABYTE
from neo.http.compression import BrokenStream
from neo.sources.input_file import read_decompressed, text_lines
from neo.sources.logs.alb import parse_alb
from neo.sources.logs.caddy import parse_caddy
from neo.sources.logs.cloudfront import parse_cloudfront
from neo.sources.logs.common import parse_common
from neo.sources.logs.docker import unwrap
from neo.sources.logs.envoy import parse_envoy_json, parse_envoy_text
from neo.sources.logs.line import Line
from neo.sources.logs.nginx import parse_nginx_json
from neo.sources.logs.traefik import parse_traefik
from neo.sources.logs.url_list import parse_url
from neo.sources.saved_request import SavedRequest
from neo.sources.skipped import Skipped

_Parser = Callable[[Line], SavedRequest | None]

# The first that knows a line reads it. Envoy's text also fits the common format, and nginx's keys are the loosest.
_FORMATS: tuple[_Parser, ...] = (
    parse_cloudfront,
    parse_envoy_text,
    parse_common,
    parse_alb,
    parse_caddy,
    parse_traefik,
    parse_envoy_json,
    parse_nginx_json,
)
_MAX_TEXT_BYTES = 64 * 1024
_MAX_JSON_BYTES = 4 * MEGABYTE
_SAMPLE_LINES = 1000
# A capture of another tool holds replies, and any line of a reply's body may look like a request.
_CAPTURE = re.compile(rb"(?i)(?:< )?HTTP/[\d.]+ \d{3}|(?:> )?host:\s|<\?xml|<!doctype")
_DOCUMENT_STARTS = (b"{", b"[", b"<")
_LONE_URL = re.compile(rb"(?:[A-Z]+ )?\S+")


def is_url_list(path: Path) -> bool:
    """Whether at least half of the first lines are URLs, and nothing shows that the file is something else."""
    skipped = Skipped()
    sample = list(islice(_lines(path, skipped), _SAMPLE_LINES))
    if not sample:
        return not skipped.counts
    if sample[0][0].text.startswith(_DOCUMENT_STARTS):
        return False
    if any(is_wrapped or b"\0" in line.text or _CAPTURE.match(line.text) for line, is_wrapped in sample):
        return False
    # A key of YAML, and a message of a script in a container's log, begin with a path and a colon.
    urls = sum(bool(parse_url(line)) and not line.text.split()[0].endswith(b":") for line, _ in sample)
    return 2 * urls >= len(sample) and not any(_is_log_entry(line) for line, _ in sample)


def is_log(path: Path) -> bool:
    """Whether any line is an entry. A container's log may hold any amount of other output."""
    for line, is_wrapped in _lines(path, Skipped()):
        if _is_log_entry(line):
            return True
        if _CAPTURE.match(line.text) and not is_wrapped:
            break
    return False


def read_url_list(path: Path, skipped: Skipped) -> Iterator[SavedRequest]:
    for line, _ in _lines(path, skipped):
        parsers = (parse_url, parse_common)
        yield from _parse(line, parsers, skipped, "not a URL, a path that starts with /, or a line of an access log")


def read_log(path: Path, skipped: Skipped) -> Iterator[SavedRequest]:
    for line, is_wrapped in _lines(path, skipped):
        # People add URLs to a log. But what a container printed is no request, even if it begins with a slash.
        parsers = (*_FORMATS, parse_url) if not is_wrapped and _LONE_URL.fullmatch(line.text) else _FORMATS
        yield from _parse(line, parsers, skipped, "not a line of an access log")


def _parse(line: Line, parsers: tuple[_Parser, ...], skipped: Skipped, cause: str) -> Iterator[SavedRequest]:
    try:
        request = next(filter(None, (parse(line) for parse in parsers)), None)
    except ValueError as error:
        request, cause = None, str(error)
    if request:
        yield request
    else:
        skipped.add(line.place, cause)


def _is_log_entry(line: Line) -> bool:
    return any(_parse(line, _FORMATS, Skipped(), ""))


def _lines(path: Path, skipped: Skipped) -> Iterator[tuple[Line, bool]]:
    """Yield each line that is neither empty nor a comment, and whether a container's runtime had wrapped it."""
    columns: list[str] = []
    try:
        for number, raw, is_wrapped in unwrap(text_lines(read_decompressed(path))):
            text, place = raw.strip(b" \t\r\n\x0b\x0c\x1a"), f"{path.name} line {number}"
            limit = _MAX_JSON_BYTES if text.startswith(b"{") else _MAX_TEXT_BYTES
            if len(text) > limit:
                skipped.add(place, f"longer than {limit // 1024} KB")
            elif text[:8].lower() == b"#fields:":
                columns = text[8:].decode("latin-1").lower().split()
            elif text.strip(b',;\t"') and not text.startswith((b"#", b"// ")):
                yield Line(place, text, columns), is_wrapped
    except BrokenStream as error:
        skipped.add(f"the rest of {path.name}", str(error))
