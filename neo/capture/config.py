"""The settings that exchanges and copies need in order to become records."""

from dataclasses import dataclass, field
from functools import cached_property, partial

from neo.files import MEGABYTE
from neo.http.body_buffer import BodyBuffer, MemoryBudget
from neo.http.target import Target
from neo.rules.mirror import MirrorRules
from neo.rules.visits import VisitRules
from neo.secret import MaskKey


@dataclass(frozen=True, kw_only=True)
class CaptureConfig:
    pool: str
    host: str
    """The `host` field of the records."""
    rules: MirrorRules
    key: MaskKey
    """The key for the digest of a body that is too large to keep."""
    tracking_header: bytes
    build: str | None = None
    """The build behind this proxy. It is used if a response does not name one."""
    controls: tuple[Target, ...] = ()
    visit_rules: VisitRules = field(default_factory=VisitRules)

    @cached_property
    def timeout_seconds(self) -> float:
        return self.rules.timeout_seconds

    def new_buffer(self, mirror_id: str, budget: MemoryBudget | None = None) -> BodyBuffer:
        return BodyBuffer(int(self.rules.capture_limit_mb * MEGABYTE), partial(self.key.body_digest, mirror_id), budget)
