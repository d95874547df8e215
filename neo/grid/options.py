"""What `neo grid` was told."""

from dataclasses import dataclass, field
from pathlib import Path

from neo.quantities import Address


@dataclass(frozen=True, kw_only=True)
class Options:
    listen: Address
    users: Path
    quota: Path
    state: str | None = field(repr=False)
    hub_timeout: float
    queue_timeout: float
    session_timeout: float
    weights_only: bool
