"""Reads and writes request counts. A writer has one file for each pool and minute, and replaces it as it grows."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import msgspec
from msgspec.structs import replace

from neo.loss import RequestCount
from neo.storage.layout import LOSSES, REQUEST_COUNTS_SUFFIX, list_by_minute, minute_key
from neo.storage.store import PARALLEL_REQUESTS, Store, StoredObject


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

    def read(listed: tuple[StoredObject, str, datetime]) -> list[RequestCount]:
        try:
            return msgspec.json.decode(store.get(listed[0].key) or b"", type=list[RequestCount])
        except ValueError:
            return []

    with ThreadPoolExecutor(PARALLEL_REQUESTS) as threads:
        files = threads.map(read, list_by_minute(store, LOSSES, since, until, REQUEST_COUNTS_SUFFIX))
        return merge_request_counts(one for file in files for one in file)
