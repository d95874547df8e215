"""Stores masked records: first in a local spool, then in a store. Importing this package does not import boto3."""

from neo.storage.backends.address import StoreAddress, open_store, parse_store_address
from neo.storage.layout import Segment, check_pool, list_segments
from neo.storage.losses import read_losses, write_losses
from neo.storage.places import read_places, write_places, write_places_once
from neo.storage.request_counts import read_request_counts, write_request_counts
from neo.storage.segment_reader import DamagedSegment, find_records, read_segment
from neo.storage.segment_writer import write_records
from neo.storage.spool.writer import Spool, default_spool_folder
from neo.storage.store import Store, StoreConfigError, StoreError

__all__ = [
    "DamagedSegment",
    "Segment",
    "Spool",
    "Store",
    "StoreAddress",
    "StoreConfigError",
    "StoreError",
    "check_pool",
    "default_spool_folder",
    "find_records",
    "list_segments",
    "open_store",
    "parse_store_address",
    "read_losses",
    "read_places",
    "read_request_counts",
    "read_segment",
    "write_losses",
    "write_places",
    "write_places_once",
    "write_records",
    "write_request_counts",
]
