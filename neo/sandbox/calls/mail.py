"""Reads a mail into JSON, without what differs in any two mails: the Message-ID, the date and the boundaries."""

import email
import email.policy
from email.message import EmailMessage
from typing import Any

from neo.sandbox.calls.values import hidden, to_bytes

_LEFT_OUT = ("message-id", "date", "mime-version", "dkim-signature", "content-type", "content-transfer-encoding")
_BODIES = {"text/plain": "text", "text/html": "html"}


def mail_values(ask: dict[str, Any]) -> dict[str, Any]:
    message = email.message_from_bytes(to_bytes(ask["message"]), policy=email.policy.default)
    # A header may come twice, and `Sender` may differ from the envelope's sender. All of them count.
    by_name: dict[str, list[object]] = {"sender": [ask["sender"]], "recipients": [sorted(ask["recipients"])]}
    for header, value in message.items():
        if header.lower() not in _LEFT_OUT:
            by_name.setdefault(header.lower(), []).append(str(value))
    values: dict[str, Any] = {name: found[0] if len(found) == 1 else found for name, found in by_name.items()}
    for part in message.walk():
        if part.is_multipart():
            continue
        name = _BODIES.get(part.get_content_type())
        if name and name not in values and not part.is_attachment():
            values[name] = _text(part)
        else:
            content = hidden(part.get_payload(decode=True))
            attachment = {"filename": part.get_filename(), "type": part.get_content_type(), "content": content}
            values.setdefault("attachments", []).append(attachment)
    return values


def _text(part: EmailMessage) -> object:
    try:
        return part.get_content().replace("\r\n", "\n")
    except LookupError:  # Its charset is unknown.
        return hidden(part.get_payload(decode=True))
