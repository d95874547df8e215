import pytest

from tests.comparators.pairs import compared, found, token, with_headers


@pytest.mark.parametrize(
    ("base", "new"),
    [
        (["A: 1", "B: 2"], ["b: 2", "a: 1"]),
        (["Vary: Cookie, Accept"], ["vary: accept", "Vary: cookie"]),
        (["Cache-Control: public, max-age=5"], ['Cache-Control: Max-Age="5",public']),
        (["Content-Type: text/html; charset=latin1"], ['Content-Type: TEXT/HTML;charset="UTF-8"']),
        (["Content-Length: 0", "Connection: close"], ["Transfer-Encoding: chunked", "Content-Encoding: br"]),
        (["Content-Security-Policy: img-src a b; base-uri c"], ["Content-Security-Policy: base-uri c;img-src b a;"]),
        (["Set-Cookie: a=1; Secure; Path=/", "Set-Cookie: b=2"], ["set-cookie: b=2", "set-cookie: a=1;path=/;secure"]),
        (["Link: </a,b>; rel=next, </c>; rel=last"], ['Link: </c>;rel="last"', 'Link: </a,b>; rel="next"']),
        ([], ["RequestMirrorStored: shop"]),
    ],
)
def test_headers_compare_by_meaning(base, new):
    assert compared(with_headers(*base), with_headers(*new)).differences == []


@pytest.mark.parametrize(
    ("base", "new", "expected"),
    [
        ([], ["Vary: Cookie"], "added vary"),
        (["Cache-Control: private"], ["Cache-Control: public"], "changed cache-control"),
        (["Location: /A"], ["Location: /a"], "changed location"),
        (['ETag: "1"'], [], "removed etag"),
        (["Set-Cookie: a=1", "Set-Cookie: b=2"], ["Set-Cookie: a=1"], "removed set-cookie:b"),
        (["Set-Cookie: cart=1"], ["Set-Cookie: cart=2"], "changed set-cookie:cart"),
        (["Set-Cookie: a=1; SameSite=Lax"], ["Set-Cookie: a=1; SameSite=None"], "changed set-cookie:a@samesite"),
        (
            [f"Set-Cookie: sid={token('session')}; HttpOnly"],
            [f"Set-Cookie: sid={token('session', '2')}"],
            "removed set-cookie:sid@httponly",
        ),
    ],
)
def test_a_changed_header_is_one_difference(base, new, expected):
    assert found(with_headers(*base), with_headers(*new)) == [expected]


def test_what_follows_from_a_changed_body_adds_no_difference():
    base = with_headers('ETag: "1"', "Content-Length: 1", body="a")
    assert found(base, with_headers('ETag: "2"', "Content-Length: 2", body="bb")) == ["changed body"]
    assert found(base, with_headers('ETag: "2"', "Content-Length: 1", body="a")) == ["changed etag"]


def test_another_kind_of_reply_is_one_difference():
    base = with_headers("Content-Type: application/json", "Link: </a>", body="{}")
    assert found(base, with_headers("Content-Type: text/html", body="<p>Sign in")) == ["changed content-type"]
