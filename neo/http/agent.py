"""The paths and headers that Neo shares with the sandbox's agents. docs/envelope.md describes them."""

import hmac
import re
from urllib.parse import unquote_to_bytes

from neo.http.heads import RawHeaders, by_name, values

CAPTURE_PATH, SANDBOX_PATH, AGENT_PATH = b"/.neo/capture/", b"/.neo/sandbox/", b"/.neo/agent"

_CAPTURE_HEADER = b"RequestMirrorCapture"
_CAPTURE_NAME = _CAPTURE_HEADER.lower()
_CAPTURE_HEADER_SECONDS = 30
_SANDBOX_ERROR = re.compile(rb"sandbox; *error=(\w+)")


def is_agent_path(target: bytes) -> bool:
    """Whether a server might route this request to an agent. It may first decode the path, or remove a prefix."""
    return b"/.neo/" in unquote_to_bytes(target.partition(b"?")[0]).lower()


def capture_header(secret: bytes, mirror_id: str, listener: str, method: bytes, now: float) -> tuple[bytes, bytes]:
    """The header that asks N's agent to capture one request, and to post the capture to the listener."""
    order = f"{mirror_id} {int(now) + _CAPTURE_HEADER_SECONDS} {listener}".encode()
    mac = hmac.digest(hmac.digest(secret, b"capture", "sha256"), b"%b %b" % (order, method), "sha256")
    return _CAPTURE_HEADER, b"%b %b" % (order, mac.hex().encode())


def without_capture_header(headers: RawHeaders) -> RawHeaders:
    """Return the very same object if it has no such header."""
    if _CAPTURE_NAME not in by_name(headers):
        return headers
    return [header for header in headers if header[0].lower() != _CAPTURE_NAME]


def refusal_cause(status: int, headers: RawHeaders) -> str:
    """Say why a target answered an envelope with something else, by the names in `neo.record.UNCOMPARED`."""
    agent = b"".join(values(headers, b"requestmirroragent")[:1]).lower()
    if agent == b"record":
        return "recording_agent"
    if error := _SANDBOX_ERROR.fullmatch(agent):
        return {b"key": "other_secret", b"expired": "expired", b"too_large": "too_large"}.get(error[1], "malformed")
    return "too_large" if status == 413 else "no_agent"
