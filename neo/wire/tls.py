"""TLS contexts for clients."""

import os
import ssl
from pathlib import Path

from neo.errors import NeoError


def client_tls_context(ca_file: Path | None = None) -> ssl.SSLContext:
    """A client's context that verifies servers against the system's authorities and those of the file."""
    context = ssl.create_default_context()
    # Python 3.13 alone refuses private authorities that lack optional extensions, which curl and browsers accept.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if ca_file:
        try:
            context.load_verify_locations(ca_file)
        except OSError as error:
            cause = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
            raise NeoError(f"cannot use {ca_file} as a certificate authority: {cause}") from error
    return context


def tls_context_from_environment() -> ssl.SSLContext:
    """A client's context that also trusts the authority in `MIRROR_CA_FILE`."""
    named = os.environ.get("MIRROR_CA_FILE", "").strip()
    return client_tls_context(Path(named) if named else None)
