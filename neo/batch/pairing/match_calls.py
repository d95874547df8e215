"""Lining up two sides' downstream calls: by identity, then by closeness, never by order of arrival."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator
from dataclasses import dataclass, field

from neo.batch.pairing.call_tree import Node, Tree, has_failed
from neo.difference import ABSENT, Difference, Kind
from neo.http.urls import split_url
from neo.record import Message
from neo.routes import concrete_route, resource_of, shape_of, target_of

_MOST_WEIGHED = 40_000
_WORD = re.compile(r"\w+")


@dataclass(slots=True)
class Surplus:
    """The calls to one resource that only one side made on behalf of one caller."""

    caller: Node
    """On BASE."""
    pool: str
    difference: Difference
    base: list[Node]
    new: list[Node]
    """All of the caller's calls to the resource, matched or not."""
    unmatched: list[Node]


@dataclass(slots=True)
class Matching:
    partners: dict[Node, Node] = field(default_factory=dict)
    """From BASE to the other side, callers first."""
    surpluses: list[Surplus] = field(default_factory=list)


def match_calls(base: Tree, new: Tree, lossy_pools: Collection[str] = ()) -> Matching:
    """In a pool that lost records only identical calls match, since the closest one may be a stranger."""
    matching = Matching({base.root: new.root})
    if not (base.calls or new.calls):
        return matching
    as_base = {new.root: base.root}
    groups: defaultdict[str, tuple[list[Node], list[Node]]] = defaultdict(lambda: ([], []))
    for node, side in sorted(_sided(base, new), key=lambda sided: sided[0].depth):
        route = concrete_route(node.record.request)
        groups[f"{node.record.pool} {route.method} {resource_of(route)}"][side].append(node)
    for ours, theirs in groups.values():
        exact = (ours or theirs)[0].record.pool in lossy_pools
        for one, other in _match_group(ours, theirs, as_base, exact):
            matching.partners[one] = other
            as_base[other] = one
    matching.partners = dict(sorted(matching.partners.items(), key=lambda pair: pair[0].depth))
    for path, (ours, theirs) in groups.items():
        matching.surpluses += _surpluses(path, ours, theirs, matching.partners, as_base)
    return matching


def unrecorded_callees(surpluses: list[Surplus], base: Tree, new: Tree) -> dict[int, tuple[str, bool]]:
    """By position, the surpluses that a recorder which is off explains: its pool, and whether BASE lacks it.

    Such a recorder passes the tag on as it came, so the calls of its pool seem to be those of the pool's caller.
    """
    explained = {}
    for at, lacked in enumerate(surpluses):
        on_base = lacked.difference.kind != "removed"
        if any(node.record.pool == lacked.pool for node in (base if on_base else new).calls):
            continue
        below = {(child.record.pool, _asked(child)) for node in lacked.unmatched for child in node.children}
        for other_at, moved in enumerate(surpluses if below else ()):
            is_opposite = moved.caller is lacked.caller and (moved.difference.kind == "removed") == on_base
            if is_opposite and any((moved.pool, _asked(node)) in below for node in moved.unmatched):
                explained[at] = explained[other_at] = lacked.pool, on_base
    return explained


def _sided(base: Tree, new: Tree) -> list[tuple[Node, int]]:
    return [(node, 0) for node in base.calls] + [(node, 1) for node in new.calls]


def _match_group(
    base: list[Node], new: list[Node], as_base: dict[Node, Node], exact: bool
) -> Iterator[tuple[Node, Node]]:
    # Sorted by content, so that among equals the order of arrival decides nothing.
    left = [sorted(base, key=_content), sorted(new, key=_content)]

    def caller(node: Node) -> Node | None:
        return node.parent and as_base.get(node.parent, node.parent)

    def match_within(key: Callable[[Node], Hashable], pair_up: _PairUp) -> list[tuple[Node, Node]]:
        alike: defaultdict[Hashable, tuple[list[Node], list[Node]]] = defaultdict(lambda: ([], []))
        for side, nodes in enumerate(left):
            for node in nodes:
                alike[key(node)][side].append(node)
        pairs = [pair for ours, theirs in alike.values() for pair in pair_up(ours, theirs)]
        taken = {node for pair in pairs for node in pair}
        left[:] = [[node for node in nodes if node not in taken] for nodes in left]
        return pairs

    yield from match_within(lambda node: (caller(node), _asked(node), _body(node.record.response)), _in_turn)
    yield from match_within(lambda node: (caller(node), _asked(node)), _in_turn)
    # Where a caller is not known for sure, the same call may hang in different places.
    unsure = any(node.guessed for nodes in left for node in nodes)
    if unsure:
        yield from match_within(_asked, _in_turn)
    if not exact:
        yield from match_within(caller, _closest)
        if unsure:
            yield from match_within(lambda _: None, _closest)


_PairUp = Callable[[list[Node], list[Node]], list[tuple[Node, Node]]]


def _in_turn(base: list[Node], new: list[Node]) -> list[tuple[Node, Node]]:
    return list(zip(base, new, strict=False))


def _closest(base: list[Node], new: list[Node]) -> list[tuple[Node, Node]]:
    fewer, more = sorted((len(base), len(new)))
    if more > 2 * fewer:
        return []  # One call was split into many, or many joined: no two of them are the same call.
    if fewer * more > _MOST_WEIGHED:
        return [pair for pair in _in_turn(base, new) if _same_endpoint(*map(_endpoint, pair))]
    ours, theirs = ([(_endpoint(node), _words(node)) for node in nodes] for nodes in (base, new))
    distances = sorted(
        (len(words ^ other_words) / len(words | other_words), one, other)
        for one, (endpoint, words) in enumerate(ours)
        for other, (other_endpoint, other_words) in enumerate(theirs)
        if _same_endpoint(endpoint, other_endpoint)
    )
    pairs: dict[int, int] = {}
    taken = set()
    for _, one, other in distances:
        if one not in pairs and other not in taken:
            pairs[one] = other
            taken.add(other)
    return [(base[one], new[other]) for one, other in pairs.items()]


def _endpoint(node: Node) -> tuple[str, ...]:
    return shape_of(concrete_route(node.record.request)).segments


def _same_endpoint(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """Plain words name an endpoint; anything else may be a value that changed."""
    return len(one) == len(other) and not any(
        a != b and a.isalpha() and b.isalpha() and a.lower() != b.lower() for a, b in zip(one, other, strict=True)
    )


def _words(node: Node) -> set[str]:
    request = node.record.request
    target = target_of(request)
    return {"", *re.split("[?&]", target), *_WORD.findall(f"{target} {(request.body or '')[:4000]}")}


def _asked(node: Node) -> str:
    request = node.record.request
    _, path, query = split_url(request.url)
    return f"{path}?{sorted(query.split('&'))} {_body(request)}"


def _body(message: Message | None) -> str:
    return "" if message is None else message.body or repr(message.body_base64 or message.withheld or "")


def _content(node: Node) -> tuple[str, int, str]:
    response = node.record.response
    return _asked(node), response.status if response else 0, _body(response)


def _surpluses(
    path: str, base: list[Node], new: list[Node], partners: dict[Node, Node], as_base: dict[Node, Node]
) -> Iterator[Surplus]:
    by_caller: defaultdict[Node, tuple[list[Node], list[Node]]] = defaultdict(lambda: ([], []))
    for side, nodes in enumerate((base, new)):
        for node in nodes:
            above = [as_base.get(ancestor, ancestor) for ancestor in node.ancestors()]
            # What an unmatched call called in turn follows from it, and is no finding of its own.
            if above[0] in partners:
                # A fingerprint holds the caller's pool, so it must not rest on a guess.
                by_caller[above[-1] if node.guessed else above[0]][side].append(node)
    for caller, (ours, theirs) in by_caller.items():
        dropped = [node for node in ours if node not in partners]
        extra = [node for node in theirs if node not in as_base]
        kinds: list[Kind] = []
        # A caller that failed on one side stopped early there: the failure is the finding.
        if extra and not (has_failed(caller.record) and not has_failed(partners[caller].record)):
            endpoints = {_endpoint(node) for node in extra}
            again = len(endpoints) < len(extra) or not endpoints.isdisjoint(map(_endpoint, ours))
            kinds.append("repeated" if ours and len(theirs) > len(ours) and again else "added")
        stopped_early = has_failed(partners[caller].record) and not has_failed(caller.record)
        if dropped and not stopped_early and kinds != ["repeated"]:
            kinds.append("removed")
        for kind in kinds:
            unmatched = dropped if kind == "removed" else extra
            example = min(unmatched, key=_content).record
            difference = Difference(
                comparator="calls",
                kind=kind,
                path=path,
                base=len(ours),
                new=len(theirs),
                base_type=ABSENT if kind == "added" else "call",
                new_type=ABSENT if kind == "removed" else "call",
                part="request",
                location=f"{example.pool} {example.request.method} {target_of(example.request)[:200]}",
            )
            yield Surplus(caller, example.pool, difference, ours, theirs, unmatched)
