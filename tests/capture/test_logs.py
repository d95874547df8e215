import logging

import pytest

from neo.capture.logs import _SafeFormatter


@pytest.mark.parametrize("logger", ["mitmproxy.proxy.server", "asyncio", "neo.proxy"])
def test_no_log_line_holds_an_exceptions_words(logger):
    secret = "hunter" + "2"
    with pytest.raises(ValueError, match=secret) as raised:
        int(secret)
    message = "it failed" if logger == "neo.proxy" else f"error: {secret}"
    record = logging.LogRecord(logger, logging.ERROR, "", 1, message, None, (raised.type, raised.value, raised.tb))
    line = _SafeFormatter().format(record)
    assert "ValueError" in line
    assert secret not in line
