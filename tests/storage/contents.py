"""Reads what a store holds, builds record lines, and runs a command in this process."""

import json
from collections import Counter
from pathlib import Path

from click.testing import CliRunner

from neo.cli import main
from neo.storage import StoreError, list_segments, open_store, read_losses, read_segment
from tests.support.records import an_id


def records_in(address):
    """Return all records, including repeats, so that a test sees a record that was stored twice."""
    store = open_store(address)
    if isinstance(address, Path) and not address.is_dir():
        return []
    return [record for segment in list_segments(store) for record in read_segment(store, segment)]


def losses_in(address):
    counts = Counter()
    try:
        for loss in read_losses(open_store(address)):
            counts[loss.cause] += loss.count
    except StoreError:
        return {}
    return dict(counts)


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def run(*arguments, **options):
    return CliRunner().invoke(main, list(map(str, arguments)), **options)


def a_line(number=0, **fields):
    """Return a record as a JSON line, without the fields that are given as None."""
    record = {
        "format": 1,
        "id": an_id(number),
        "side": "BASE",
        "pool": "shop",
        "started_at": "2026-01-05T10:17:00Z",
        "request": {"method": "GET", "url": "http://shop.test/items", "headers": [["Accept", "*/*"]]},
        "response": {"status": 200, "headers": [["Content-Type", "text/plain"]], "body": "café"},
    }
    kept = {name: value for name, value in (record | fields).items() if value is not None}
    return json.dumps(kept, ensure_ascii=False) + "\n"
