import pytest

from neo.comparators import ParsedRecord, compare
from neo.record import Request
from tests.comparators.pairs import compared, excerpts_of, found, records, token
from tests.support.records import a_record, a_response

FORM = "application/x-www-form-urlencoded"


def get(target="/", *lines, body=None):
    headers = [tuple(line.split(": ", 1)) for line in lines]
    return Request(method="GET", url=f"http://shop.test{target}", headers=headers, body=body)


def multipart(boundary, *parts):
    body = "".join(f"--{boundary}\r\nContent-Disposition: form-data; {head}\r\n\r\n{text}\r\n" for head, text in parts)
    return get("/", f"Content-Type: multipart/form-data; boundary={boundary}", body=f"{body}--{boundary}--\r\n")


@pytest.mark.parametrize(
    ("base", "new"),
    [
        (get("/a%7Eb?x=1&y=a+b"), get("/a~b?y=a%20b&x=1")),
        (get("/", "RequestMirrorSide: BASE"), get("/", "RequestMirrorSide: NEW", "X-Forwarded-For: 10.0.0.1")),
        (get("/", "Baggage: a=1,neo=1.BASE.2"), get("/", "baggage: neo=1.NEW.3, a=1")),
        (get("/"), get("/", "Any-Name: nocache=true", "traceparent: 00-1-2-01", "Baggage: neo=1")),
        (get("/", "X-Tracking: v=2"), get("/", "X-Tracking: v=2,nocache=true")),
        (get("/", "Cookie: a=1; b=2"), get("/", "Cookie: b=2", "Cookie: a=1")),
        (multipart("one", ('name="a"', "1"), ("name=b", "2")), multipart("two", ('name="b"', "2"), ("name=a", "1"))),
    ],
)
def test_a_request_is_the_same_less_what_was_added_on_the_way(base, new):
    assert compared(base, new) == ([], None, [], None)


@pytest.mark.parametrize(
    ("base", "new", "expected"),
    [
        (get("/?a=1&lang=de"), get("/?a=1"), "removed query:lang"),
        (get("/?a=1&a=2"), get("/?a=2&a=1"), "reordered query:a"),
        (get("/a/b"), get("/a%2Fb"), "changed path"),
        (get("/", "Accept-Language: de"), get("/"), "removed accept-language"),
        (get("/", "X-Tracking: v=2"), get("/", "X-Tracking: nocache=true"), "removed x-tracking"),
        (get("/", "Cookie: a=1; b=2"), get("/", "Cookie: a=1"), "removed cookie:b"),
        (get(body='{"n": 1}'), get(body='{"n": 2}'), "changed $.n"),
        (
            get("/", f"Content-Type: {FORM}", body="a=1&b=2"),
            get("/", f"Content-Type: {FORM}", body="b=2"),
            "removed form:a",
        ),
        (
            multipart("x", ('name="f"; filename="a"', "1")),
            multipart("y", ('name="f"; filename="b"', "1")),
            "changed form:f@filename",
        ),
    ],
)
def test_a_changed_request_is_one_difference(base, new, expected):
    assert found(base, new) == [expected]
    [difference] = compared(base, new).differences
    assert (difference.comparator, difference.part) == ("request", "request")


def test_a_value_that_was_encoded_twice_says_so():
    base, new = get("/?q=a%20b"), get("/?q=a%2520b")
    [difference] = compared(base, new).differences
    assert (difference.path, difference.base, difference.new, difference.new_type) == (
        "query:q",
        "a b",
        "a%20b",
        "encoded twice",
    )
    assert excerpts_of(difference, *records(base, new)) == ("GET /\n  ?q=a%20b", "GET /\n  ?q=a%2520b")
    assert compared(get("/", "X-City: São"), get("/", "X-City: S%C3%A3o")).differences[0].new_type == "encoded twice"


def test_headers_that_the_rules_set_on_a_copy_are_no_difference():
    base, new = records(get("/", "X-Gone: 1"), get("/", "X-Canary: 1"))
    own = ("X-Canary", "x-gone")
    assert compare(ParsedRecord(base, own), ParsedRecord(new, own)).differences == []


def test_a_value_masked_in_one_request_only_is_a_blind_spot():
    comparison = compared(get(f"/?q={token('name')}"), get("/?q=Ada"))
    assert (comparison.differences, [blind_spot.kind for blind_spot in comparison.blind_spots]) == ([], ["masking"])


def test_a_page_may_repeat_its_own_address():
    def side(name, scheme, host, path="/next"):
        page = f'<a href="{scheme}://{host}{path}?back={scheme}%3A%2F%2F{host.replace(":", "%3A")}">{host}</a>'
        response = a_response(page, headers=[("Link", f"<{scheme}://{host}/>")])
        return a_record(name, response=response, request=Request(method="GET", url=f"{scheme}://{host}/"))

    base = side("BASE", "https", "127.0.0.1:800")
    assert compare(base, side("NEW", "http", "127.0.0.1:8001")).differences == []
    assert [one.path for one in compare(base, side("NEW", "http", "127.0.0.1:8001", "/x")).differences] == [
        "body a@href"
    ]
