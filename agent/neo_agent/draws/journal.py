"""Keeps N's draws, and hands them out on N+1.

Draws are grouped by their kind, such as "urandom 16", and by their path. So a draw that only one build makes shifts no
other. A path that N did not have takes the draws of one that this build no longer has, as after a function is renamed.
"""

import sys
from collections import deque
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

from neo_agent.draws.places import Path, Place, exists, path_of, stack_of
from neo_agent.draws.threads import lane_in
from neo_agent.session import Recording, Replaying

# Each draw costs a sampled request a few microseconds.
MAX_DRAWS = 10_000
_DRAW_SIZE = 40

Value = str | int | float


class _Journal:
    def __init__(self) -> None:
        self.count = 0
        self.groups: dict[tuple[str, Path], list[tuple[int, int, Value]]] = {}

    def __call__(self) -> list[Any]:
        """The capture's member "draws"."""
        return [[kind, path, draws] for (kind, path), draws in list(self.groups.items())]


def keep(recording: Recording, kind: str, value: Value) -> None:
    with recording.guard:
        journal = recording.extras.get("draws") or recording.extras.setdefault("draws", _Journal())
        journal.count += 1
        if journal.count > MAX_DRAWS:
            recording.lose("too_large", f"The request drew more than {MAX_DRAWS} random values.")
        elif recording.reserve(_DRAW_SIZE + (len(value) if isinstance(value, str) else 0)):
            group = journal.groups.setdefault((kind, path_of(sys._getframe(2))), [])
            group.append((journal.count, lane_in(recording), value))


@dataclass
class _Group:
    """The draws of one kind and path that are not yet used, each as its number, lane and value."""

    path: Path
    unused: dict[int, tuple[int, Value]]
    by_lane: dict[int, deque[int]] = field(default_factory=dict)
    lent: int = 0

    def __post_init__(self) -> None:
        for number, (lane, _) in self.unused.items():
            self.by_lane.setdefault(lane, deque()).append(number)

    def take(self, lane: int) -> Value:
        """Threads and tasks run in another order than on N, so each gets the draws of its twin first."""
        if not self.by_lane.get(lane):
            lane = next(iter(self.unused.values()))[0]
        return self.unused.pop(self.by_lane[lane].popleft())[1]


def take(replaying: Replaying, kind: str, may_borrow: bool = False) -> Any:
    """N's value for the draw that is being made, or None.

    With `may_borrow`, a line that N reached by another way gets a copy of what it drew there. That suits the clock,
    but two random values must never be equal.
    """
    frame = sys._getframe(2)
    with replaying.lock, replaying.guard:
        groups = _groups(replaying).get(kind, {})
        path = path_of(frame)
        if group := groups.get(path) or _successor(groups, frame):
            return group.take(lane_in(replaying)) if group.unused else None
        for group in groups.values() if may_borrow else ():
            if group.path[:1] == path[:1] and (number := next((n for n in group.unused if n > group.lent), None)):
                group.lent = number
                return group.unused[number][1]
    return None


def _groups(replaying: Replaying) -> dict[str, dict[Path, _Group]]:
    by_kind: dict[str, dict[Path, _Group]] | None = replaying.state.get(_Group)
    if by_kind is None:
        by_kind = replaying.state[_Group] = {}
        for kind, places, draws in replaying.extras.get("draws", []):
            path = tuple(Place(*place) for place in places)
            by_kind.setdefault(kind, {})[path] = _Group(path, {number: (lane, value) for number, lane, value in draws})
    return by_kind


def _successor(groups: dict[Path, _Group], frame: FrameType) -> _Group | None:
    """The group that this stack stands for: each of its lines is on the stack, or is no longer in this build."""
    if not (candidates := [group for group in groups.values() if group.unused and group.path]):
        return None
    stack = list(stack_of(frame))
    lines, functions = {place.line for place in stack}, {place[:2] for place in stack}

    def rank(group: _Group) -> tuple[int, int]:
        likeness = sum(2 * (place.line in lines) + (place[:2] in functions) for place in group.path)
        return -likeness, next(iter(group.unused))

    fitting = (group for group in candidates if all(place.line in lines or not exists(place) for place in group.path))
    return min(fitting, key=rank, default=None)
