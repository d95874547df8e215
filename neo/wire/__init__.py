"""HTTP/1 as it is on the wire: heads, framing, the tag, and a client that sends exactly what it is given."""

from neo.wire.capture import Allowance, Capture
from neo.wire.client import Client, Reply
from neo.wire.heads import RawHeaders, RequestHead
from neo.wire.selection import why_not_copied, with_copy_rules
from neo.wire.tag import Tag, copy_tag, is_stored_by, new_exchange, with_tag, with_tracking, without_tag
from neo.wire.target import Target, parse_target, trusting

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
