import pytest

from tests.comparators.pairs import found


@pytest.mark.parametrize(
    ("template", "path"),
    [
        ("state = {n: @, 'a': 'it\\'s', b: [!0, .5, undefined,], 7: null}", "state $.n"),
        ("state = {\n  views: 1,\n  n: @,\n};", "state $.n"),
        ('state = {n: @, tags: ["a"]}', "state $.n"),
        ("start({onLoad: go, item: {n: @}})", "item $.n"),
        ("// it's\nfunction f() { return {n: @} }", "$.n"),
        ('JSON.parse("{\\"n\\": @}")', "$.n"),
        ("JSON.parse('\\x7b\\u0022n\\u0022: @}')", "$.n"),
        ('JSON.parse(\'{"n": @, "o": {"a": 1}}\')', "$.n"),
        ('fetch("/a?n=@");\ngo();', "query:n"),
    ],
)
def test_the_data_in_a_script_is_opened(template, path):
    base, new = (f"<script>{template.replace('@', n)}</script>" for n in "12")
    assert found(base, new) == [f"changed head script {path}"]


@pytest.mark.parametrize(
    ("base", "new", "expected"),
    [
        ('cb({"a": 1, "b": 2});', 'cb({"b":2,"a":1});', []),
        ('cb({"n": 1});', 'other({"n": 2});', ["changed body $.n", "changed body"]),
        ('cb({"n": 1});', 'cb({"n": 1}); go()', ["changed body"]),
        ('cb({"n": 1});', 'cb({"n": 1}', ["changed body"]),
        ('cb({"n": 1});', 'cb({"n": 1});cb({"n": 1});', ["changed body"]),
        ("a = {n: undefined}", "a = {n: null}", ["type_changed body a $.n"]),
        ("a = {n: 1 + 1}", "a = {n: 1 + 2}", ["changed body"]),
        ("a = list[1]", "a = list[2]", ["changed body"]),
        ("a = {n: 1}\nb()", "a = {n: 2}\nc()", ["changed body a $.n", "changed body"]),
    ],
)
def test_the_code_around_the_data_is_still_compared(base, new, expected):
    assert found(base, new, "text/javascript") == expected


@pytest.mark.parametrize("content_type", ["text/plain", "application/json", "text/javascript"])
def test_jsonp_is_opened_whatever_its_label(content_type):
    base, new = (f"/**/ typeof cb === 'function' && cb({{\n\"n\": {n}}});" for n in "12")
    assert found(base, new, content_type) == ["changed body $.n"]
