"""Choosing requests by their body and their GraphQL operation."""

import gzip
import json
from urllib.parse import urlencode

import pytest

from neo.capture.filters import copy_skip_reason
from neo.errors import NeoError
from neo.http.heads import RequestHead
from tests.capture.fakes import rules

JSON = {"Content-Type": "application/json; charset=utf-8"}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
BOTH = "query Read { a } mutation Write { b }"
PERSISTED = {"persistedQuery": {"version": 1, "sha256Hash": "ab"}}


def is_copied(text, body, headers=JSON, path="/graphql", method="POST"):
    head = RequestHead(
        method.encode(), path.encode(), [(key.encode(), value.encode()) for key, value in headers.items()]
    )
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    return copy_skip_reason(head, rules(text), content) is None


def is_query(*request, **options):
    """Including queries and excluding all else must agree."""
    included = is_copied('include = { path = "/graphql", graphql = "Query" }', *request, **options)
    others = 'exclude = { path = "/graphql", graphql = ["mutation", "subscription"] }'
    assert is_copied(others, *request, **options) == included
    return included


@pytest.mark.parametrize(
    "body",
    [
        {"query": "{ a }"},
        {"query": "query{a}", "operationName": None, "variables": {"mutation": 1}, "extensions": {}},
        {"query": "query mutation { mutation }"},
        {"query": '# mutation { b }\r query A($a: In = {b: ["}"]}) @cached(ttl: 5) @x { a(s: "\\" } mutation {") }'},
        {"query": 'query { a(s: """ \\""" } mutation { " """, t: "") }'},
        {"query": "fragment F on Mutation { a }, query A { ...F }"},
        {"query": BOTH, "operationName": "Read"},
        [{"query": "{ a }"}, {"query": BOTH, "operationName": "Read"}],
    ],
)
def test_these_are_queries(body):
    assert is_query(body)


@pytest.mark.parametrize(
    "body",
    [
        {"query": "mutation { a }"},
        {"query": "subscription { a }"},
        {"query": "# query\n,mutation query { a }", "operationName": "query"},
        {"query": "fragment F on T { a } mutation { ...F }"},
        {"query": BOTH, "operationName": "Write"},
        {"query": BOTH},
        {"query": BOTH, "operationName": "Other"},
        {"query": BOTH, "operationName": ["Read"]},
        {"query": "query A { a } mutation A { b }", "operationName": "A"},
        {"query": "query A { a } #\u2028 mutation A { b }", "operationName": "A"},
        [{"query": "{ a }"}, {"query": "mutation { b }"}],
        [{"query": "{ a }"}] * 101,
        [],
        {"operationName": "Read", "extensions": PERSISTED},
        {"query": "{ a }", "extensions": PERSISTED},
        {"query": "{ a }", "documentId": "ab"},
        {"query": "{ a }", "Query": "mutation { b }"},
        b'{"query": "mutation { b }", "query": "{ a }"}',
        {"query": {"match": "a"}},
        {"query": "{ a"},
        {"query": "{ a ) }"},
        {"query": '{ a(s: ") }'},
        {"query": '{ a(s: """ ") }'},
        {"query": "{ a } mutation"},
        {"query": "type A { a: Int }"},
        {"query": "{" + "a { b } " * 2000 + "}"},
        {"query": "{ a }", "variables": {"a": "x" * 65536}},
        b"[" * 60_000,
        b"\xff",
        b"",
    ],
)
def test_these_are_not(body):
    assert not is_query(body)


def test_each_way_of_sending_graphql_is_read_or_unclear():
    def by_get(**parameters):
        return is_query(b"", {}, path=f"/graphql?{urlencode(parameters, doseq=True)}", method="GET")

    assert by_get(query=BOTH, operationName="Read", variables="{}")
    assert not by_get(query=BOTH, operationName="Write")
    assert not by_get(query=["mutation { b }", "{ a }"])
    assert not by_get(query="{ a }", extensions=json.dumps(PERSISTED))
    assert is_query(b"{ a }", {"Content-Type": "application/graphql"})
    assert not is_query(b"mutation { a }", {"Content-Type": "application/graphql"})
    assert is_query({"query": "{ a }"}, path="/graphql?op=Read")
    assert not is_query({"query": BOTH, "operationName": "Read"}, path="/graphql?operationName=Write")
    assert not is_query({"query": "{ a }"}, method="PUT")
    assert not is_query({"query": "{ a }"}, FORM)
    assert not is_query(gzip.compress(b'{"query": "{ a }"}'), JSON | {"Content-Encoding": "gzip"})


def test_an_operation_is_chosen_by_its_name_also_if_it_is_persisted():
    named = 'include = { path = "/graphql", operation = "Re*" }'
    assert is_copied(named, {"query": "query Read { a }"})
    assert is_copied(named, {"operationName": "Read", "extensions": PERSISTED})
    assert not is_copied(named, {"query": BOTH, "operationName": "Write"})
    assert not is_copied(named, {"query": "{ Read }"})


@pytest.mark.parametrize(
    ("condition", "body", "headers", "matches"),
    [
        ('fields = { params.action = "se*", page = 2 }', {"params": {"action": "search"}, "page": 2}, JSON, True),
        ("fields = { dry = true }", {"dry": True}, JSON, True),
        ('fields = { action = "search" }', {"action": "buy", "note": {"action": "search"}}, JSON, False),
        ('fields = { action = "*" }', {}, JSON, False),
        ('fields = { method = "get*" }', [{"method": "getA"}, {"method": "getB"}], JSON, True),
        ('fields = { method = "get*" }', [{"method": "getA"}, {"method": "pay"}], JSON, None),
        ('fields = { method = "get*" }', [{"method": "getA"}, {"other": "pay"}], JSON, None),
        ('fields = { "a.b" = "x y" }', b"a.b=x+y", FORM, True),
        ('fields = { action = "search" }', b"action=search&action=buy", FORM, None),
        ('fields = { action = "search" }', b"--a\r\n", {"Content-Type": "multipart/form-data; boundary=a"}, None),
        ('body = "*<GetPrice>*"', b"<a><GetPrice></a>", {}, True),
        ('body = "*<GetPrice>*"', b"<a><SetPrice></a>", {}, False),
        ('body = "*<GetPrice>*"', b"<GetPrice>" + b" " * 65536, {}, None),
    ],
)
def test_what_is_unclear_matches_an_exclude_and_no_include(condition, body, headers, matches):
    assert is_copied(f"include = {{ {condition} }}", body, headers) == (matches is True)
    assert is_copied(f"exclude = {{ {condition} }}", body, headers) == (matches is False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('include = { graphql = "query" }', "needs the path of its endpoint"),
        ('include = { path = "/graphql", graphql = "queries" }', 'graphql is "queries"'),
    ],
)
def test_a_wrong_rule_says_what_to_give(text, message):
    with pytest.raises(NeoError, match=message):
        rules(text)
