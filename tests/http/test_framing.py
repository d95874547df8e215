import h11
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neo.http.framing import Chunked, request_framing, response_framing
from neo.http.heads import HeadReader, ProtocolError, parse_request, parse_response

POST = b"POST / HTTP/1.1\r\nHost: x\r\n"


def read_request(raw, step):
    """The head, the body on the wire, its content and what is left, from bytes that come `step` at a time."""
    reader, head, framing, wire, content, rest = HeadReader(), None, None, b"", b"", b""
    for at in range(0, len(raw), step):
        data = raw[at : at + step]
        if head is None:
            reader.buffer += data
            if (taken := reader.take_head()) is None:
                continue
            head, data = parse_request(taken), reader.take_rest()
            framing = request_framing(head)
        piece = framing.feed(data)
        wire, content, rest = wire + piece.wire, content + piece.content, rest + piece.rest
    return (head, wire, content, rest) if framing and framing.done else None


def read_with_h11(raw):
    parser, content = h11.Connection(h11.SERVER), b""
    parser.receive_data(raw)
    while not isinstance(event := parser.next_event(), h11.EndOfMessage):
        assert event is not h11.NEED_DATA
        content += event.data if isinstance(event, h11.Data) else b""
    return content, parser.trailing_data[0]


@given(st.lists(st.binary(min_size=1, max_size=40)), st.binary(max_size=9), st.integers(1, 50))
def test_a_chunked_body_passes_unchanged_however_it_is_split(chunks, rest, step):
    body = b"".join(b"%X;a=b\r\n%s\r\n" % (len(chunk), chunk) for chunk in chunks) + b"0\r\nSum: 1\r\n\r\n"
    _, *read = read_request(POST + b"Transfer-Encoding: chunked\r\n\r\n" + body + rest, step)
    assert read == [body, b"".join(chunks), rest]


def test_no_edit_of_one_byte_makes_another_parser_see_another_request():
    accepted = 0
    for sound in (b"Transfer-Encoding: chunked\r\n\r\n2\r\nab\r\n0\r\nA: b\r\n\r\n", b"Content-Length: 2\r\n\r\nab"):
        edits = (
            sound[:at] + byte + sound[at + cut :]
            for at in range(len(sound))
            for byte in (b"", b"\r", b"\n", b" ", b"\t", b"\0", b"\x0b", b":", b",", b";", b"0", b"+", b"_")
            for cut in (0, 1)
        )
        for edited in edits:
            try:
                read = read_request(POST + edited + b"GET / HTTP/1.1\r\n\r\n", 7)
            except ProtocolError:
                continue
            if read:
                head, wire, content, _ = read
                try:
                    assert read_with_h11(head.to_bytes() + wire) == (content, b"")
                except h11.RemoteProtocolError:
                    continue
                accepted += 1
    assert accepted > 100


@pytest.mark.parametrize(
    "fields",
    [
        b"Content-Length: 1\r\nContent-Length: 2",
        b"Content-Length: +1",
        b"Content-Length: 1_0",
        b"Content-Length:",
        b"Content-Length : 1",
        b"Content-Length: 1\r\nTransfer-Encoding: chunked",
        b"Transfer-Encoding: chunked, gzip",
        b"Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked",
        b"Transfer-Encoding: \x0bchunked",
        b"Transfer-Encoding: identity",
        b"A: b\rContent-Length: 1",
        b"no colon",
    ],
)
def test_a_request_that_could_be_read_in_two_ways_is_refused(fields):
    with pytest.raises(ProtocolError):
        request_framing(parse_request(POST + fields + b"\r\n"))


@pytest.mark.parametrize(
    "body", [b"2\nab\r\n", b"2\r\nabc\r\n", b"0x2\r\n", b"2;\rx\r\n", b"0\r\nx\r\n", b"1" * 20_000]
)
def test_a_malformed_chunk_is_refused(body):
    with pytest.raises(ProtocolError):
        Chunked().feed(body)


def test_a_loose_head_is_written_in_the_usual_form():
    head = parse_response(b"HTTP/1.1 200\nA:b\n c\nTransfer-Encoding : gzip\n")
    assert head.to_bytes() == b"HTTP/1.1 200 \r\nA: b c\r\nTransfer-Encoding: gzip\r\n\r\n"
    assert response_framing(b"GET", head).ends_at_close
