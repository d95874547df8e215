"""Builds a call tree for each side from the records of one mirror id."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import msgspec

from neo.batch.bounded import clip
from neo.delta import Call
from neo.record import SIDES, Record, Side
from neo.routes import target_of

_MAX_DEPTH = 40
_MAX_CALLS_TO_GUESS = 300
_MAX_DRAWN_CALLS = 60


@dataclass(eq=False, slots=True)
class Node:
    record: Record
    parent: "Node | None" = None
    guessed: bool = False
    """True if the record names no stored caller, so that its parent was guessed from the timing."""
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
    """All nodes except the root. A caller comes before the calls that it made."""
    has_missing_caller: bool
    """True if a record names a caller that was not stored."""
    call_records: list[Record] = field(default_factory=list)
    """In the sandbox mode, the records that hold the root's calls. They are no nodes."""


def outcome_of(record: Record) -> str:
    return str(record.response.status) if record.response else record.failure or "failed"


def has_failed(record: Record) -> bool:
    return record.response is None or record.response.status >= 500


def entry_pool(records: Sequence[Record]) -> str | None:
    """Returns the pool that the client called, or None if only downstream calls were stored."""
    if len(records) <= len(SIDES) and all(record.role == "entry" for record in records):
        return records[0].pool
    top_level = [record for record in records if record.role == "entry"] or [
        record for record in records if record.parent is None
    ]
    # If several calls start at the same time, the caller is the one that ends last.
    return (
        min(top_level, key=lambda top: (top.started_at, -(top.duration_ms or 0), top.pool)).pool if top_level else None
    )


def build_trees(records: Sequence[Record], pool: str) -> dict[Side, Tree]:
    """Builds a tree for each side that has a record of the entry pool."""
    trees = {}
    for side in SIDES:
        of_side = sorted((record for record in records if record.side == side), key=_RecordOrder)
        if tree := _build_tree(of_side, pool):
            trees[side] = tree
    return trees


def draw_tree(tree: Tree, differing: Collection[Node]) -> list[Call]:
    """Returns the tree for the report. Equal calls are shown once, and a last line counts those that do not fit."""
    room = _MAX_DRAWN_CALLS

    def draw_level(nodes: Iterable[Node]) -> list[Call]:
        nonlocal room
        alike: dict[object, list[Node]] = {}
        for node in nodes:
            alike.setdefault(_display_key(node, differing), []).append(node)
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


def _display_key(node: Node, differing: Collection[Node]) -> object:
    record = node.record
    below = tuple(_display_key(child, differing) for child in node.children)
    return record.pool, record.request.method, target_of(record.request), outcome_of(record), node in differing, below


@dataclass(slots=True)
class _RecordOrder:
    """Sorts records by time and then by content, so that the order of segments cannot affect the result."""

    record: Record

    def __lt__(self, other: "_RecordOrder") -> bool:
        mine, theirs = self.record, other.record
        if mine.started_at != theirs.started_at:
            return mine.started_at < theirs.started_at
        if mine.duration_ms != theirs.duration_ms:
            return (mine.duration_ms or 0) > (theirs.duration_ms or 0)
        return msgspec.json.encode(mine) < msgspec.json.encode(theirs)


def _build_tree(records: list[Record], pool: str) -> Tree | None:
    exchanges = {record.exchange for record in records if record.exchange}
    top_level = [record for record in records if record.pool == pool and record.parent not in exchanges]
    if not top_level:
        return None
    first = next((top for top in top_level if top.role == "entry"), top_level[0])
    root_records = [top for top in top_level if top is first or (top.parent is None and _same_request(top, first))]
    # The entry and a recorder may both store the same copy. Use the entry's record if it failed, else the recorder's.
    # In a visit, only the entry's record has the mapped values, and of a rewritten copy only it has N's URL.
    recorded = next((top for top in root_records if top.role != "entry"), first) if first.response else first
    root = Node(recorded)
    if (first.visit or first.rewritten) and recorded is not first:  # The recorder's time leaves out the way there.
        duration_ms, build = recorded.duration_ms, first.build or recorded.build
        root.record = msgspec.structs.replace(first, duration_ms=duration_ms, build=build)
    if first.recorded_status:  # Only the replay knows this.
        root.record = msgspec.structs.replace(root.record, recorded_status=first.recorded_status)
    nodes = [Node(record) for record in records if not any(record is top for top in root_records)]
    callers = {node.record.exchange: node for node in nodes} | {top.exchange: root for top in root_records}
    callers.pop(None, None)
    for at, node in enumerate(nodes):
        caller = callers.get(node.record.parent)
        node.guessed = caller is None
        node.parent = caller or _enclosing_call(node, nodes[:at] if len(nodes) <= _MAX_CALLS_TO_GUESS else []) or root
    for node in nodes:
        # This cuts a chain that is too deep, and also a loop of parents, which only a forged record can make.
        if any(depth >= _MAX_DEPTH for depth, _ in enumerate(node.ancestors())):
            node.parent, node.guessed = root, True
    for node in nodes:
        node.depth = sum(1 for _ in node.ancestors())
        (node.parent or root).children.append(node)
    has_missing_caller = any(node.guessed and node.record.parent is not None for node in nodes)
    return Tree(root, sorted(nodes, key=lambda node: node.depth), has_missing_caller)


def _same_request(one: Record, other: Record) -> bool:
    is_same_url = other.rewritten or target_of(one.request) == target_of(other.request)
    return one.request.method == other.request.method and is_same_url


def _enclosing_call(node: Node, earlier: list[Node]) -> Node | None:
    """Returns the latest call to another pool that began before this one and ended after it."""
    start, end = time_span(node.record)
    for other in reversed(earlier):
        other_start, other_end = time_span(other.record)
        if other.record.pool != node.record.pool and other_start <= start and end < other_end:
            return other
    return None


def time_span(record: Record) -> tuple[float, float]:
    start = record.started_at.timestamp()
    return start, start + (record.duration_ms or 0) / 1000
