import contextlib
import ssl
import subprocess
from types import SimpleNamespace

import pytest

from tests.proxy.origin import Origin, answer_ok
from tests.proxy.running import Proxy
from tests.support.programs import program


@pytest.fixture
def origin():
    with contextlib.ExitStack() as stack:
        yield lambda script=answer_ok, **options: stack.enter_context(Origin(script, **options))


@pytest.fixture
def proxy(start, tmp_path):
    """Starts one without waiting for it, so that several can start at once: call `ready()`."""
    return lambda upstream, *flags, **settings: Proxy(start, tmp_path, upstream, *flags, **settings)


@pytest.fixture(scope="session")
def private_ca(tmp_path_factory):
    """An authority, and a certificate for 127.0.0.1 that it has signed."""
    folder = tmp_path_factory.mktemp("tls")
    request = [program("openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    signed = "-CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    for options in ("-subj /CN=ca -keyout ca.key -out ca.pem", f"-subj /CN=app -keyout key.pem -out cert.pem {signed}"):
        subprocess.run([*request, *options.split()], cwd=folder, check=True, capture_output=True)
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    serving.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    return SimpleNamespace(file=folder / "ca.pem", cert=folder / "cert.pem", key=folder / "key.pem", serving=serving)
