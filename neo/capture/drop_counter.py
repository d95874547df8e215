"""Counts the copies that an entry drops by the shape of their route, since they leave no record that would name it."""

from collections import Counter
from datetime import UTC, datetime

from neo.capture.config import CaptureConfig
from neo.capture.metrics import BY_CHOICE_CAUSES
from neo.capture.records import build_request
from neo.http.heads import RequestHead
from neo.http.urls import split_url
from neo.loss import DroppedCopies, RequestCount
from neo.record import header_text
from neo.routes import RoutePattern, route_template

MAX_SHAPES_PER_MINUTE = 200
_MAX_TARGET_BYTES = 2000


class DropCounter:
    def __init__(self) -> None:
        self._minute = 0.0
        self._first_heads: dict[RoutePattern, RequestHead] = {}
        """The first dropped request of each shape stands for all of this minute."""
        self._counts: Counter[tuple[float, RoutePattern]] = Counter()
        self._counted_heads: dict[tuple[float, RoutePattern], RequestHead] = {}

    def add(self, unix_time: float, head: RequestHead, cause: str) -> None:
        if cause in BY_CHOICE_CAUSES:
            return
        if (minute := unix_time // 60) != self._minute:
            self._minute, self._first_heads = minute, {}
        path = split_url(header_text(head.path[:_MAX_TARGET_BYTES])).path
        shape = route_template(RoutePattern(head.method.decode(), tuple(path.removeprefix("/").split("/"))))
        if shape in self._first_heads or len(self._first_heads) < MAX_SHAPES_PER_MINUTE:
            self._counted_heads[minute, shape] = self._first_heads.setdefault(shape, head)
            self._counts[minute, shape] += 1

    def take(self, config: CaptureConfig) -> list[DroppedCopies]:
        taken = []
        for (minute, shape), count in self._counts.items():
            start = datetime.fromtimestamp(60 * minute, UTC)
            counted = RequestCount(minute=start, pool=config.pool, method=shape.method, outcome="dropped", count=count)
            request = build_request(self._counted_heads[minute, shape], config.new_buffer(""), "http", ())
            taken.append(DroppedCopies(counted, request))
        self._counts, self._counted_heads = Counter(), {}
        return taken
