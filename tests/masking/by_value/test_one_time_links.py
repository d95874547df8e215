import json
from urllib.parse import quote

import pytest

from tests.masking.support import HTML, JSON, TEXT, body, mask, url, with_request
from tests.support.records import a_response

LINKS = [
    ("/accounts/reset/NA/{}/", "dkh24o-fbad4104bf02ab85da0e7d3b0a170833"),
    ("/password-reset-confirm/MQ/{}/", "c4x9ab-0123456789abcdef"),
    ("/accounts/password/reset/key/{}/", "1-dkh24o-fbad4104bf02ab85"),
    ("/accounts/confirm-email/{}/", "MQ:1tQx2k:Zr8vKq0bYw3nLd7sHc5uJe"),
    ("/activate/MQ/{}", "c4x9ab-0123456789abcdef"),
    ("/password_resets/{}/edit", "qWkZTrbVxnHYpLmcDJsgfA"),
    ("/user/reset/12/1767225600/{}", "Zr8vKq0bYw3nLd7sHc5uJe_1-Zr8vKq0bYw3nLd7sHc"),
    ("/Invite/{}", "7c9e6679-7425-40de-944b-e07fc1f90ae7"),
]


@pytest.mark.parametrize(("path", "secret"), LINKS)
def test_the_secret_is_masked_wherever_the_link_stands(path, secret):
    link, masked = (f"https://shop.test{path.format(each)}" for each in (secret, "<token>"))
    assert url(link) == masked
    assert body(f"Please go to {link}.\nThanks", TEXT) == f"Please go to {masked}.\nThanks"
    assert body(f'<p><a href="{link}">Go</a>', HTML) == f'<p><a href="{masked}">Go</a>'
    assert secret not in body(json.dumps({"next": link}).replace("/", "\\/"), JSON)
    assert "<token>" in body(f'<a href="/go?to={quote(link, safe="")}">Go</a>', HTML)


def test_an_escaped_link_gets_the_token_of_the_plain_one():
    path, secret = LINKS[3]
    record = mask(with_request(path.format(quote(secret)), response=a_response(f"<p>{path.format(secret)}</p>")))
    assert record.response.body == f"<p>{record.request.url}</p>"
    assert "neo_token" in record.request.url


@pytest.mark.parametrize(
    "path",
    [
        "/help/reset/how-to-reset-windows-10",
        "/docs/password/PasswordResetDoneView",
        "/static/css-reset/main.3f9a8b7c6d5e4f3a.css",
        "/orders/a1b2c3d4e5f6a7b8c9",
        "/presets/a1b2c3d4e5f6a7b8c9",
        "/invite/a/b/c/a1b2c3d4e5f6a7b8c9",
    ],
)
def test_other_links_stay(path):
    assert body(f'<a href="{path}">Go</a>', HTML) == f'<a href="{path}">Go</a>'
