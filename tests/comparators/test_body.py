import gzip
import zlib

import brotli
import msgspec
import pytest
import zstandard

from neo.comparators.core.limits import MAX_PATHS
from neo.record import Response
from tests.comparators.pairs import compared, found, issues

XML, JSON, TEXT = "application/xml", "application/json", "text/plain"
XSI, KEEP = 'xmlns:s="http://www.w3.org/2001/XMLSchema-instance"', 'xml:space="preserve"'


def typed(prefix, namespace, name):
    return f'<r {XSI} xmlns:{prefix}="{namespace}"><i s:type="{name}"/></r>'


@pytest.mark.parametrize(
    ("coding", "encode"),
    [("gzip", gzip.compress), ("deflate", zlib.compress), ("br", brotli.compress), ("zstd", zstandard.compress)],
)
@pytest.mark.parametrize("charset", ["iso-8859-1", "utf-16"])
def test_any_encoding_and_charset_of_one_text_is_equal(coding, encode, charset):
    def encoded(text):
        headers = [("Content-Type", f"text/html; charset={charset}"), ("Content-Encoding", coding)]
        return Response(status=200, headers=headers, body_base64=encode(text.encode(charset)))

    assert found("<p>café</p>", encoded("<p>café")) == []
    assert found("<p>café</p>", encoded("<p>cafè")) == ["changed body p"]


@pytest.mark.parametrize(
    ("base", "new", "expected"),
    [
        (
            '<a x="1" y="2">\n <b/>\n</a>',
            "<?xml version='1.0' encoding='latin1'?><a y='2' x='1'><!-- c --><b></b></a>",
            [],
        ),
        ('<p:a xmlns:p="urn:x"><p:b>&lt;é</p:b></p:a>', '<a xmlns="urn:x"><b><![CDATA[<é]]></b></a>', []),
        ('<a xmlns="urn:x"><b/></a>', '<a xmlns="urn:y"><b/></a>', ["changed a@xmlns"]),
        (typed("a", "urn:x", "a:Book"), typed("b", "urn:x", "b:Book"), []),
        (typed("a", "urn:x", "a:Book"), typed("a", "urn:y", "a:Book"), ["changed r > i@type"]),
        (typed("a", "urn:x", "a:Book"), typed("b", "urn:x", "a:Book"), ["changed r > i@type"]),
        (f'<a xmlns="urn:x" {XSI} s:type="B"/>', f'<a xmlns="urn:x" xmlns:p="urn:x" {XSI} s:type="p:B"/>', []),
        ('<a xmlns:p="urn:x" p:n="1"/>', '<a xmlns:q="urn:x" q:n="1"/>', []),
        ('<a xmlns:p="urn:x" p:n="1"/>', '<a xmlns:p="urn:y" p:n="1"/>', ["changed a@xmlns:n"]),
        (f'<a {XSI} s:nil="true"/>', '<a nil="true"/>', ["removed a@xmlns:nil"]),
        (f"<a {KEEP}><b>x  y</b></a>", f"<a {KEEP}><b>x y</b></a>", ["changed a > b"]),
        (f"<a {KEEP}><b>  </b></a>", f"<a {KEEP}><b> </b></a>", ["changed a > b"]),
        (f'<a {KEEP}><b xml:space="default"> x</b></a>', f'<a {KEEP}><b xml:space="default">x</b></a>', []),
        ("<a><Item><n>1</n></Item></a>", "<a><Item><n>2</n></Item></a>", ["changed Item > n"]),
        ('<a><i id="1"/><i id="2"/></a>', '<a><i id="0"/><i id="1"/><i id="2"/></a>', ["added a > i"]),
        ("<a><i>1</i><i>2</i></a>", "<a><i>2</i><i>1</i></a>", ["reordered a"]),
    ],
)
def test_xml_compares_by_meaning(base, new, expected):
    comparison = compared(base, new, XML)
    assert (issues(comparison), comparison.blind_spots) == (expected, [])


def test_text_compares_by_line():
    [difference] = compared("a\nb\nc", "a\nB\nc", TEXT).differences
    assert (difference.comparator, difference.base, difference.new, difference.location) == ("text", "b", "B", "line 2")
    assert found("a\nb", "x\na\nb", TEXT) == ["changed body"]
    assert found("a\nb", "a\r\nb", TEXT) == ["changed line endings"]


def test_bytes_compare_whole():
    assert found(b"\x00\x01", b"\x00\x01", "image/png") == []
    assert [one.comparator for one in compared(b"\x00\x01", b"\x00\x02", "image/png").differences] == ["binary"]


def test_a_body_that_is_gone_or_no_longer_parses_is_one_difference():
    assert found('{"a": 1}', "", JSON) == ["removed body"]
    assert found('{"a": 1}', '{"a": 1', JSON) == ["type_changed body"]


BOMB = '<!DOCTYPE a [<!ENTITY b "bb"><!ENTITY c "&b;&b;">]><a>&c;@</a>'


@pytest.mark.parametrize(
    ("template", "content_type", "cause"),
    [
        ('{"a": @', JSON, "not valid JSON"),
        ("[" + "9" * 5000 + "@]", JSON, "not valid JSON"),
        ("[" * 600 + "@" + "]" * 600, JSON, "nested deeper"),
        ("[" * 100_000 + "@" + "]" * 100_000, JSON, "nested deeper"),
        ("<div>" * 600 + "@", "text/html", "nested deeper"),
        ("<div>" * 100_000 + "@", "text/html", "nested deeper"),
        ("<a " + " ".join(f"a{n}" for n in range(40_000)) + ">@", "text/html", "attributes"),
        ("<span><div></span></div>" * 30_000 + "@", "text/html", "nested deeper"),
        ("<p>" + "".join(f"<b a={n}>" for n in range(2000)) + "<p>x" * 3000 + "@", "text/html", "unclosed"),
        ("<br>" * 250_001 + "@", "text/html", "250,000 tags"),
        ("[" + "0," * 600_000 + "@]", JSON, "too much differs"),
        ("<a>" * 600 + "@" + "</a>" * 600, XML, "nested deeper"),
        ("<a><b>@</a>", XML, "not well-formed"),
        (BOMB, XML, "entities"),
    ],
    ids=lambda value: value[:12],
)
def test_what_cannot_be_read_falls_back_to_text_and_says_why(template, content_type, cause):
    comparison = compared(template.replace("@", "1"), template.replace("@", "2"), content_type)
    assert [one.comparator for one in comparison.differences] == ["text"]
    [blind_spot] = (spot for spot in comparison.blind_spots if spot.kind != "limit")
    assert blind_spot.kind == "fallback"
    assert cause in blind_spot.cause


def test_a_pair_yields_a_bounded_number_of_short_differences():
    assert len(compared(list(range(1000)), list(range(1000, 2000))).differences) == 1000
    keys = [f"{a}{b}{c}" for a in "ghijklmnop" for b in "ghijklmnop" for c in "ghijklmnop"]
    comparison = compared(dict.fromkeys(keys, 1), dict.fromkeys(keys, 2))
    assert (len(comparison.differences), comparison.blind_spots[0].kind) == (MAX_PATHS, "limit")
    [long] = compared({"a": "x " * 100_000 + "old"}, {"a": "x " * 100_000 + "new"}).differences
    assert long.new.endswith("x new")
    assert len(msgspec.json.encode(long)) < 5_000
