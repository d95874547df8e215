import pytest

from neo.errors import NeoError
from neo.visual import check_options


@pytest.mark.parametrize(
    ("url", "origin"),
    [
        ("grid:4444", "http://a"),
        ("http://ann:sesame@grid:x", "http://a"),
        ("http://grid", "cdn.test"),
        ("http://grid", "https://cdn.test/static"),
        ("http://grid", "https://*.cdn.test"),
        ("http://grid", "https://ann:sesame@cdn.test"),
    ],
)
def test_a_malformed_address_is_refused_and_not_quoted(url, origin):
    with pytest.raises(NeoError, match="such as") as error:
        check_options(url, [origin])
    assert "sesame" not in str(error.value)


@pytest.mark.parametrize("password", ["/hunter2", "12/hunter2", "12#hunter2", "?hunter2", "a/hunter2"])
def test_a_password_that_would_pass_for_a_port_and_a_path_is_refused_unquoted(password):
    with pytest.raises(NeoError, match="percent-encode") as raised:
        check_options(f"http://ann:{password}@127.0.0.1:4444/wd/hub")
    assert "hunter2" not in str(raised.value)
