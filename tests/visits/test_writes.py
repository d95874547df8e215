import json

import pytest

from neo.visits.writes import is_mutation, is_write

BOTH = "query Mine { a } mutation Hold { b }"
UPLOAD = '--x\r\nContent-Disposition: form-data; name="operations"\r\n\r\n{"query": "mutation { a }"}\r\n--x--\r\n'


@pytest.mark.parametrize(
    ("sent", "writes", "mutates"),
    [
        ({"query": "{ a }"}, False, False),
        ({"query": "# Mine\nfragment F on A { id } query { a { ...F } }"}, False, False),
        ({"query": "fragment F on A { id }\nmutation { a { ...F } }"}, True, True),
        ({"query": BOTH, "operationName": "Mine"}, False, False),
        ({"query": BOTH, "operationName": "Hold"}, True, True),
        ({"variables": {"query": "query words"}, "query": "mutation { a }"}, True, True),
        ([{"query": "{ a }"}, {"query": "mutation { a }"}], True, True),
        ({"id": "Mine", "query": "{ a }", "extensions": {"persistedQuery": {}}}, False, False),
        ({"query": None, "extensions": {"persistedQuery": {}}}, True, False),
        ({"title": "Saved search", "query": "query planner"}, True, False),
        (UPLOAD, True, True),
        ('{"query": "{ a }"', True, False),
        ("a=1", True, False),
    ],
)
def test_a_post_writes_unless_it_runs_only_graphql_queries(sent, writes, mutates):
    body = sent if isinstance(sent, str) else json.dumps(sent)
    assert (is_write("POST", body), is_mutation(body)) == (writes, mutates)
