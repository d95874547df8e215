"""Names what went wrong with a connection."""

import errno
import os
import socket
import ssl

from neo.record import Failure


def describe_failure(error: OSError) -> tuple[Failure, str]:
    """Return the kind of failure and a message. The message names no host, so it is equal on both sides."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return "tls", f"the certificate was refused: {error.verify_message}"
    if isinstance(error, ssl.SSLError):
        return "tls", f"TLS failed: {error.reason}"
    if isinstance(error, socket.gaierror):
        return "dns", "the host name does not resolve"
    if isinstance(error, TimeoutError):
        return "timeout", "connecting timed out"
    if isinstance(error, ConnectionRefusedError) or os.strerror(errno.ECONNREFUSED) in str(error):
        return "refused", "the connection was refused"
    if isinstance(error, ConnectionError):
        return "reset", "the connection was reset"
    return "other", f"cannot connect: {os.strerror(error.errno).lower() if error.errno else 'no address answers'}"
