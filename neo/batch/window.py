"""Decides which span of time a comparison covers."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from neo.delta import Delta, read_delta
from neo.errors import NeoError
from neo.text.formatting import utc

MAX_UPLOAD_DELAY = timedelta(minutes=10)
"""A record that has not reached the store after this time counts as missing."""
_FIRST_WINDOW = timedelta(hours=1)


@dataclass(frozen=True, kw_only=True)
class WindowChoice:
    """Give the `last` seconds, or `since` and `until`, or a delta to continue `after`, which `until` may end.

    The default is everything.
    """

    last: float | None = None
    since: datetime | None = None
    until: datetime | None = None
    after: Path | None = None

    def previous(self) -> Delta | None:
        return read_delta(self.after) if self.after is not None and self.after.exists() else None

    def bounds(self, previous: Delta | None, now: datetime) -> tuple[datetime | None, datetime | None]:
        """Returns the window's start and end. None stands for the beginning or the end of the store."""
        if self.after is not None:
            # A window that ended in the future would make the next run skip what is mirrored until then.
            until = min(_clamp(self.until), now) if self.until else (now - MAX_UPLOAD_DELAY).replace(microsecond=0)
            since = utc(previous.window.until) if previous else until - _FIRST_WINDOW
            if previous and ends_in_future(previous, now):
                # That run cannot have seen the end of its window, so the window is compared again.
                since = min(utc(previous.window.since), until - _FIRST_WINDOW)
            if self.until and until < since:
                raise NeoError(
                    f"--until ({_format_time(until)}) is before the end of the --after delta ({_format_time(since)}): "
                    "give a later time"
                )
            return since, max(since, until)
        if self.last is not None:
            return now - timedelta(seconds=self.last), now
        if self.since is None:
            return None, self.until and _clamp(self.until)
        until = self.until or now
        if self.since >= until:
            end = "--until" if self.until else "now"
            raise NeoError(
                f"--since ({_format_time(self.since)}) is not before {end} ({_format_time(until)}): "
                "give an earlier time"
            )
        return _clamp(self.since), _clamp(until)


def ends_in_future(delta: Delta, now: datetime) -> bool:
    """A window may end a little after now, because it covers whole minutes and clocks differ."""
    return utc(delta.window.until) > now + MAX_UPLOAD_DELAY


def future_delta_warning(delta: Delta, since: datetime) -> str:
    gap = ", and what was mirrored before that may never have been compared" * (since < utc(delta.window.since))
    return (
        f"the --after delta ends in the future, at {_format_time(utc(delta.window.until))}: check the clocks of both "
        f"runs. This window starts at {_format_time(since)} instead{gap}"
    )


def _clamp(moment: datetime) -> datetime:
    """Limits a time: no id is older than 1970, and adding a minute to `datetime.max` would overflow."""
    return min(max(moment, datetime(1970, 1, 1, tzinfo=UTC)), datetime(9999, 1, 1, tzinfo=UTC))


def minute_number(moment: datetime) -> int:
    return int(moment.timestamp() // 60)


def _format_time(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"
