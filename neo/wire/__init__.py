"""HTTP/1 as it is on the wire: heads, framing, the tag, and a client that sends exactly what it is given."""

from neo.capture.body_buffer import Allowance, Capture
from neo.capture.filters import why_not_copied, with_copy_rules
from neo.http.heads import RawHeaders, RequestHead
from neo.http.tag import Tag, copy_tag, is_stored_by, new_exchange, with_tag, with_tracking, without_tag
from neo.http.target import Target, parse_target, trusting
from neo.wire.client import Client, Reply

__all__ = [
    "Allowance",
    "Capture",
    "Client",
    "RawHeaders",
    "Reply",
    "RequestHead",
    "Tag",
    "Target",
    "copy_tag",
    "is_stored_by",
    "new_exchange",
    "parse_target",
    "trusting",
    "why_not_copied",
    "with_copy_rules",
    "with_tag",
    "with_tracking",
    "without_tag",
]
