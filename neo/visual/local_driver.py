"""A chromedriver on this machine, for as long as it is needed."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

_START_SECONDS = 20
_LISTENING = re.compile(r"started successfully on port (\d+)")


@contextlib.contextmanager
def local_driver() -> Iterator[str | None]:
    """Yields its address, or None if there is none on PATH or it does not start."""
    if not (program := shutil.which("chromedriver")):
        yield None
        return
    with tempfile.TemporaryDirectory(prefix="neo-", ignore_cleanup_errors=True) as folder:
        log = Path(folder, "log")
        with log.open("wb") as output:
            driver = subprocess.Popen(
                [program, "--port=0"],
                env=os.environ | {"TMPDIR": folder},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        try:
            yield _address(driver, log)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(driver.pid, signal.SIGKILL)  # With any browser that it still has open.
            driver.wait()


def _address(driver: subprocess.Popen[bytes], log: Path) -> str | None:
    deadline = time.monotonic() + _START_SECONDS
    while driver.poll() is None and time.monotonic() < deadline:
        if listening := _LISTENING.search(log.read_text(errors="replace")):
            return f"http://127.0.0.1:{listening[1]}"
        time.sleep(0.02)
    return None
