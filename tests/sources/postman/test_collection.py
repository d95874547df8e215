import json

import pytest

from neo.errors import NeoError
from neo.sources.skipped import Skipped
from neo.sources.source import Source
from tests.sources.files import imported, read, run_import, save

INFO = {"name": "Shop", "schema": "https://schema.getpostman.com/json/collection/v2.1.0/collection.json"}


def listed(**values):
    return [{"key": key, "value": value} for key, value in values.items()]


def collection(*items, **fields):
    return json.dumps({"info": INFO, "item": items, "variable": listed(id=7, path="items/{{id}}")} | fields, indent=1)


def item(url="{{baseUrl}}/a", **request):
    return {"name": "An item", "request": {"url": url, **request}}


@pytest.mark.parametrize(
    ("url", "path"),
    [
        ("{{baseUrl}}/{{path}}?q=a b", b"/items/7?q=a%20b"),
        ("shop.test:81/a:b", b"/a:b"),
        ({"raw": "https://shop.test/a?b=1"}, b"/a?b=1"),
        (
            {
                "raw": "{{baseUrl}}/items/:item?off=1",
                "host": ["{{baseUrl}}"],
                "path": ["items", ":item"],
                "query": [{"key": "off", "value": "1", "disabled": True}, {"key": "on", "value": "#{{id}}"}],
                "variable": listed(item="{{id}}"),
            },
            b"/items/7?on=%237",
        ),
    ],
)
def test_a_url_is_built_as_postman_builds_it(tmp_path, url, path):
    assert [request.path for request in read(tmp_path, collection(item(url)))] == [path]


@pytest.mark.parametrize(
    ("body", "content_type", "sent"),
    [
        (
            {"raw": '{"a":{"b":{{id}}}}', "options": {"raw": {"language": "json"}}},
            b"application/json",
            b'{"a":{"b":7}}',
        ),
        ({"urlencoded": listed(a="{{id}} &")}, b"application/x-www-form-urlencoded", b"a=7%20%26"),
        ({"graphql": {"query": "{a}", "variables": '{"b":{{id}}}'}}, b"application/json", b'"variables":{"b":7}}'),
        ({"formdata": listed(a="{{id}}")}, b"multipart/form-data; boundary=", b'name="a"\r\n\r\n7\r\n--'),
    ],
)
def test_each_mode_of_body_is_sent_with_its_type(tmp_path, body, content_type, sent):
    body = {"mode": next(iter(body))} | body
    post, get = read(tmp_path, collection(item(method="POST", body=body), item(body=body)))
    assert dict(post.headers)[b"Content-Type"].startswith(content_type)
    assert sent in post.body
    assert get.body == b""


def test_credentials_are_inherited_from_folders(tmp_path):
    folder = {"auth": {"type": "basic", "basic": {"username": "a", "password": "b"}}, "item": [item()]}
    key = item(auth={"type": "apikey", "apikey": listed(key="key", value="k", **{"in": "query"})})
    unset = item(auth={"type": "bearer", "bearer": listed(token="{{token}}")})
    text = collection(item(), folder, key, unset, auth={"type": "bearer", "bearer": listed(token="t{{id}}")})
    assert [(each.path, each.headers, each.masked_headers) for each in read(tmp_path, text)] == [
        (b"/a", [(b"Authorization", b"Bearer t7")], ()),
        (b"/a", [(b"Authorization", b"Basic YTpi")], ()),
        (b"/a?key=k", [], ()),
        (b"/a", [], ("authorization",)),
    ]


def test_what_cannot_be_built_is_left_out_with_its_cause(tmp_path):
    upload = item(method="POST", body={"mode": "file", "file": {"src": __file__}})
    text = collection(
        item("/orders/{{order}}"), upload, {"request": 7}, item("/{{a}}"), variable=listed(a="{{a}}" * 99)
    )
    skipped = Skipped()
    assert read(tmp_path, text, skipped) == []
    for cause, words in zip(skipped.counts, ["{{order}} no value", "body", "not laid out", "without end"], strict=True):
        assert words in cause


@pytest.mark.parametrize("wrap", [lambda values: values, lambda values: {"environment": values}], ids=["app", "API"])
def test_an_environment_outranks_the_collection_unless_a_value_is_off_or_empty(tmp_path, wrap):
    values = [*listed(baseUrl="https://shop.test/v2", id=8, b=""), {"key": "c", "value": "off", "enabled": False}]
    environment = save(tmp_path, json.dumps(wrap({"values": values})).encode("utf-16"), "environment")
    file = save(tmp_path, collection(item("{{baseUrl}}/{{id}}/{{b}}/{{c}}"), variable=listed(id=7, b="b", c="c")))
    [request] = Source(str(file), postman_environment=environment).requests(Skipped())
    assert (request.host, request.path) == ("shop.test", b"/v2/8/b/c")


@pytest.mark.parametrize(
    ("source", "environment", "words"),
    [
        (collection(item()), "token=hunter2", "environment is not valid JSON"),
        (collection(item()), collection(item()), "environment is not a Postman environment"),
        (collection(item()), '{"values": ["hunter2"]}', "environment is not a Postman environment"),
        ("/a", '{"values": []}', "saved is not a Postman collection"),
    ],
    ids=["no JSON", "a collection", "no entries", "no collection"],
)
def test_a_wrong_environment_is_named_and_not_quoted(tmp_path, source, environment, words):
    given = Source(str(save(tmp_path, source)), postman_environment=save(tmp_path, environment, "environment"))
    with pytest.raises(NeoError, match=words) as raised:
        list(given.requests(Skipped()))
    assert "hunter2" not in str(raised.value)


def test_a_collection_of_format_1_is_refused(tmp_path):
    with pytest.raises(NeoError, match=r"format 2\.0 or 2\.1"):
        read(tmp_path, json.dumps({"info": INFO, "requests": []}))


def test_the_examples_are_imported(tmp_path):
    examples = [
        {"code": 200, "header": listed(**{"Content-Type": "application/json"}), "body": '{"password": "hunter2"}'},
        {"code": 404, "originalRequest": {"url": "{{baseUrl}}/b"}, "body": "None"},
    ]
    records = imported(save(tmp_path, collection(item() | {"response": examples}, item())))
    assert [(record.request.url, record.response.status) for record in records] == [("/a", 200), ("/b", 404)]
    assert "hunter2" not in repr(records)


def test_an_import_fills_in_the_environment_and_masks_its_values(tmp_path):
    environment = save(tmp_path, json.dumps({"values": listed(id=8, key="hunter2")}), "environment")
    request = item("{{baseUrl}}/{{id}}", header=listed(**{"X-Api-Key": "{{key}}"}))
    file = save(tmp_path, collection(request | {"response": [{"code": 200}]}))
    [record] = imported(file, "BASE", "--postman-environment", environment)
    assert (record.request.url, "X-Api-Key" in dict(record.request.headers)) == ("/8", True)
    assert "hunter2" not in repr(record)


def test_an_import_refuses_an_environment_for_any_other_file(tmp_path):
    result = run_import(save(tmp_path, "{}"), "BASE", "--postman-environment", save(tmp_path, "{}", "environment"))
    assert (result.exit_code, "saved is not a Postman collection" in result.stderr) == (2, True)
