"""Matches the downstream calls of two sides: equal calls first, then similar ones, never by order of arrival."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator
from dataclasses import dataclass, field

from neo.batch.bounded import json_safe
from neo.batch.pairing.call_tree import Node, Tree, has_failed
from neo.difference import ABSENT, Difference, Kind
from neo.http.urls import split_url
from neo.place import Place, Step, format_steps
from neo.record import Message
from neo.routes import concrete_route, resource_of, route_template, same_endpoint, target_of

_MAX_COMPARISONS = 40_000
_MAX_STEP_LENGTH = 1000
_WORD = re.compile(r"\w+")


@dataclass(slots=True)
class UnmatchedCalls:
    """The calls from one caller to one resource that only one side made."""

    caller: Node
    """The caller's node in the tree of BASE."""
    pool: str
    difference: Difference
    base: list[Node]
    new: list[Node]
    """`base` and `new` hold all of the caller's calls to the resource, matched or not."""
    unmatched: list[Node]


@dataclass(slots=True)
class Matching:
    partners: dict[Node, Node] = field(default_factory=dict)
    """Maps each matched node of BASE to its partner on the other side. A caller is listed before its calls."""
    unmatched_calls: list[UnmatchedCalls] = field(default_factory=list)


def match_calls(base: Tree, new: Tree, lossy_pools: Collection[str] = ()) -> Matching:
    """In a pool that lost records only equal calls match, because the most similar call may be an unrelated one."""
    matching = Matching({base.root: new.root})
    if not (base.calls or new.calls):
        return matching
    base_of = {new.root: base.root}
    groups: defaultdict[tuple[Step, Step], tuple[list[Node], list[Node]]] = defaultdict(lambda: ([], []))
    for node, side in sorted(_nodes_with_side(base, new), key=lambda sided: sided[0].depth):
        route = concrete_route(node.record.request)
        groups[Step("pool", node.record.pool), Step("call", f"{route.method} {resource_of(route)}")][side].append(node)
    for ours, theirs in groups.values():
        exact = (ours or theirs)[0].record.pool in lossy_pools
        for one, other in _match_group(ours, theirs, base_of, exact):
            matching.partners[one] = other
            base_of[other] = one
    matching.partners = dict(sorted(matching.partners.items(), key=lambda pair: pair[0].depth))
    for steps, (ours, theirs) in groups.items():
        matching.unmatched_calls += _find_unmatched(steps, ours, theirs, matching.partners, base_of)
    return matching


def find_disabled_recorders(
    unmatched_calls: list[UnmatchedCalls], base: Tree, new: Tree
) -> dict[int, tuple[str, bool]]:
    """Finds the unmatched calls that a disabled recorder explains.

    Such a recorder passes the tag on unchanged, so the calls that its pool makes seem to come from the pool's caller.
    The result maps an index of `unmatched_calls` to the recorder's pool, and to whether it is disabled on BASE.
    """
    explained = {}
    for index, missing in enumerate(unmatched_calls):
        on_base = missing.difference.kind != "removed"
        if any(node.record.pool == missing.pool for node in (base if on_base else new).calls):
            continue
        below = {(child.record.pool, _request_key(child)) for node in missing.unmatched for child in node.children}
        for other_index, moved in enumerate(unmatched_calls if below else ()):
            is_opposite = moved.caller is missing.caller and (moved.difference.kind == "removed") == on_base
            if is_opposite and any((moved.pool, _request_key(node)) in below for node in moved.unmatched):
                explained[index] = explained[other_index] = missing.pool, on_base
    return explained


def _nodes_with_side(base: Tree, new: Tree) -> list[tuple[Node, int]]:
    return [(node, 0) for node in base.calls] + [(node, 1) for node in new.calls]


def _match_group(
    base: list[Node], new: list[Node], base_of: dict[Node, Node], exact: bool
) -> Iterator[tuple[Node, Node]]:
    # Sort by content, so that the order of arrival cannot decide between equally good matches.
    remaining = [sorted(base, key=_content_key), sorted(new, key=_content_key)]

    def caller(node: Node) -> Node | None:
        return node.parent and base_of.get(node.parent, node.parent)

    def match_within(key: Callable[[Node], Hashable], pair_up: _PairingFunction) -> list[tuple[Node, Node]]:
        alike: defaultdict[Hashable, tuple[list[Node], list[Node]]] = defaultdict(lambda: ([], []))
        for side, nodes in enumerate(remaining):
            for node in nodes:
                alike[key(node)][side].append(node)
        pairs = [pair for ours, theirs in alike.values() for pair in pair_up(ours, theirs)]
        taken = {node for pair in pairs for node in pair}
        remaining[:] = [[node for node in nodes if node not in taken] for nodes in remaining]
        return pairs

    yield from match_within(
        lambda node: (caller(node), _request_key(node), _body_key(node.record.response)), _pair_by_position
    )
    yield from match_within(lambda node: (caller(node), _request_key(node)), _pair_by_position)
    # If a parent was guessed, the same call may have a different parent on each side.
    has_guessed_parent = any(node.guessed for nodes in remaining for node in nodes)
    if has_guessed_parent:
        yield from match_within(_request_key, _pair_by_position)
    if not exact:
        yield from match_within(caller, _pair_closest)
        if has_guessed_parent:
            yield from match_within(lambda _: None, _pair_closest)


_PairingFunction = Callable[[list[Node], list[Node]], list[tuple[Node, Node]]]


def _pair_by_position(base: list[Node], new: list[Node]) -> list[tuple[Node, Node]]:
    return list(zip(base, new, strict=False))


def _pair_closest(base: list[Node], new: list[Node]) -> list[tuple[Node, Node]]:
    fewer, more = sorted((len(base), len(new)))
    if more > 2 * fewer:
        return []  # One call was split into many, or many joined: no two of them are the same call.
    if fewer * more > _MAX_COMPARISONS:
        return [pair for pair in _pair_by_position(base, new) if same_endpoint(*map(_endpoint, pair))]
    ours, theirs = ([(_endpoint(node), _words(node)) for node in nodes] for nodes in (base, new))
    distances = sorted(
        (len(words ^ other_words) / len(words | other_words), one, other)
        for one, (endpoint, words) in enumerate(ours)
        for other, (other_endpoint, other_words) in enumerate(theirs)
        if same_endpoint(endpoint, other_endpoint)
    )
    pairs: dict[int, int] = {}
    taken = set()
    for _, one, other in distances:
        if one not in pairs and other not in taken:
            pairs[one] = other
            taken.add(other)
    return [(base[one], new[other]) for one, other in pairs.items()]


def _endpoint(node: Node) -> tuple[str, ...]:
    return route_template(concrete_route(node.record.request)).segments


def _words(node: Node) -> set[str]:
    request = node.record.request
    target = target_of(request)
    return {"", *re.split("[?&]", target), *_WORD.findall(f"{target} {(request.body or '')[:4000]}")}


def _request_key(node: Node) -> str:
    request = node.record.request
    _, path, query = split_url(request.url)
    return f"{path}?{sorted(query.split('&'))} {_body_key(request)}"


def _body_key(message: Message | None) -> str:
    return "" if message is None else message.body or repr(message.body_base64 or message.withheld or "")


def _content_key(node: Node) -> tuple[str, int, str]:
    response = node.record.response
    return _request_key(node), response.status if response else 0, _body_key(response)


def _find_unmatched(
    steps: tuple[Step, Step], base: list[Node], new: list[Node], partners: dict[Node, Node], base_of: dict[Node, Node]
) -> Iterator[UnmatchedCalls]:
    by_caller: defaultdict[Node, tuple[list[Node], list[Node]]] = defaultdict(lambda: ([], []))
    for side, nodes in enumerate((base, new)):
        for node in nodes:
            above = [base_of.get(ancestor, ancestor) for ancestor in node.ancestors()]
            # Skip the calls below an unmatched call: they follow from it, and are not a separate finding.
            if above[0] in partners:
                # The fingerprint includes the caller's pool, so use the root in place of a guessed caller.
                by_caller[above[-1] if node.guessed else above[0]][side].append(node)
    for caller, (ours, theirs) in by_caller.items():
        dropped = [node for node in ours if node not in partners]
        extra = [node for node in theirs if node not in base_of]
        kinds: list[Kind] = []
        # A caller that failed on one side stopped early there: the failure is the finding.
        base_failed, new_failed = has_failed(caller.record), has_failed(partners[caller].record)
        base_stopped_early, new_stopped_early = base_failed and not new_failed, new_failed and not base_failed
        if extra and not base_stopped_early:
            endpoints = {_endpoint(node) for node in extra}
            repeats_endpoint = len(endpoints) < len(extra) or not endpoints.isdisjoint(map(_endpoint, ours))
            kinds.append("repeated" if ours and len(theirs) > len(ours) and repeats_endpoint else "added")
        if dropped and not new_stopped_early and kinds != ["repeated"]:
            kinds.append("removed")
        for kind in kinds:
            unmatched = dropped if kind == "removed" else extra
            example = min(unmatched, key=_content_key).record
            exact_steps = steps[0], Step("call", f"{example.request.method} {target_of(example.request)[:200]}")
            difference = Difference(
                comparator="calls",
                kind=kind,
                path=format_steps(steps),
                place=Place(_json_safe_steps(steps), _json_safe_steps(exact_steps)),
                base=len(ours),
                new=len(theirs),
                base_type=ABSENT if kind == "added" else "call",
                new_type=ABSENT if kind == "removed" else "call",
                part="request",
                location=format_steps(exact_steps),
            )
            yield UnmatchedCalls(caller, example.pool, difference, ours, theirs, unmatched)


def _json_safe_steps(steps: tuple[Step, Step]) -> tuple[Step, ...]:
    return tuple(Step(step.kind, json_safe(step.name, _MAX_STEP_LENGTH)) for step in steps)
