import pytest

from neo.http.heads import parse_request, tokens, values, with_header

PARSED = parse_request(b"GET / HTTP/1.1\r\nVia: A, b\r\nHost: x\r\nVIA:\tc \r\n").headers


@pytest.mark.parametrize("headers", [PARSED, list(PARSED)], ids=["parsed", "plain"])
def test_headers_are_found_by_name_and_stay_as_they_were(headers):
    longer = with_header(headers, b"vIa", b"D")
    values(headers, b"via").clear()
    assert longer == (*PARSED, (b"vIa", b"D"))
    assert tokens(longer, b"via") == [b"a", b"b", b"c", b"d"]
    assert (values(headers, b"via"), values(headers, b"date"), tokens(headers, b"date")) == ([b"A, b", b"c"], [], [])
