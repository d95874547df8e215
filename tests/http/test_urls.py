import pytest

from neo.http.urls import split_url


@pytest.mark.parametrize(
    ("url", "parts", "target"),
    [
        ("https://shop.test:8443/a/b?x=1&y=?#top", ("https://shop.test:8443", "/a/b", "x=1&y=?"), "/a/b?x=1&y=?"),
        ("http://al:pw@shop.test?x=1", ("http://al:pw@shop.test", "/", "x=1"), "/?x=1"),
        ("http://[::1/a", ("http://[::1", "/a", ""), "/a"),
        ("//admin/a", ("", "//admin/a", ""), "//admin/a"),
        ("/go/http://other.test/", ("", "/go/http://other.test/", ""), "/go/http://other.test/"),
        ("/a\t\n?", ("", "/a\t\n", ""), "/a\t\n"),
        ("/a#b?c", ("", "/a", ""), "/a"),
        ("*", ("", "*", ""), "*"),
        ("", ("", "/", ""), "/"),
    ],
)
def test_any_text_splits_into_origin_path_and_query(url, parts, target):
    assert split_url(url) == parts
    assert split_url(url).target == target
