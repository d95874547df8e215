"""Records from outside on their way in, for `neo import` and the collector: read, given an id, and masked."""

import hashlib
from collections import OrderedDict
from collections.abc import Iterable, Iterator

import msgspec
from msgspec.structs import replace

from neo.importing.parse_record import read_record
from neo.mask_token import with_kinds
from neo.masking import Masker
from neo.mirror_id import is_id
from neo.record import Message, Record, Side
from neo.storage.external_ids import id_in_minute
from neo.storage.lines import saved_lines

_LOOKALIKES_REMEMBERED = 20_000


class BadLine(ValueError):
    def __init__(self, number: int, cause: str) -> None:
        super().__init__(f"line {number}: {cause}")
        self.number = number


def read_lines(content: Iterable[bytes], side: Side | None, pool: str = "default") -> Iterator[tuple[int, Record]]:
    """Each unmasked record of decompressed JSON Lines, with the number of its line."""
    number = 1
    try:
        for line in saved_lines(content):
            if text := line.strip(b" \t\x1a"):
                yield number, read_record(text, side, pool)
            number += 1
    except ValueError as error:
        raise BadLine(number, str(error)) from None


class ForeignIds:
    """Makes a UUIDv7 of any other id: a hash of it, behind the minute in which it was first seen."""

    def __init__(self, most: int | None = None) -> None:
        self._most = most
        self._ids: OrderedDict[str, str] = OrderedDict()

    def remember(self, mirror_id: str) -> str:
        """The first id that was seen with the same hash."""
        first = self._ids.setdefault(mirror_id[15:], mirror_id)
        if self._most and len(self._ids) > self._most:
            self._ids.popitem(last=False)
        return first

    def with_mirror_id(self, record: Record) -> Record:
        if is_id(record.id):
            return record
        return replace(record, id=self.remember(id_in_minute(record.id, record.started_at)))


def masked_records(records: Iterable[Record], masker: Masker) -> Iterator[Record]:
    """Masks every record, whatever it claims, and gives it an `exchange`, so that it counts once."""
    lookalikes: OrderedDict[bytes, dict[int, int]] = OrderedDict()
    for record in records:
        masked = masker.mask(record)
        if masked.exchange is None:
            # A hash of the unmasked record would let a reader guess a masked PIN. So the hash is of the masked
            # one, and records that differ only in what was masked are numbered in the order they come.
            look = _look(masked)
            seen = lookalikes.setdefault(look, {})
            number = seen.setdefault(hash(msgspec.json.encode(record)), len(seen))
            if len(lookalikes) > _LOOKALIKES_REMEMBERED:
                lookalikes.popitem(last=False)
            masked = replace(masked, exchange=hashlib.sha256(b"%s%d" % (look, number)).hexdigest()[:16])
        yield masked


def _look(masked: Record) -> bytes:
    """A hash of the record that is the same under any mask key."""

    def keyless(message: Message | None) -> Message | None:
        if message and message.withheld:
            return replace(message, withheld=replace(message.withheld, digest=""))
        return message

    content = replace(
        masked, request=keyless(masked.request), response=keyless(masked.response), mask_key=None, mask_rules=None
    )
    return hashlib.sha256(with_kinds(msgspec.json.encode(content).decode()).encode()).digest()
