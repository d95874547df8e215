import gzip

from hypothesis import given
from hypothesis import strategies as st

from neo.http.compression import decompressed
from neo.storage.lines import compress, split_lines


@given(st.lists(st.text("ab\n", max_size=30).map(str.encode), min_size=1), st.integers(4, 40), st.booleans())
def test_lines_are_the_same_however_the_data_is_framed_and_cut(parts, size, with_gzip):
    data = b"".join(map(gzip.compress if with_gzip else compress, parts))
    chunks = [data[start : start + size] for start in range(0, len(data), size)]

    assert list(split_lines(decompressed(chunks))) == b"".join(parts).splitlines()
