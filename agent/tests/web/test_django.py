import pytest

from tests.support.entry import Server, gunicorn, serving, uvicorn


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    """N+1's databases have no tables, so whatever it knows came in a capture."""
    folder = tmp_path_factory.mktemp("django")
    with serving(
        Server("record", gunicorn("on_django:wsgi", "--threads=2"), KEY="a", DATABASE=str(folder / "base")),
        Server("sandbox", gunicorn("on_django:wsgi"), KEY="a", DATABASE=":memory:"),
        Server("sandbox", uvicorn("on_django:asgi"), KEY="a", DATABASE=":memory:"),
    ) as servers:
        assert servers[0].request("/migrate").status == 200
        yield servers


@pytest.mark.parametrize("path", ["/token", "/stream", "/file"])
def test_the_reply_is_that_of_n_under_wsgi_and_asgi(entry, builds, path):
    recorded = entry.record(builds[0], path)
    assert recorded.response.status == 200
    for new in builds[1:]:
        reply = entry.replay(new, recorded)
        assert (reply["body"], reply["uncompared"]) == (recorded.response.body, None)
        assert dict(reply["headers"]).get("Set-Cookie") == recorded.response.headers["Set-Cookie"]


def test_filling_djangos_caches_is_no_call_on_either_build(entry, builds):
    for new in builds[1:]:  # N is cold for the first, and warm for the second.
        response, capture, reply = entry.mirror(builds[0], new, "/cached")
        assert reply["body"] == response.body == b'["site", "example.com"]'
        assert (capture["calls"], reply["calls"]) == ([], [])


def test_another_secret_key_is_named(entry, builds):
    recorded = entry.record(builds[0], "/token")
    assert recorded.capture["keys"] == {"Django's SECRET_KEY": [entry.keys.digest(b"a")]}
    recorded.capture["keys"]["Django's SECRET_KEY"] = [entry.keys.digest(b"b")]
    for new in builds[1:]:
        uncompared = entry.replay(new, recorded)["uncompared"]
        assert uncompared == {"cause": "other_keys", "detail": "Django's SECRET_KEY on N+1 is not that of N."}
