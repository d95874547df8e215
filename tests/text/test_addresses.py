import asyncio
import socket

import pytest

from neo.text.addresses import why_cannot_listen


@pytest.mark.parametrize(
    ("host", "cause"),
    [
        ("127.0.0.1", "address already in use"),
        ("a..b", "that is not a host name"),
    ],
)
def test_the_cause_reads_the_same_on_every_python(host, cause):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises((OSError, UnicodeError)) as raised:
        asyncio.run(asyncio.start_server(print, host, taken.getsockname()[1]))
    assert why_cannot_listen(raised.value) == cause
