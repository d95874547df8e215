"""The broker of --read-from. It runs outside the fence, and performs the reads of N+1 that N did not make.

N+1 reaches it by a Unix socket, so it gets neither a port nor the password. `reads` has the rules.
"""

from pathlib import Path


class BrokerError(Exception):
    """Why the broker does not start. The message holds no password."""


def start(url: str, socket_folder: str | Path) -> None:
    """Checks the role, and then serves in threads until the process ends. Call it before the application starts."""
    from neo_agent.postgresql.broker import server  # N+1 imports this package for the client alone.

    server.start(url, Path(socket_folder))
