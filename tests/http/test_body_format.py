import pytest

from neo.comparators.registry import read_document
from neo.http.body_format import is_image, likely_formats, possible_formats

TEXT, HTML, JSON, XML = "text/plain", "text/html", "application/json", "application/xml"
FORM = "application/x-www-form-urlencoded"


@pytest.mark.parametrize(
    ("media_type", "text", "likely", "possible"),
    [
        # The label is right.
        (JSON, '{"a":1}', "json json_lines", "json"),
        (JSON, "12", "json", "json"),
        ("application/x-ndjson", '{"a":1}\n{"a":2}', "json_lines json", "json"),
        (HTML, "<section>a", "html", "html"),
        (HTML, "<my-tag>a", "html xml", "html"),
        ("application/xhtml+xml", '<?xml version="1.0"?><html>', "html", "html"),
        (XML, "<title>a</title>", "xml", "xml"),
        (FORM, "a=1", "form", "form"),
        ("multipart/form-data", '{"a":1}', "multipart json json_lines", "multipart"),
        ("text/csv", "a,b\n1,2", "csv", "csv"),
        ("text/javascript", 'f({"a":1})', "code", "code"),
        (TEXT, "[INFO] started", "", "text"),
        (TEXT, "a=1&b=2 and more", "", "text"),
        # The content settles it.
        (HTML, '\ufeff [{"a":1}]', "json json_lines html", "json"),
        (JSON, "<html>Bad gateway", "html json", "html"),
        ("", "<div>a", "html", "html"),
        ("", "<order>1</order>", "xml", "xml"),
        (FORM, '<?xml version="1.0"?><a/>', "xml form", "xml"),
        # Doubt remains.
        (HTML, "a=1&b=2", "html", "html form"),
        (HTML, '<?xml version="1.0"?><a/>', "xml html", "xml html"),
        (HTML, "[null] a", "json json_lines html", "json html"),
        ("text/csv", "<b>,pin\n1,2", "html csv", "html csv xml"),
        (FORM, "<order>1</order>", "form xml", "xml"),
        ("application/geojson", '"a"', "", "json"),
        ("text/html charset=utf-8", "<my-tag>a", "xml", "xml html"),
    ],
)
def test_the_type_and_the_first_bytes_decide_the_format(media_type, text, likely, possible):
    assert likely_formats(media_type, text.encode()) == [*likely.split(), "text"]
    assert possible_formats(media_type, text.encode()) == possible.split()


@pytest.mark.parametrize(
    ("text", "likeliest", "compared_as", "masked_as"),
    [
        ("<section>a</section>", "html", "HTML", ["html", "xml"]),
        ("a=1&b=2", "text", "text", ["form"]),  # Masking searches a form as text too.
        ("[true,false]", "json", "JSON", ["json", "text"]),
        (')]}\',\n{"a":1}', "json", "text", ["json"]),  # The JSON parser is tried first, and refuses the prefix.
    ],
)
def test_masking_and_the_comparators_start_from_the_same_format(text, likeliest, compared_as, masked_as):
    assert likely_formats(TEXT, text.encode())[0] == likeliest
    assert read_document(text, TEXT).format.name == compared_as
    assert possible_formats(TEXT, text.encode()) == masked_as


@pytest.mark.parametrize(
    ("media_type", "data", "expected"),
    [("image/png", b"\x89PNG\r\n", True), ("image/png", b"a@b.co", False), (TEXT, b"GIF89a", False)],
)
def test_an_image_needs_both_the_type_and_the_first_bytes(media_type, data, expected):
    assert is_image(media_type, data) == expected
