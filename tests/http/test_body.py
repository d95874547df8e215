import gzip
import re
import zlib

import brotli
import pytest
import zstandard

from neo.http.body import MAX_BODY_BYTES, UnreadableBody, media_type, read_body
from neo.record import Message
from tests.support.programs import case

TEXT = "Grüße aus Köln. " * 20
CODINGS = {
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "Deflate": lambda data: zlib.compress(data, wbits=-15),
    "br": lambda data: brotli.compress(data, quality=1),
    "zstd": zstandard.compress,
    "gzip, br": lambda data: brotli.compress(gzip.compress(data)),
}


def message(data, content_type="text/plain", coding="identity", cut=False):
    return Message(headers=[("Content-Type", content_type), ("Content-Encoding", coding)], body_base64=data, cut=cut)


@pytest.mark.parametrize("coding", CODINGS)
def test_a_content_encoding_is_undone_once_and_up_to_a_cap(coding):
    assert read_body(message(CODINGS[coding](TEXT.encode()), coding=coding)).content == TEXT
    assert read_body(message(TEXT.encode(), coding=coding)).content == TEXT
    with pytest.raises(UnreadableBody, match="too large"):
        read_body(message(CODINGS[coding](bytes(MAX_BODY_BYTES + 1)), coding=coding))


def test_every_member_of_a_gzip_body_is_read():
    assert read_body(message(gzip.compress(b"a") + gzip.compress(b"b"), coding="gzip")).content == "ab"


def test_a_cut_body_is_read_as_far_as_it_goes():
    assert read_body(message(gzip.compress(TEXT.encode())[:-8], coding="gzip", cut=True)).content == TEXT
    assert read_body(message("Grü".encode()[:-1], cut=True)).content == "Gr"


@pytest.mark.parametrize(
    ("content_type", "data", "text"),
    [
        ("text/plain; charset=ISO-8859-1", b"K\xf6ln \x80", "Köln €"),
        ('text/plain; Charset="Shift_JIS"', "山田".encode("shift_jis"), "山田"),
        ("application/json", '"ö"'.encode("utf-16"), '"ö"'),
        ("text/plain; charset=utf-16le", "ö".encode("utf-16le"), "ö"),
        ("text/html", b"<meta charset=koi8-r>\xf1", "<meta charset=koi8-r>Я"),
        ("text/xml", b'<?xml version="1.0" encoding="cp1251"?>\xdf', '<?xml version="1.0" encoding="cp1251"?>Я'),
        ("text/plain", b"Caf\xe9", "Café"),
        ("text/plain", b"Mu\xf1oz", "Muñoz"),
        ("text/plain", b"\xa35 na\xefve", "£5 naïve"),
        ("text/plain; charset = 'koi8-r'", b"\xf1", "Я"),
        ("application/json", '"<meta charset=koi8-r>é"'.encode(), '"<meta charset=koi8-r>é"'),
        ("text/plain; charset=utf-8", b"a\xffb", "a\\xffb"),
        ("text/plain; charset=zlib", b"plain", "plain"),
        ("text/plain; charset=punycode", b"plain", "plain"),
        ("application/octet-stream", b"plain", "plain"),
    ],
)
def test_text_is_read_in_its_charset(content_type, data, text):
    assert read_body(message(data, content_type)).content == text


def test_a_pages_charset_is_found_as_a_browser_finds_it():
    probe = b"\xb1\xe8"
    cases = case("html5lib-tests/encoding-tests1.dat").read_bytes().split(b"#data\n")[1:]
    missed = []
    for page, _, charset in (text.partition(b"#encoding\n") for text in cases):
        expected = probe.decode(charset.strip().decode(), "backslashreplace")
        if not read_body(message(page + probe, "text/html")).content.endswith(expected):
            missed.append(page)
    assert len(cases) == 59
    # The library ignores a `<meta>` in a script or a style, and forgives a space after `Content-Type`.
    assert [page for page in missed if not re.search(rb'<script|<style|"Content-Type "', page)] == []
    assert len(missed) <= 5


@pytest.mark.parametrize(
    ("charset", "data"),
    [("x-ours", b"\xf1a"), ("cp037", "a@b".encode("cp037")), ("iso-2022-kr", b"a@b"), ("utf-7", b"a+AEA-b")],
)
def test_text_in_an_unknown_charset_is_unreadable(charset, data):
    with pytest.raises(UnreadableBody, match="unknown charset"):
        read_body(message(data, f"text/plain; charset={charset}"))


@pytest.mark.parametrize(
    ("content_type", "data"), [("image/gif", b"GIF89a"), ("text/plain", "a@b".encode("utf-16le")), ("", b"\xf1\xf2a")]
)
def test_what_is_not_text_stays_bytes(content_type, data):
    assert read_body(message(data, content_type)).content == data


def test_the_media_type_has_no_case_and_no_parameters():
    assert (media_type(message(b"", "Text/HTML ; charset=x")), media_type(Message())) == ("text/html", "")
