"""Makes the examples of findings. Only the few ids that judging requests get one."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec

from neo.batch.bounded import clip, json_safe
from neo.batch.judging.choose_examples import ExampleRequest
from neo.batch.pairing.call_tree import Node, draw_tree, outcome_of
from neo.batch.pairing.compare_id import IdComparison, Pair
from neo.batch.pairing.sandbox.wording import draw_calls
from neo.batch.sample_request import MAX_TEXT_LENGTH, sample_request
from neo.batch.summary.difference_stats import difference_key
from neo.comparators import make_excerpts
from neo.delta import Example, Latency
from neo.difference import Difference
from neo.excerpt import Excerpt
from neo.routes import target_of
from neo.rules.compare import CompareRules

_MAX_CALL_LINES = 25


def make_examples(
    comparison: IdComparison, requests: list[ExampleRequest], rules: CompareRules
) -> Iterator[tuple[ExampleRequest, Example]]:
    # If several pairs of the id have the same key, the first pair gives the example.
    by_key = {
        difference_key(pair.base.record.pool, pair.route, checked): (pair, checked.difference)
        for pair in reversed(comparison.pairs)
        for checked in pair.checked
    }
    by_pair: defaultdict[Pair, dict[ExampleRequest, Difference]] = defaultdict(dict)
    for request in requests:
        if isinstance(request.subject, Latency):
            yield request, _slowdown_example(comparison, request.pool, request.subject)
        elif request.subject in by_key:
            pair, difference = by_key[request.subject]
            by_pair[pair][request] = difference
    for pair, differences in by_pair.items():
        yield from zip(
            differences, _difference_examples(comparison, pair, list(differences.values()), rules), strict=True
        )


def _slowdown_example(comparison: IdComparison, pool: str, latency: Latency) -> Example:
    """Shows the pool's most slowed pair, with the median latencies of the route as its values."""
    pair = max((pair for pair in comparison.pairs if pair.base.record.pool == pool), key=_added_ms)
    example = _example_without_values(comparison, pair)
    return msgspec.structs.replace(example, base=latency.base_p50_ms, new=latency.new_p50_ms)


def _added_ms(pair: Pair) -> float:
    return (pair.new.record.duration_ms or 0) - (pair.base.record.duration_ms or 0)


def _example_without_values(comparison: IdComparison, pair: Pair) -> Example:
    base_tree, new_tree = comparison.trees["BASE"], comparison.trees["NEW"]
    differing = comparison.differing_nodes()
    calls_differ = bool(differing - {base_tree.root, new_tree.root})
    return Example(
        id=pair.base.record.id,
        route=pair.route,
        step=base_tree.root.record.step,
        request=sample_request(pair.base.record.request),
        base_calls=draw_tree(base_tree, differing) if calls_differ else [],
        new_calls=draw_tree(new_tree, differing) if calls_differ else [],
    )


def _difference_examples(
    comparison: IdComparison, pair: Pair, differences: list[Difference], rules: CompareRules
) -> list[Example]:
    template = _example_without_values(comparison, pair)
    call_lines = {
        id(calls.difference): Excerpt(_call_lines(calls.base), _call_lines(calls.new)) for calls in pair.unmatched_calls
    }
    examples = []
    for difference, made in zip(differences, make_excerpts(differences, *pair.parsed, rules), strict=True):
        excerpt = call_lines.get(id(difference), made)
        example = msgspec.structs.replace(
            template,
            base=_json_safe_value(difference.base),
            new=_json_safe_value(difference.new),
            location=json_safe(difference.location, MAX_TEXT_LENGTH),
            base_context=excerpt.base,
            new_context=excerpt.new,
            alignment=excerpt.alignment,
        )
        examples.append(_with_sandboxed_calls(example, comparison, pair, difference))
    return examples


def _with_sandboxed_calls(example: Example, comparison: IdComparison, pair: Pair, difference: Difference) -> Example:
    """The trees mark the write that shows this difference, or all reads that differ. For a reply they mark both."""
    if not (calls := pair.calls):
        return example
    if found := calls.find(difference):
        excerpt = found.excerpt()
        example = msgspec.structs.replace(
            example, base_context=excerpt.base, new_context=excerpt.new, alignment=excerpt.alignment
        )
    others = [one for one in pair.potential_issues if not found or one.comparator == difference.comparator == "read"]
    if not (differing := calls.differing([difference, *others])):
        return example
    base, new = (
        [msgspec.structs.replace(draw_tree(tree, ())[0], calls=draw_calls(made, differing, is_folded=calls.is_long))]
        for tree, made in ((comparison.trees["BASE"], calls.base), (comparison.trees["NEW"], calls.new))
    )
    return msgspec.structs.replace(example, base_calls=base, new_calls=new)


def _call_lines(nodes: list[Node]) -> str:
    lines = sorted(
        f"{node.record.request.method} {clip(target_of(node.record.request), 120)} -> {outcome_of(node.record)}"
        for node in nodes
    )
    more = [f"… and {len(lines) - _MAX_CALL_LINES} more"] if len(lines) > _MAX_CALL_LINES else []
    return json_safe("\n".join(lines[:_MAX_CALL_LINES] + more), MAX_TEXT_LENGTH)


def _json_safe_value(value: Any) -> Any:
    """Turns a value that JSON cannot hold, or a huge one, into text. A comparator must not break the delta."""
    try:
        if len(msgspec.json.encode(value)) <= 8 * MAX_TEXT_LENGTH:
            return value
    except (TypeError, ValueError, OverflowError, RecursionError):
        pass
    return json_safe(str(value), MAX_TEXT_LENGTH)
