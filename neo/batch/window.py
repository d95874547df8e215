"""Which span of time a comparison covers."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from neo.delta import Delta, read_delta
from neo.errors import NeoError

SETTLING = timedelta(minutes=10)
"""How long a record may take to reach the store before it is missed."""
_FIRST_RUN = timedelta(hours=1)


@dataclass(frozen=True, kw_only=True)
class WindowChoice:
    """One of: the `last` seconds; `since` and `until`; what came `after` a delta. None of them means everything."""

    last: float | None = None
    since: datetime | None = None
    until: datetime | None = None
    after: Path | None = None

    def previous(self) -> Delta | None:
        return read_delta(self.after) if self.after is not None and self.after.exists() else None

    def bounds(self, previous: Delta | None, now: datetime) -> tuple[datetime | None, datetime | None]:
        """None is the store's own beginning or end."""
        if self.after is not None:
            until = (now - SETTLING).replace(microsecond=0)
            since = in_utc(previous.window.until) if previous else until - _FIRST_RUN
            return since, max(since, until)
        if self.last is not None:
            return now - timedelta(seconds=self.last), now
        if self.since is None:
            return None, self.until and _possible(self.until)
        until = self.until or now
        if self.since >= until:
            end = "--until" if self.until else "now"
            raise NeoError(f"--since ({spell(self.since)}) is not before {end} ({spell(until)}): give an earlier time")
        return _possible(self.since), _possible(until)


def _possible(moment: datetime) -> datetime:
    """No id is from before 1970, and the very last times leave no room to add a minute."""
    return min(max(moment, datetime(1970, 1, 1, tzinfo=UTC)), datetime(9999, 1, 1, tzinfo=UTC))


def in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def minute_number(moment: datetime) -> int:
    return int(moment.timestamp() // 60)


def spell(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"
