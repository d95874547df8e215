"""Shorthands for comparing two bodies in a test."""

from msgspec.structs import astuple

from neo.comparators import compare, make_excerpts
from neo.record import Request, Response
from neo.rules import parse_rules
from tests.support.records import a_record, a_response


def token(kind="email", digit="1", json_type="string"):
    return f"neo_{kind}_{json_type}_{digit * 16}"


def records(base, new, content_type=None, **fields):
    def record(side, given):
        if isinstance(given, Request):
            return a_record(side, request=given, **fields)
        response = given if isinstance(given, Response) else a_response(given, content_type=content_type)
        return a_record(side, response=response, **fields)

    return record("BASE", base), record("NEW", new)


def compared(base, new, content_type=None, rules=""):
    comparison = compare(*records(base, new, content_type), parse_rules(rules, "neo.toml").compare)
    assert not any("fault in Neo" in str(cause) for cause in (comparison.uncompared, *comparison.blind_spots))
    return comparison


def found(base, new, content_type=None, rules=""):
    """Return `kind path` for each difference that is not noise."""
    return issues(compared(base, new, content_type, rules))


def everything(comparison):
    """Return every field of a comparison. Differences are equal even if their places and pieces are not."""
    return [astuple(difference) for difference in comparison.differences], comparison[1:]


def aliases(base, new):
    """Map `kind path` of each difference to that of its alias."""
    differences = compared(base, new).differences
    return {f"{one.kind} {one.path}": one.alias and f"{one.alias.kind} {one.alias.path}" for one in differences}


def excerpts_of(difference, base, new):
    return make_excerpts([difference], base, new)[0][:2]


def issues(comparison):
    return [f"{one.kind} {one.path}" for one in comparison.differences if not one.noise]


def with_headers(*lines, body=""):
    return Response(status=200, headers=[tuple(line.split(": ", 1)) for line in lines], body=body)
