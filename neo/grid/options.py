"""Holds the command-line options of `neo grid`."""

from dataclasses import dataclass, field
from pathlib import Path

from neo.text.addresses import Address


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
    strict_count: bool

    @property
    def may_exceed_count(self) -> bool:
        """GridRouter and Ggr read `count` as a weight. It is a limit only with a flag that they do not have."""
        return not (self.strict_count or self.state)
