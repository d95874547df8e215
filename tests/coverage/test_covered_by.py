import json

import pytest

from neo.batch import WindowChoice, compare_store
from neo.coverage import CoverageSource
from neo.errors import NeoError
from neo.masking import Masker
from neo.record import Request
from neo.rules import Rules, parse_rules
from neo.secret import MaskKey
from neo.storage import open_store, write_records
from tests.sources.har_files import an_entry, write_har
from tests.sources.postman.test_collection import collection, item
from tests.support.commands import neo_here
from tests.support.records import a_record, a_response, an_id

PHONE = "Mozilla/5.0 (iPhone) Mobile/15E148"
PRODUCTION = [
    *[(f"/api/items/{number}", 200, []) for number in range(100, 105)],
    *[("/api/items/7?view=full", 200, [])] * 3,
    ("/api/items/999", 404, [("User-Agent", PHONE)]),
    ("/api/people/ann@example.com", 200, [("Accept-Language", "de-DE,de;q=0.9")]),
]
OPENAPI = """
openapi: 3.0.3
servers: [{url: "https://{host}/api/", variables: {host: {default: shop.test}}}]
components: {parameters: {view: {name: view, in: query}}}
paths:
  /items/{itemId}:
    parameters: [{$ref: "#/components/parameters/view"}]
    get: {responses: {2XX: {}, default: {}}}
  /people/{id}:
    post: {responses: {200: {}}}
"""


def stored(folder, traffic):
    masker = Masker(Rules().mask, MaskKey.from_secret(b"s"))
    records = [
        a_record(
            side,
            an_id(number),
            request=Request(method="GET", url=f"http://shop.test{path}", headers=headers),
            response=a_response({}, status),
        )
        for number, (path, status, headers) in enumerate(traffic)
        for side in ("BASE", "NEW")
    ]
    write_records(open_store(str(folder)), map(masker.mask, records))
    return str(folder)


def uncovered(tmp_path, source, rules=""):
    rules = parse_rules(rules, "neo.toml")
    result = compare_store(stored(tmp_path / "production", PRODUCTION), WindowChoice(), rules, workers=0)
    delta = CoverageSource(str(source), rules).with_coverage(result)
    return [(case.route, case.status, case.query_keys, case.dimensions) for case in delta.uncovered]


def test_the_command_lists_what_a_har_file_never_sends_by_share(tmp_path):
    har = write_har(tmp_path / "tests.har", an_entry("http://ci.test/api/items/12345"))
    store = stored(tmp_path / "production", PRODUCTION)
    assert neo_here("compare", store, "--all", "--covered-by", har, "-o", tmp_path / "delta.json").exit_code == 0
    text = (tmp_path / "delta.json").read_text()
    delta = json.loads(text)
    assert delta["coverage"] == {"source": "tests.har", "use_cases": 4, "covered": 1, "covered_share": 0.5}
    assert [case["share"] for case in delta["uncovered"]] == [0.3, 0.1, 0.1]
    assert delta["uncovered"][0]["example"]["url"].endswith("/api/items/7?view=full")
    assert "ann@example.com" not in text


def test_a_personal_value_in_a_test_s_path_matches_production_s_token(tmp_path):
    har = write_har(tmp_path / "tests.har", an_entry("http://ci.test/api/people/bob@example.org"))
    assert {route for route, *_ in uncovered(tmp_path, har)} == {"GET /api/items/{id}"}


def test_dimensions_tell_use_cases_apart(tmp_path):
    tests = stored(tmp_path / "tests", [(path, status, []) for path, status, _ in PRODUCTION])
    assert uncovered(tmp_path, tests) == []
    found = uncovered(tmp_path, tests, '[coverage]\ndimensions = ["device", "locale"]')
    assert sorted(tuple(dimensions.values()) for *_, dimensions in found) == [("other", "de-de"), ("phone", "(none)")]


def test_an_openapi_file_covers_what_it_describes(tmp_path):
    (tmp_path / "api.yaml").write_text(OPENAPI)
    assert sorted(uncovered(tmp_path, tmp_path / "api.yaml")) == [
        ("GET /api/items/{id}", "404", [], {}),
        ("GET /api/people/{email}", "200", [], {}),
    ]


def test_a_swagger_file_has_its_base_path(tmp_path):
    swagger = {"swagger": "2.0", "basePath": "/api", "paths": {"/items/{id}": {"get": {"responses": {"404": {}}}}}}
    (tmp_path / "api.json").write_text(json.dumps(swagger))
    assert {status for _, status, *_ in uncovered(tmp_path, tmp_path / "api.json")} == {"200"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("hello", "not an OpenAPI file.*Postman collections"),
        ("paths: [", "not valid JSON or YAML"),
        ("paths: {/a: {get: 7}}", "path /a: this is not laid out"),
        ("paths: {/a: {$ref: 'other.yaml'}}", "in another file"),
        ("paths: {/a: {$ref: '#/paths/~1a'}}", "circle"),
        pytest.param("[" * 2000, "nested too deeply", id="deep"),
    ],
)
def test_a_wrong_file_is_refused_by_name(tmp_path, text, cause):
    (tmp_path / "api.yaml").write_text(text)
    with pytest.raises(NeoError, match=rf"api\.yaml.*{cause}"):
        CoverageSource(str(tmp_path / "api.yaml"), Rules())


def test_an_unknown_dimension_is_refused():
    with pytest.raises(NeoError, match='"colour" is not a dimension'):
        parse_rules('[coverage]\ndimensions = ["colour"]', "neo.toml")


def test_a_log_covers_its_own_statuses(tmp_path):
    (tmp_path / "tests.log").write_text(json.dumps({"request": "GET /api/items/5 HTTP/1.1", "status": 404}))
    assert {status for _, status, *_ in uncovered(tmp_path, tmp_path / "tests.log")} == {"200"}


def test_a_collection_covers_the_successes_of_its_routes(tmp_path):
    (tmp_path / "tests.json").write_text(collection(item("{{baseUrl}}/api/items/{{created}}")))
    assert sorted(found[:3] for found in uncovered(tmp_path, tmp_path / "tests.json")) == [
        ("GET /api/items/{id}", "200", ["view"]),
        ("GET /api/items/{id}", "404", []),
        ("GET /api/people/{email}", "200", []),
    ]


SHARED = """
openapi: 3.0.3
x-view: &view {parameters: [{name: view, in: query}], responses: {404: {}}}
components:
  schemas: {Filter: {allOf: [{$ref: "#/components/schemas/Filter"}, {properties: {view: {}}}]}}
  securitySchemes: {query: {type: apiKey, in: query, name: view}, header: {type: apiKey, in: header, name: view}}
"""
FILTER = "name: filter, in: query, schema: {$ref: '#/components/schemas/Filter'}"


@pytest.mark.parametrize(
    ("top", "operation", "is_covered"),
    [
        ("", f"parameters: [{{{FILTER}}}]", True),
        ("", f"parameters: [{{{FILTER}, explode: false}}]", False),
        ("", f"parameters: [{{{FILTER}, style: deepObject}}]", False),
        ("", "parameters: [{name: f, in: query, schema: {type: object}}]", True),
        ("", "parameters: [{name: f, in: query, schema: {type: object, properties: {other: {}}}}]", False),
        ("", "security: [{query: []}]", True),
        ("", "security: [{header: []}]", False),
        ("security: [{query: []}]", "summary: a", True),
        ("security: [{query: []}]", "security: []", False),
        ("securityDefinitions: {old: {type: apiKey, in: query, name: view}}", "security: [{old: []}]", True),
        ("", "<<: *view", True),
        ("", "<<: [{parameters: []}, *view]", False),
    ],
)
def test_every_way_to_declare_a_query_key_counts(tmp_path, top, operation, is_covered):
    paths = f'paths: {{"/api/items/{{id}}": {{get: {{responses: {{200: {{}}}}, {operation}}}}}}}'
    (tmp_path / "api.yaml").write_text(f"{SHARED}{top}\n{paths}")
    found = uncovered(tmp_path, tmp_path / "api.yaml")
    assert ("GET /api/items/{id}", "200", [], {}) not in found
    assert (("GET /api/items/{id}", "200", ["view"], {}) not in found) == is_covered
