"""Reads and writes request counts. A writer has one file for each pool and minute, and replaces it as it grows."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime

import msgspec
from msgspec.structs import replace

from neo.loss import RequestCount
from neo.storage.json_files import read_json_files
from neo.storage.layout import LOSSES, REQUEST_COUNTS_SUFFIX, list_by_minute, minute_key
from neo.storage.store import Store


def merge_request_counts(counts: Iterable[RequestCount]) -> list[RequestCount]:
    sums: Counter[RequestCount] = Counter()
    for one in counts:
        sums[replace(one, count=0)] += one.count
    return [replace(kind, count=count) for kind, count in sums.items()]


def write_request_counts(store: Store, counts: Iterable[RequestCount], writer: str) -> None:
    """The counts replace those that this writer has stored for the same pools and minutes."""
    files: defaultdict[str, list[RequestCount]] = defaultdict(list)
    for one in counts:
        files[minute_key(LOSSES, one.pool, one.minute, f"{writer}-0", REQUEST_COUNTS_SUFFIX)].append(one)
    for key, content in files.items():
        store.put(key, msgspec.json.encode(content))


def read_request_counts(store: Store, since: datetime | None, until: datetime | None) -> list[RequestCount]:
    """Read the counts of the minutes that overlap the window. A file that cannot be read is left out."""
    keys = (stored.key for stored, _, _ in list_by_minute(store, LOSSES, since, until, REQUEST_COUNTS_SUFFIX))
    files = read_json_files(store, keys, list[RequestCount])
    return merge_request_counts(one for _, counts in files for one in counts or ())
