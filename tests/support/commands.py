"""Running a command in the test's own process, which saves the second that an interpreter needs to start."""

import math
from unittest.mock import patch

from click.testing import CliRunner

from neo.batch.execution.executor import open_executor
from neo.cli import main


def neo_here(*arguments, env=None):
    """It starts no worker processes either, and prints no progress, which would depend on the machine's speed."""
    with (
        patch("neo.batch.run.open_executor", lambda *_: open_executor(0, None)),
        patch("neo.cli.progress._SECONDS_BETWEEN_LINES", math.inf),
    ):
        return CliRunner().invoke(main, list(map(str, arguments)), env=env)
