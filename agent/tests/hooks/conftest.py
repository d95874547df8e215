import datetime
import ipaddress
import os
import socket
import ssl
import subprocess
import sys
import tempfile
import textwrap
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import redis
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from neo_agent import MODE_VARIABLE
from neo_agent.envelope import pack, unpack

BUILD = [sys.executable, "-m", "tests.hooks.build"]
FENCED = "import os, sys; from neo_agent import fence; sys.exit(fence.run(sys.argv[2:], os.environ, sys.argv[1]))"


class Build:
    def __init__(self, command, mode):
        environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        environment |= {MODE_VARIABLE: mode, "AWS_EC2_METADATA_DISABLED": "true"}
        self.process = subprocess.Popen(
            command, env=environment, cwd=Path(__file__).parents[2], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )

    def send(self, source, calls=None):
        self.process.stdin.write(pack({"source": textwrap.dedent(source), "calls": calls}).hex().encode() + b"\n")
        self.process.stdin.flush()

    def receive(self):
        return SimpleNamespace(**unpack(bytes.fromhex(self.process.stdout.readline().decode())))

    def run(self, source, calls=None):
        """Without calls, the snippet runs outside any request."""
        self.send(source, calls)
        return self.receive()


class Builds:
    """N, and a fenced N+1. Names that a snippet sets stay for later ones."""

    def __init__(self, folder):
        self.base = Build(BUILD, "record")
        self.new = Build([sys.executable, "-c", FENCED, folder, *BUILD], "sandbox")

    def prepare(self, source):
        for build in self.base, self.new:
            build.send(textwrap.dedent(source) + "\nNone")
        assert [build.receive().result for build in (self.base, self.new)] == ["None", "None"]

    def pair(self, source, changed=None):
        base = self.base.run(source, [])
        assert base.problem is None
        new = self.new.run(changed or source, base.calls)
        new.sources = [call["source"] for call in new.calls if not call.get("is_setup")]
        return base, new

    def unchanged(self, source):
        """Checks that N+1 asks and gets just what N did, and returns N's report."""
        base, new = self.pair(source)
        assert (new.result, new.problem) == (base.result, None)
        assert [call["matched"] for call in new.calls] == list(range(len(base.calls)))
        assert set(new.sources) <= {"same"}
        return base


@pytest.fixture(scope="package")
def builds():
    with tempfile.TemporaryDirectory() as folder:
        builds = Builds(folder)
        yield builds
        for build in builds.base, builds.new:
            build.process.terminate()
            build.process.communicate()


@pytest.fixture(scope="package")
def redis_server():
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/redis"
        command = ["redis-server", "--port", "0", "--unixsocket", path, "--save", "", "--dir", folder]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                with socket.socket(socket.AF_UNIX) as probe:
                    if probe.connect_ex(path) == 0:
                        break
                time.sleep(0.01)
            yield SimpleNamespace(path=path, client=redis.Redis(unix_socket_path=path))
            process.terminate()


@pytest.fixture(scope="package")
def closed_port():
    """It is bound, so that nobody else can listen on it."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@pytest.fixture(scope="package")
def tls(tmp_path_factory):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=test")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False)
        .sign(key, hashes.SHA256())
    )
    pem, path = serialization.Encoding.PEM, tmp_path_factory.mktemp("tls") / "server.pem"
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return SimpleNamespace(path=str(path), context=context)
