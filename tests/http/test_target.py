import pytest

from neo.http.target import parse_target


@pytest.mark.parametrize(
    ("text", "port", "expected"),
    [
        ("New-1", None, "http://new-1:80"),
        ("new-1", 8080, "http://new-1:8080"),
        ("new-1", 443, "https://new-1:443"),
        (" HTTPS://new-1/ ", None, "https://new-1:443"),
        ("[::1]:81", 8080, "http://[::1]:81"),
    ],
)
def test_targets_are_read_as_typed(text, port, expected):
    assert str(parse_target(text, port)) == expected
