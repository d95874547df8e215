import pytest

from tests.masking.support import header, url


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("Authorization", "Bearer x", "Bearer <auth>"),
        ("Authorization", "secret words", "<auth>"),
        (
            "Cookie",
            'lang=en; shop_session="k3x9q1"; XSRF-TOKEN=p7w2z5; e=; z',
            'lang=<cookie>; shop_session="<session>"; XSRF-TOKEN=<csrf>; e=; <cookie>',
        ),
        (
            "Set-Cookie",
            "sid=k3x9q1; Path=/; Expires=Wed, 21 Oct 2026 07:28:00 GMT; HttpOnly",
            "sid=<session>; Path=/; Expires=Wed, 21 Oct 2026 07:28:00 GMT; HttpOnly",
        ),
        ("Set-Cookie", "a=1; Path=/, b=2; Secure", "a=<cookie>; Path=/, b=<cookie>; Secure"),
        ("Set-Cookie", "session=undefined", "session=<token>"),
        ("X-Forwarded-For", "203.0.113.7, 2001:db8::1", "<ip>, <ip>"),
        (
            "Referer",
            "https://a.test/?q=1&email=x#access_token=y",
            "https://a.test/?q=1&email=<email>#access_token=<token>",
        ),
        ("Location", "/in?next=%2Fa%3Ftoken%3Dx%26b%3D1", "/in?next=%2Fa%3Ftoken%3D<token>%26b%3D1"),
        ("Location", "/a;jsessionid=k3x9q1?b=1", "/a;jsessionid=<session>?b=1"),
        ("Location", "/back?code=abc&state=1", "/back?code=<token>&state=1"),
        ("X-Session", "k3x9q1,nocache=true", "<session>,nocache=true"),
        ("Vary", "Cookie, Authorization", "Cookie, Authorization"),
        ("Access-Control-Allow-Credentials", "true", "true"),
        ("Sec-CH-UA-Mobile", "?0", "?0"),
    ],
)
def test_headers_lose_their_secrets_and_keep_their_form(name, value, expected):
    assert header(name, value) == expected


def test_a_path_loses_a_credential_and_keeps_its_route():
    assert url("/reset/token/a1b2c3d4e5f6a7b8c9/form") == "/reset/token/<token>/form"
    assert url("/account/password/reset-instructions") == "/account/password/reset-instructions"
    assert url("https://al:pw@shop.test/users/al%40example.com") == "https://al:<password>@shop.test/users/<email>"


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/reset/MQ/c4x9ab-0123456789abcdef/", "/reset/MQ/<token>/"),
        ("/invite/a1b2c3d4e5f6a7b8c9", "/invite/<token>"),
        ("/a/token/a1b2c3d4e5f6a7b8c9?b=1", "/a/token/<token>?b=1"),
        ("/orders/a1b2c3d4e5f6a7b8c9", "/orders/a1b2c3d4e5f6a7b8c9"),
    ],
)
def test_a_one_time_link_loses_its_credential_in_headers_too(path, expected):
    assert url(path) == header("Location", path) == expected
    assert header("Referer", f"https://shop.test{path}") == f"https://shop.test{expected}"
