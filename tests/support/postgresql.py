"""A real PostgreSQL server on loopback. It refuses to run as root, so under root it runs as `nobody`."""

import contextlib
import os
import pwd
import signal
import subprocess
import tempfile
import uuid
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.processes import free_port, processes, wait_until


@dataclass(frozen=True)
class PostgreSQL:
    """Its superuser is `postgres`, and it asks no role for a password."""

    programs: Path
    port: int

    def url(self, database="postgres", user="postgres"):
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def sql(self, statement, database="postgres", user="postgres"):
        """Run SQL, and return the rows as psql prints them: one a line, with `|` between the columns."""
        command = [self.programs / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", self.url(database, user)]
        done = subprocess.run(command, input=statement, capture_output=True, text=True, timeout=60)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def new_database(self):
        """Create an empty database, and return its name."""
        name = f"test_{uuid.uuid4().hex[:12]}"
        self.sql(f"CREATE DATABASE {name}")
        return name


@contextlib.contextmanager
def running_postgresql():
    installed = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    initdb = max(installed, key=lambda path: float(path.parts[-3]), default=None)
    server = PostgreSQL((initdb or pytest.skip("needs PostgreSQL: apt-get install postgresql")).parent, free_port())
    with tempfile.TemporaryDirectory() as data, processes() as start:
        options = {"cwd": data}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(data, nobody.pw_uid, nobody.pw_gid)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        setup = start(
            [initdb, "--no-sync", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", data], **options
        )
        assert setup.wait(120) == 0, setup.log
        flags = ["-D", data, "-h", "127.0.0.1", "-p", server.port, "-k", "", "-F"]
        process = start([server.programs / "postgres", *flags], **options)
        try:
            wait_until(lambda: "ready to accept" in process.log or process.poll() is not None, "PostgreSQL")
            assert process.poll() is None, process.log
            yield server
        finally:
            process.send_signal(signal.SIGQUIT)  # It waits for no client, and unlike a kill it frees the shared memory.
            process.wait(60)


@pytest.fixture(scope="session")
def postgresql():
    with running_postgresql() as server:
        yield server
