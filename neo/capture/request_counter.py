"""Counts an entry's requests by minute, method and outcome. A request costs two lookups and one addition."""

from collections import Counter
from datetime import UTC, datetime

from neo.capture.decision import Decision, Mirror, Pass
from neo.loss import Outcome, RequestCount

# A client may send any word as its method, so only these are named.
_METHODS = {name.encode(): name for name in ("GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE")}
_OUTCOMES: dict[str, Outcome] = {
    "method": "method",
    "unsampled": "unsampled",
    **dict.fromkeys(("filter", "upgrade", "event_stream", "one_time_credential", "too_large", "signed"), "excluded"),
}


class RequestCounter:
    def __init__(self) -> None:
        self._counts: Counter[tuple[float, str, Outcome]] = Counter()

    def add(self, unix_time: float, method: bytes, decision: Decision) -> None:
        """A recorder's requests are not counted, and neither are those of an entry that is off.

        One whose body has the last word is added when its exchange ends.
        """
        outcome: Outcome | None = "picked" if isinstance(decision, Mirror) and not decision.is_chosen else None
        if isinstance(decision, Pass):
            outcome = _OUTCOMES.get(decision.cause, "picked" if decision.is_loss else None)
        if outcome:
            self._counts[unix_time // 60, _METHODS.get(method, "OTHER"), outcome] += 1

    def take(self, pool: str) -> list[RequestCount]:
        counts, self._counts = self._counts, Counter()
        return [
            RequestCount(
                minute=datetime.fromtimestamp(60 * minute, UTC), pool=pool, method=method, outcome=outcome, count=count
            )
            for (minute, method, outcome), count in counts.items()
        ]
