import pytest

from neo.http.cookies import cookie_pairs, find_cookies, find_set_cookies


def found(find, header):
    cookies = list(find(header))
    assert all(header.startswith(cookie.value, cookie.start) for cookie in cookies)
    return [(cookie.name, cookie.value) for cookie in cookies]


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        (b"", []),
        (b"a=1; b=2", [(b"a", b"1"), (b"b", b"2")]),
        (b" a = 1 ;b=", [(b"a", b"1"), (b"b", b"")]),
        (b'a="x y"; a=b=c,d', [(b"a", b'"x y"'), (b"a", b"b=c,d")]),
        (b"alone; =1", [(None, b"alone"), (b"", b"1")]),
        (b"a[b]=\xff", [(b"a[b]", b"\xff")]),
    ],
)
def test_every_cookie_is_found_with_its_position_however_malformed(header, expected):
    assert found(find_cookies, header) == expected


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        (b"a=1; Path=/; Expires=Wed, 21 Oct 2026 07:28:00 GMT", [(b"a", b"1")]),
        (b"a=1; Path=/, b=2; Secure", [(b"a", b"1"), (b"b", b"2")]),
        (b"a=1; Secure\nb=2", [(b"a", b"1"), (b"b", b"2")]),
        (b"a=x,y=z; Secure", [(b"a", b"x,y=z")]),
        (b"alone; Secure", [(None, b"alone")]),
    ],
)
def test_set_cookie_gives_each_cookie_without_its_attributes(header, expected):
    assert found(find_set_cookies, header) == expected


def test_a_stored_header_gives_pairs_of_text():
    assert cookie_pairs("a=é\ud800; Secure") == [("a", "é\ud800"), ("Secure", "")]
