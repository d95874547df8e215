"""Keeps each minute's peak session counts for one day, in the memory of this instance."""

from collections import Counter, deque
from datetime import datetime, timedelta

from neo.grid.session_counts import CountKey, Counts, of_kind

RETENTION = timedelta(days=1)
ALL: CountKey = ("all", "")

Minute = tuple[datetime, Counter[CountKey]]


def usage_of(running: Counts) -> Counter[CountKey]:
    """Count the sessions under ("user", name), ("browser", name and version), ("hub", address) and `ALL`."""
    usage = Counter({("hub", *hub): count for hub, count in of_kind("hub", running).items()})
    for (user, browser, version), count in of_kind("user", running).items():
        usage.update({("user", user): count, ("browser", f"{browser} {version}"): count, ALL: count})
    return usage


class History:
    def __init__(self) -> None:
        self.minutes: deque[Minute] = deque()

    def record(self, now: datetime, running: Counts) -> None:
        minute = now.replace(second=0, microsecond=0)
        if not self.minutes or self.minutes[-1][0] < minute:
            self.minutes.append((minute, Counter()))
        # The counter is replaced, not changed in place: another thread may be rendering the old one.
        self.minutes[-1] = (self.minutes[-1][0], self.minutes[-1][1] | usage_of(running))
        while self.minutes[0][0] <= minute - RETENTION:
            self.minutes.popleft()
