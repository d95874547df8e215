import gzip
import zlib

import brotli
import pytest
import zstandard

from neo.http.compression import BrokenStream, TruncatedStream, coding_of, decompress, decompressed

CONTENT = b"".join(b"line %d\n" % number for number in range(3000))
COMPRESSORS = [
    pytest.param("gzip", gzip.compress, id="gzip"),
    pytest.param("deflate", zlib.compress, id="deflate"),
    pytest.param("deflate", lambda data: zlib.compress(data, wbits=-15), id="raw deflate"),
    pytest.param("br", lambda data: brotli.compress(data, quality=1), id="br"),
    pytest.param("zstd", zstandard.compress, id="zstd"),
]


@pytest.mark.parametrize(("coding", "compress"), COMPRESSORS)
@pytest.mark.parametrize("chunk_size", [7, 100_000])
def test_the_content_is_the_same_however_the_input_is_split(coding, compress, chunk_size):
    data = compress(CONTENT)
    chunks = [data[start : start + chunk_size] for start in range(0, len(data), chunk_size)]
    assert b"".join(decompress([b"", *chunks], coding)) == CONTENT


@pytest.mark.parametrize(("coding", "compress"), COMPRESSORS)
def test_a_missing_end_is_told_apart_from_corrupt_data(coding, compress):
    with pytest.raises(TruncatedStream):
        list(decompress([compress(CONTENT)[:-3]], coding))
    with pytest.raises(BrokenStream, match="corrupt"):
        list(decompress([b"\xff" * 100], coding))


@pytest.mark.parametrize(("coding", "compress"), COMPRESSORS)
def test_a_small_input_with_a_huge_content_comes_in_bounded_pieces(coding, compress):
    assert len(next(decompress([compress(bytes(64 << 20))], coding))) <= 32 << 20


@pytest.mark.parametrize(("coding", "compress"), [("gzip", gzip.compress), ("zstd", zstandard.compress), (None, bytes)])
def test_a_file_is_known_by_its_first_bytes_and_all_its_frames_are_read(coding, compress):
    data = compress(b"a") + compress(b"") + compress(b"b")
    assert coding_of(data) == coding
    assert b"".join(decompressed([data])) == b"ab"


def test_an_empty_file_has_no_content():
    assert b"".join(decompressed([])) == b""
