"""CloudFront's standard log: columns that a `#Fields:` line names, or JSON with the same names."""

import re
from urllib.parse import unquote_to_bytes

from neo.sources.logs.line import Line, logged_value
from neo.sources.saved_request import SavedRequest

# A file that has lost its `#Fields:` line begins with these.
_DEFAULT_COLUMNS = (
    "date time x-edge-location sc-bytes c-ip cs-method cs(host) cs-uri-stem sc-status cs(referer) cs(user-agent) "
    "cs-uri-query cs(cookie) x-edge-result-type x-edge-request-id x-host-header"
)
_DEFAULT_START = re.compile(rb"\d{4}-\d\d-\d\d\t\d\d:\d\d:\d\d\t[A-Z]{3}\d")
_HEADERS = {
    b"User-Agent": "cs(user-agent)",
    b"Referer": "cs(referer)",
    b"Cookie": "cs(cookie)",
    b"X-Forwarded-For": "x-forwarded-for",
}
# CloudFront percent-encodes each value once more, so `%20` in a URL is logged as `%2520`.
_ENCODED_TWICE = re.compile(rb"%25(?=[0-9A-Fa-f]{2})")


def parse_cloudfront(line: Line) -> SavedRequest | None:
    columns = line.columns or (_DEFAULT_COLUMNS.split() if _DEFAULT_START.match(line.text) else [])
    if "cs-uri-stem" in line.fields:
        row = {name: logged_value(value) for name, value in line.fields.items()}
    elif "cs-uri-stem" in columns:
        cells = line.text.split(b"\t" if b"\t" in line.text else None)
        if len(cells) < len(columns):
            raise ValueError("it has fewer columns than the #Fields line")
        row = {name: cell.strip() for name, cell in zip(columns, cells, strict=False) if cell.strip() != b"-"}
    else:
        return None
    if "cs-method" not in row:
        raise ValueError("it has no cs-method")
    target = b"?".join(filter(None, (row.get("cs-uri-stem"), row.get("cs-uri-query"))))
    return line.request(
        row["cs-method"] + b" " + _ENCODED_TWICE.sub(b"%", target),
        headers=[(name, unquote_to_bytes(row.get(column, b""))) for name, column in _HEADERS.items()],
        time=row.get("timestamp(ms)")
        or row.get("timestamp")
        or b"%bT%bZ" % (row.get("date", b""), row.get("time", b"")),
        status=row.get("sc-status", b""),
        host=row.get("x-host-header") or row.get("cs(host)", b""),
    )
