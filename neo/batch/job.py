"""The settings that all tasks of one comparison share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache

from neo.batch.pairing.compare_id import IdComparer
from neo.batch.pairing.divergence import Divergence
from neo.batch.pairing.mapped_calls import MappedId
from neo.batch.plan import WindowTimes
from neo.routes import Routes
from neo.rules import Rules
from neo.rules.mask import PersonPlace
from neo.secret import MaskKey
from neo.storage import Store, open_store

# A new S3 client for each task would cost more than a small task does.
_open_store = lru_cache(maxsize=1)(open_store)


@dataclass(frozen=True)
class Job:
    """A job is pickled with each task, so it holds the store's address and not an open store."""

    address: str
    rules: Rules
    key: MaskKey
    routes: Routes
    today: date
    times: WindowTimes
    has_control: bool
    places: frozenset[PersonPlace] = frozenset()
    """The places that the writers of the store have learned."""
    divergences: Mapping[str, Sequence[Divergence]] = field(default_factory=dict)
    """The known divergences of each visit."""
    mapped_ids: Mapping[MappedId, str] = field(default_factory=dict)
    """The ids that a visit sent in the calls of one step, and mapped in another."""

    def open_store(self) -> Store:
        return _open_store(self.address)

    def make_comparer(self) -> IdComparer:
        return IdComparer(self.rules, self.key, self.routes, self.today, self.places)
