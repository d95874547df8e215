"""How a proxy treats its clients."""

from typing import NamedTuple


class ClientOptions(NamedTuple):
    is_edge: bool
    """Clients connect straight to this proxy, so what they say of their own address and of TLS is not believed."""
    head_seconds: float
    """The limit from the first byte of a request's head to its last."""
    send_seconds: float
    """The limit for a client to take any more of a reply that waits for it."""
    upstream_host: str | None = None
    """The `Host` that the upstream gets in place of the client's."""
