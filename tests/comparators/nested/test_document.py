import pytest

from neo.comparators import make_excerpts
from tests.comparators.http.test_request import multipart
from tests.comparators.pairs import compared, found, records


@pytest.mark.parametrize(
    ("base", "new", "expected"),
    [
        ('{"a": 1, "b": 2}', '{"b":2,"a":1}', []),
        ("[1, 2]", "[2, 1]", ["reordered $.v $"]),
        ('{"a": 1}', '{"a": 1', ["changed $.v"]),
        ('{"a": 1}', '{"a": 1} more', ["changed $.v"]),
        ('{"a": 1}', '{"a": 1}\n{"a": 1}', ["added $.v $[*]"]),
        ("[1]", "[2]", ["changed $.v"]),
        ('<p class="price">1</p>', "<p class=price>2</p>", ["changed $.v html p.price"]),
        ('<td class="a">1</td>', '<td class="a" hidden>1</td>', ["added $.v html td.a@hidden"]),
        ('<p>1</p><td class="a">', '<p>1</p><td class="b">', ["changed $.v"]),
        ("<order><n>1</n></order>", "<order><n>2</n></order>", ["changed $.v xml order > n"]),
    ],
)
def test_a_document_in_a_string_is_compared_by_its_format(base, new, expected):
    assert found({"v": base}, {"v": new}) == expected


def test_text_that_a_person_reads_keeps_its_spelling():
    assert found('<pre>{\n "a": 1\n}</pre>', '<pre>{"a": 1}</pre>', "text/html") == ["changed body pre"]
    assert found("<p>&lt;b>a&lt;/b></p>", "<p>&lt;b>b&lt;/b></p>") == ["changed body p"]


def test_a_line_that_is_no_json_does_not_keep_the_others_closed():
    assert found('start\n{"n": 1}\n', 'start\n{"n": 2}\n', "text/plain") == ["changed body $.n"]


def test_markup_in_a_string_has_its_own_label_and_excerpt_and_is_no_element_of_the_body():
    base, new = ({"v": f"<div><dl><dt>Total<dd>{n}</dl></div>"} for n in (1, 2))
    [difference] = compared(base, new).differences
    assert (difference.place.label, difference.place.elements) == ("Total", ())
    assert "2" in make_excerpts([difference], *records(base, new))[0][1]


@pytest.mark.parametrize(
    ("media_type", "template", "path"),
    [
        ("application/json", '{"n": @}', "form:f $.n"),
        ("application/x-ndjson", '{"n": 0}\n{"n": @}', "form:f $[*].n"),
        ("application/xml", "<title><n>@</n></title>", "form:f xml title > n"),
        ("text/html", "Only <b>@</b>", "form:f html body b"),
        ("application/x-www-form-urlencoded", "a=0&n=@", "form:f form:n"),
        ("text/javascript", "go(); s = {n: @}", "form:f s $.n"),
        ("multipart/mixed; boundary=y", '--y\r\n\r\n\r\n{"n": @}\r\n--y--', "form:f form:part $.n"),
        ("text/csv", "a,n\n0,@", "form:f"),
    ],
)
def test_each_part_of_a_multipart_body_is_compared_by_its_own_type(media_type, template, path):
    base, new = (multipart("x", (f'name="f"\r\nContent-Type: {media_type}', template.replace("@", n))) for n in "12")
    assert found(base, new) == [f"changed {path}"]
