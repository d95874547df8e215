import pytest

from neo.load.flags import parse_build_url, parse_think


@pytest.mark.parametrize(
    ("text", "seconds"), [("0", (0, 0)), ("1s-3s", (1, 3)), ("100-300ms", (0.1, 0.3)), ("500ms .. 2", (0.5, 2))]
)
def test_think_times_read_as_typed(text, seconds):
    assert parse_think(text) == seconds


@pytest.mark.parametrize(
    ("text", "host"),
    [
        ("localhost:3030", "http://localhost:3030"),
        (" HTTPS://Shop.test/V2/ ", "https://shop.test/V2"),
        ("ws://[::1]:1", "http://[::1]:1"),
    ],
)
def test_hosts_read_as_typed(text, host):
    assert parse_build_url(text) == host
