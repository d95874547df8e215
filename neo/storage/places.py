"""Reads and writes the places that masking has learned. A file holds all places of one writer, and never a value."""

import hashlib
import logging
from collections import deque
from collections.abc import Iterable
from datetime import datetime

import msgspec

from neo.rules.mask import PersonPlace
from neo.storage.json_files import read_json_files
from neo.storage.layout import LOSSES, PLACES_FOLDER, PLACES_SUFFIX, minute_key, parse_minute_key
from neo.storage.store import Store

log = logging.getLogger(__name__)

_MAX_WRITERS = 500


def write_places(store: Store, places: Iterable[PersonPlace], writer: str, minute: datetime) -> None:
    key = minute_key(LOSSES, PLACES_FOLDER, minute, writer, PLACES_SUFFIX)
    store.put(key, msgspec.json.encode(list(places)))


def write_places_once(store: Store, places: list[PersonPlace], minute: datetime) -> None:
    """Write places that belong to no lasting writer. The same places get the same name."""
    if places:
        write_places(store, places, hashlib.sha256(msgspec.json.encode(places)).hexdigest()[:16], minute)


def read_places(store: Store) -> set[PersonPlace]:
    """Read the newest file of each recent writer. A file that cannot be read is left out, with a warning."""
    newest: dict[str, str] = {}
    for stored in store.list(f"{LOSSES}/{PLACES_FOLDER}/"):
        if parse_minute_key(LOSSES, stored.key, PLACES_SUFFIX):
            writer = writer_of(stored.key)
            newest.pop(writer, None)
            newest[writer] = stored.key
    found: set[PersonPlace] = set()
    for key, places in read_json_files(store, deque(newest.values(), _MAX_WRITERS), list[PersonPlace]):
        if places is None:
            log.warning("%s is damaged, so the places that it lists are not masked", key)
        found.update(places or ())
    return found


def writer_of(key: str) -> str:
    return key.rpartition("/")[2].partition("-")[2].removesuffix(PLACES_SUFFIX)
