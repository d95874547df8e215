"""A list of URLs or paths, each with an optional method."""

from neo.sources.logs.line import Line, parse_request_line
from neo.sources.saved_request import SavedRequest


def parse_url(line: Line) -> SavedRequest | None:
    # A spreadsheet quotes a cell with a comma, and pads short rows.
    text = line.text.rstrip(b",;\t")
    if text.startswith(b'"') and text.endswith(b'"'):
        text = text[1:-1].replace(b'""', b'"').strip()
    return parse_request_line(line.place, text)
