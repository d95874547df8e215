"""Builds the flags for a headless Chromium that makes no connections of its own."""

from collections.abc import Sequence


def chromium_flags(*, as_root: bool, reachable: Sequence[str] = ()) -> list[str]:
    """Return flags under which only the host names in `reachable` resolve."""
    rules = ", ".join(["MAP * ~NOTFOUND", *(f"EXCLUDE {host}" for host in reachable)])
    return [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-dev-shm-usage",
        f"--host-resolver-rules={rules}",
        *(["--no-sandbox"] if as_root else []),
    ]
