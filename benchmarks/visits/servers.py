"""PostgreSQL, Redis, a mail server and a certificate, which all trials of an application share."""

import contextlib
import os
import shutil
import socketserver
import subprocess
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from tests.proxy.running import SECRET
from tests.support.processes import Process, free_port, processes, wait_until
from tests.support.programs import ROOT

_COUNTING = threading.Lock()
_Kind = TypeVar("_Kind", bound="Servers")


class _MailSink(socketserver.StreamRequestHandler):
    mails = 0

    def handle(self) -> None:
        self.wfile.write(b"220 sink\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                while self.rfile.readline() not in (b".\r\n", b""):
                    pass
                with _COUNTING:
                    _MailSink.mails += 1
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")


class Servers:
    """Each build gets its own copy of the database `snapshot`, and its own number in Redis."""

    def __init__(self, venv: Path, folder: Path, start: Callable[..., Any], mail_port: int) -> None:
        self.folder, self.python = folder, venv / "bin" / "python"
        self.db_port, self.redis_port, self.mail_port = free_port(), free_port(), mail_port
        self._start_postgresql(start)
        start(["redis-server", "--bind", "127.0.0.1", "--port", self.redis_port, "--save", ""], self.redis_port)
        certificate = "req -x509 -newkey rsa:2048 -nodes -subj /CN=pay -addext subjectAltName=IP:127.0.0.1"
        run("openssl", *certificate.split(), "-keyout", folder / "key.pem", "-out", folder / "cert.pem")
        self.sql("postgres", "CREATE DATABASE snapshot")

    def _start_postgresql(self, start: Callable[..., Any]) -> None:
        programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
        (data := self.folder / "postgresql").mkdir()
        user: dict[str, Any] = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            user = {"user": "postgres", "group": "postgres", "extra_groups": []}
            self.folder.chmod(0o755)
            shutil.chown(data, "postgres")
        run(programs / "initdb", "--no-sync", "-U", "shop", "-A", "trust", "-E", "UTF8", data, cwd=data, **user)
        options = ["-p", self.db_port, "-h", "127.0.0.1", "-k", "", "-F"]
        server = start([programs / "postgres", "-D", data, *options], cwd=data, **user)
        wait_until(lambda: "ready to accept" in server.log, "PostgreSQL")
        self.stop_postgresql = server.stop

    @property
    def mails_sent(self) -> int:
        return _MailSink.mails

    def sql(self, database: str, statement: str) -> str:
        return run("psql", "-XAt", "-h", "127.0.0.1", "-p", self.db_port, "-U", "shop", database, "-c", statement)

    def redis(self, number: int, *command: str) -> str:
        return run("redis-cli", "-p", self.redis_port, "-n", number, *command)

    def restore(self, number: int) -> None:
        """Give the database and the cache with this number a fresh copy of the snapshot."""
        self.sql("postgres", f"DROP DATABASE IF EXISTS shop{number} WITH (FORCE)")
        self.sql("postgres", f"CREATE DATABASE shop{number} TEMPLATE snapshot")
        self.redis(number, "FLUSHDB")

    def start_build(
        self, start: Callable[..., Any], command: list[object], port: int, environ: dict[str, str], agent: str
    ) -> Process:
        """Start a server in the build that is its `PYTHONPATH`. `agent` is `record`, or `sandbox` with its flags."""
        build = environ["PYTHONPATH"]
        if agent:
            command = [self.python, "-m", "neo_agent", *agent.split(), "--", *command]
            environ = environ | {"MIRROR_SECRET": SECRET, "PYTHONPATH": f"{build}{os.pathsep}{ROOT / 'agent'}"}
        return start(command, port, environ, build)


def run(*command: object, env: dict[str, str] | None = None, check: bool = True, **options: Any) -> str:
    words, environ = list(map(str, command)), os.environ | (env or {})
    return subprocess.run(words, env=environ, check=check, stdout=subprocess.PIPE, text=True, **options).stdout


@contextlib.contextmanager
def open_servers(kind: type[_Kind], venv: Path, folder: Path) -> Iterator[_Kind]:
    with processes() as start, socketserver.ThreadingTCPServer(("127.0.0.1", 0), _MailSink) as mail:
        threading.Thread(target=mail.serve_forever, daemon=True).start()
        servers = kind(venv, folder, start, mail.server_address[1])
        try:
            yield servers
        finally:
            servers.stop_postgresql()  # A kill would leave its shared memory behind.
            mail.shutdown()
