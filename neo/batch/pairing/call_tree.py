"""The records of one mirror id as a tree for each side: who called whom."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import msgspec

from neo.batch.bounded import clip
from neo.delta import Call
from neo.record import SIDES, Record, Side
from neo.routes import target_of

SIDE_NAMES: dict[Side, str] = {"BASE": "N", "NEW": "N+1", "CONTROL": "the control"}

_DEEPEST = 40
_MOST_GUESSED = 300
_MOST_DRAWN = 60


@dataclass(eq=False, slots=True)
class Node:
    record: Record
    parent: "Node | None" = None
    guessed: bool = False
    """The record names no caller that was stored, so its place comes from timing."""
    depth: int = 0
    children: list["Node"] = field(default_factory=list)

    def ancestors(self) -> Iterator["Node"]:
        node = self.parent
        while node is not None:
            yield node
            node = node.parent


@dataclass(slots=True)
class Tree:
    root: Node
    calls: list[Node]
    """All but the root, callers first."""
    has_gap: bool
    """A record names a caller that was not stored."""


def outcome_of(record: Record) -> str:
    return str(record.response.status) if record.response else record.failure or "failed"


def has_failed(record: Record) -> bool:
    return record.response is None or record.response.status >= 500


def entry_pool(records: Sequence[Record]) -> str | None:
    """The pool that the client called; None if only calls further down were stored."""
    if len(records) <= len(SIDES) and all(record.role == "entry" for record in records):
        return records[0].pool
    tops = [record for record in records if record.role == "entry"] or [
        record for record in records if record.parent is None
    ]
    # Of calls that start together, the caller ends last.
    return min(tops, key=lambda top: (top.started_at, -(top.duration_ms or 0), top.pool)).pool if tops else None


def build_trees(records: Sequence[Record], pool: str) -> dict[Side, Tree]:
    """A tree for each side that has a record of the entry pool."""
    trees = {}
    for side in SIDES:
        of_side = sorted((record for record in records if record.side == side), key=_Order)
        if tree := _build_tree(of_side, pool):
            trees[side] = tree
    return trees


def draw(tree: Tree, differing: Collection[Node]) -> list[Call]:
    """The tree for people. Alike calls stand as one, and a last line counts what does not fit."""
    room = _MOST_DRAWN

    def draw_level(nodes: Iterable[Node]) -> list[Call]:
        nonlocal room
        alike: dict[object, list[Node]] = {}
        for node in nodes:
            alike.setdefault(_looks(node, differing), []).append(node)
        calls = []
        groups = sorted(alike.values(), key=lambda group: group[0] not in differing)
        shown = groups[: max(room, 1)]
        room -= len(shown)
        for group in sorted(shown, key=lambda group: group[0].record.started_at):
            record = group[0].record
            calls.append(
                Call(
                    pool=record.pool,
                    method=clip(record.request.method, 20),
                    target=clip(target_of(record.request), 200),
                    outcome=outcome_of(record),
                    duration_ms=record.duration_ms,
                    times=len(group),
                    differs=group[0] in differing,
                    calls=draw_level(group[0].children),
                )
            )
        if rest := sum(map(len, groups[len(shown) :])):
            calls.append(Call(pool="…", method="", target="more calls, not drawn", outcome="", times=rest))
        return calls

    return draw_level([tree.root])


def _looks(node: Node, differing: Collection[Node]) -> object:
    record = node.record
    below = tuple(_looks(child, differing) for child in node.children)
    return record.pool, record.request.method, target_of(record.request), outcome_of(record), node in differing, below


@dataclass(slots=True)
class _Order:
    """By time, and by content on a tie, so that the order of segments never shows."""

    record: Record

    def __lt__(self, other: "_Order") -> bool:
        mine, theirs = self.record, other.record
        if mine.started_at != theirs.started_at:
            return mine.started_at < theirs.started_at
        if mine.duration_ms != theirs.duration_ms:
            return (mine.duration_ms or 0) > (theirs.duration_ms or 0)
        return msgspec.json.encode(mine) < msgspec.json.encode(theirs)


def _build_tree(records: list[Record], pool: str) -> Tree | None:
    exchanges = {record.exchange for record in records if record.exchange}
    tops = [record for record in records if record.pool == pool and record.parent not in exchanges]
    if not tops:
        return None
    first = next((top for top in tops if top.role == "entry"), tops[0])
    twins = [top for top in tops if top is first or (top.parent is None and _same_request(top, first))]
    # Where both stored the one copy, the entry's failure counts, and otherwise the recorder's own view.
    root = Node(first if first.response is None else next((top for top in twins if top.role != "entry"), first))
    nodes = [Node(record) for record in records if not any(record is twin for twin in twins)]
    callers = {node.record.exchange: node for node in nodes} | {twin.exchange: root for twin in twins}
    callers.pop(None, None)
    for at, node in enumerate(nodes):
        caller = callers.get(node.record.parent)
        node.guessed = caller is None
        node.parent = caller or _running_at(node, nodes[:at] if len(nodes) <= _MOST_GUESSED else []) or root
    for node in nodes:
        # A loop of parents, which only a made-up record can hold, is cut like a chain that is too deep.
        if any(depth >= _DEEPEST for depth, _ in enumerate(node.ancestors())):
            node.parent, node.guessed = root, True
    for node in nodes:
        node.depth = sum(1 for _ in node.ancestors())
        (node.parent or root).children.append(node)
    has_gap = any(node.guessed and node.record.parent is not None for node in nodes)
    return Tree(root, sorted(nodes, key=lambda node: node.depth), has_gap)


def _same_request(one: Record, other: Record) -> bool:
    return (one.request.method, target_of(one.request)) == (other.request.method, target_of(other.request))


def _running_at(node: Node, earlier: list[Node]) -> Node | None:
    """The latest call to another pool that began before this one and ended after it."""
    start, end = span_of(node.record)
    for other in reversed(earlier):
        other_start, other_end = span_of(other.record)
        if other.record.pool != node.record.pool and other_start <= start and end < other_end:
            return other
    return None


def span_of(record: Record) -> tuple[float, float]:
    start = record.started_at.timestamp()
    return start, start + (record.duration_ms or 0) / 1000
