"""Records for tests, with all that a test does not care about filled in."""

import hashlib
import json
from datetime import UTC, datetime

from neo.mirror_id import made_at, new_id
from neo.record import FORMAT, Record, Request, Response

START = datetime(2026, 1, 5, 10, 17, tzinfo=UTC)


def an_id(number=0, at=START):
    """The same id for the same number, one millisecond after the last."""
    return new_id(at.timestamp() + number / 1000, entropy=hashlib.sha256(str(number).encode()).digest())


def a_response(body="", status=200, content_type=None, headers=()):
    """Text is HTML unless told otherwise, and a dict or a list is JSON."""
    if isinstance(body, dict | list):
        body, content_type = json.dumps(body), content_type or "application/json"
    content = {"body_base64": body} if isinstance(body, bytes) else {"body": body}
    return Response(status=status, headers=[("Content-Type", content_type or "text/html"), *headers], **content)


def a_record(side="BASE", id=None, path="/", response=None, **fields):
    id = id or an_id()
    defaults = {
        "pool": "shop",
        "host": f"{side.lower()}-1",
        "started_at": datetime.fromtimestamp(made_at(id), UTC),
        "request": Request(method="GET", url=f"http://shop.test{path}", headers=[("Host", "shop.test")]),
        "response": response or (None if "error" in fields else a_response()),
    }
    return Record(format=FORMAT, id=id, side=side, **(defaults | fields))
