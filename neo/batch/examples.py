"""Examples, made only for the few ids that judging asks for."""

from typing import Any

import msgspec

from neo.batch.bounded import clip, storable
from neo.batch.pairing.call_tree import Node, draw, outcome_of
from neo.batch.pairing.compare_id import Inspection, Pair
from neo.comparators import contexts
from neo.delta import Example, SampleRequest
from neo.difference import Difference
from neo.record import Request
from neo.routes import target_of
from neo.rules.compare import CompareRules

_LONGEST_TEXT = 4_000
_LONGEST_HEADER = 500
_MOST_HEADERS = 40
_MOST_CALL_LINES = 25


def sample_request(request: Request) -> SampleRequest:
    body = request.body or ""
    return SampleRequest(
        method=clip(request.method, 20),
        url=clip(request.url, _LONGEST_TEXT),
        headers=[(clip(name, 100), clip(value, _LONGEST_HEADER)) for name, value in request.headers[:_MOST_HEADERS]],
        body=body[:_LONGEST_TEXT],
        body_cut=len(body) > _LONGEST_TEXT or request.cut or bool(request.withheld or request.body_base64),
    )


def bare_example(inspection: Inspection, pair: Pair) -> Example:
    base_tree, new_tree = inspection.trees["BASE"], inspection.trees["NEW"]
    differing = inspection.differing_nodes()
    calls_differ = bool(differing - {base_tree.root, new_tree.root})
    return Example(
        id=pair.base.record.id,
        route=pair.route,
        request=sample_request(pair.base.record.request),
        base_calls=draw(base_tree, differing) if calls_differ else [],
        new_calls=draw(new_tree, differing) if calls_differ else [],
    )


def make_examples(
    inspection: Inspection, pair: Pair, differences: list[Difference], rules: CompareRules
) -> list[Example]:
    bare = bare_example(inspection, pair)
    calls = {
        id(surplus.difference): (_call_lines(surplus.base), _call_lines(surplus.new)) for surplus in pair.surpluses
    }
    examples = []
    for difference, around in zip(differences, contexts(differences, *pair.parsed, rules), strict=True):
        base_context, new_context = calls.get(id(difference), around)
        example = msgspec.structs.replace(
            bare,
            base=_storable_value(difference.base),
            new=_storable_value(difference.new),
            location=storable(difference.location, _LONGEST_TEXT),
            base_context=storable(base_context, _LONGEST_TEXT),
            new_context=storable(new_context, _LONGEST_TEXT),
        )
        examples.append(example)
    return examples


def _call_lines(nodes: list[Node]) -> str:
    lines = sorted(
        f"{node.record.request.method} {clip(target_of(node.record.request), 120)} -> {outcome_of(node.record)}"
        for node in nodes
    )
    more = [f"… and {len(lines) - _MOST_CALL_LINES} more"] if len(lines) > _MOST_CALL_LINES else []
    return "\n".join(lines[:_MOST_CALL_LINES] + more)


def _storable_value(value: Any) -> Any:
    """Whatever a comparator returns, the delta must be written: a lone surrogate or a foreign type becomes text."""
    try:
        if len(msgspec.json.encode(value)) <= 8 * _LONGEST_TEXT:
            return value
    except (TypeError, ValueError, OverflowError, RecursionError):
        pass
    return storable(str(value), _LONGEST_TEXT)
