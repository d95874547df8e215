"""What a worker hands to its masking process for one request of the sandbox mode."""

import msgspec

from neo.record import Record


class SealedReply(msgspec.Struct, frozen=True):
    record: Record
    """The copy's record. It has an `error` if no envelope came back, and otherwise still lacks its response."""
    sealed: bytes = b""
    server_headers: list[tuple[bytes, bytes]] = []
    """The headers that came with the envelope. Among them are those that the target's server adds to every reply."""


class SandboxRun(msgspec.Struct, frozen=True, kw_only=True):
    """It becomes exactly one record for N and one for each reply, and any number of records for their calls."""

    base: Record
    capture: bytes
    """It is sealed, or empty if none could be used. `base.sandbox` then says why."""
    replies: list[SealedReply]
    secret: bytes
    now: float
    """When the last envelope arrived. An envelope does not expire while it waits for the masking process."""
    capture_limit_mb: float
    build_header: str | None

    @property
    def callers(self) -> list[Record]:
        return [self.base, *(reply.record for reply in self.replies)]
