"""Use over time, as this instance has seen it since it started: the peak of each minute, for a day."""

from collections import Counter, deque
from datetime import datetime, timedelta

from neo.grid.session_counts import Counts, Tally, of_kind

KEPT = timedelta(days=1)
ALL: Tally = ("all", "")

Minute = tuple[datetime, Counter[Tally]]


def use_of(running: Counts) -> Counter[Tally]:
    """Sessions by ("user", name), ("browser", name and version), ("hub", address) and in `ALL`."""
    use = Counter({("hub", *hub): count for hub, count in of_kind("hub", running).items()})
    for (user, browser, version), count in of_kind("user", running).items():
        use.update({("user", user): count, ("browser", f"{browser} {version}"): count, ALL: count})
    return use


class History:
    def __init__(self) -> None:
        self.minutes: deque[Minute] = deque()

    def note(self, now: datetime, running: Counts) -> None:
        minute = now.replace(second=0, microsecond=0)
        if not self.minutes or self.minutes[-1][0] < minute:
            self.minutes.append((minute, Counter()))
        # Replaced, not changed: a page may be drawing the old one in another thread.
        self.minutes[-1] = (self.minutes[-1][0], self.minutes[-1][1] | use_of(running))
        while self.minutes[0][0] <= minute - KEPT:
            self.minutes.popleft()
