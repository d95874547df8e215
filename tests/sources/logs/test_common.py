import pytest

from neo.sources.skipped import Skipped
from tests.sources.files import read

PREFIX = b"203.0.113.9 - ann [05/Jan/2026:11:17:00 +0100] "


@pytest.mark.parametrize(
    ("line", "method", "path"),
    [
        (b"/items/7?a=1#top", "GET", b"/items/7?a=1"),
        (b"  HTTPS://shop.example:8443  ", "GET", b"/"),
        (b"http://shop.example?next=/a", "GET", b"/?next=/a"),
        (b"head /a%2Fb//c", "HEAD", b"/a%2Fb//c"),
        ("/search?q=thé vert".encode(), "GET", b"/search?q=th%C3%A9%20vert"),
        (b'"/items?ids=1,2",,', "GET", b"/items?ids=1,2"),
        (PREFIX + b'"POST /basket HTTP/1.1" 200 12', "POST", b"/basket"),
        (PREFIX + b'"GET http://other.example/x HTTP/1.0" 200 -', "GET", b"/x"),
        (PREFIX + rb'"GET /q=\x22a\x22\"\x0D\xC3\xA9 HTTP/2.0" 200 1 "-" "-"', "GET", b'/q="a""%0D%C3%A9'),
        (b"shop.example:443 " + PREFIX + b'"GET /a HTTP/1.1" 200 1 "-" "curl" 0.003', "GET", b"/a"),
    ],
)
def test_a_line_gives_its_method_and_path(tmp_path, line, method, path):
    assert [request[1:3] for request in read(tmp_path, line)] == [(method, path)]


def test_a_combined_line_gives_its_time_and_headers(tmp_path):
    [request] = read(tmp_path, PREFIX + rb'"GET / HTTP/1.1" 200 5 "https://shop.example/" "Agent \"7\""')
    assert request.timestamp == 1767608220
    assert request.headers == [(b"Referer", b"https://shop.example/"), (b"User-Agent", b'Agent "7"')]


@pytest.mark.parametrize("line", [b"", b"  ", b"# a comment", b"// another", b",,"])
def test_empty_lines_and_comments_are_no_requests(tmp_path, line):
    skipped = Skipped()
    assert (read(tmp_path, line, skipped), skipped.counts) == ([], {})


@pytest.mark.parametrize("line", [b"hunter2", b"ftp://hunter2/", PREFIX + rb'"\x16\x03hunter2" 400 0'])
def test_an_unreadable_line_is_refused_without_being_quoted(tmp_path, line):
    skipped = Skipped()
    assert len(read(tmp_path, b"/a\n" + line, skipped)) == 1
    [refusal] = skipped.format_lines()
    assert "line 2" in refusal
    assert "hunter2" not in refusal
