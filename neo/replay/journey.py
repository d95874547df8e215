"""Follows the visits of a recording on each build, for `neo replay --visits`."""

from dataclasses import dataclass, field, replace
from http import HTTPStatus

from msgspec import structs

from neo.capture.copies import Copy
from neo.http.heads import RawHeaders, values
from neo.http.urls import split_url
from neo.mask_token import TOKEN
from neo.record import Record, Request, Response, Side, header_text, text_headers
from neo.rules import Rules
from neo.secret import MaskKey
from neo.sources.saved_request import SavedRequest
from neo.visits import ValueMap, is_write, new_visit_id


@dataclass
class Journey:
    """One visit of the recording, which is the reference for every build."""

    rules: Rules
    key: MaskKey
    visit: str = field(default_factory=new_visit_id)
    step: int = 0
    left_at: str | None = None
    """The place of the write that no build answered as recorded."""
    issued_tokens: set[str] = field(default_factory=set)
    """The tokens in the replies of a masked recording."""
    _values: dict[Side, ValueMap] = field(default_factory=dict)

    def rewrite(self, copy: Copy, saved: SavedRequest) -> Copy:
        head = copy.head._replace(headers=_with_own_origin(copy, saved.origin))
        value_map = self._values.setdefault(copy.side, ValueMap(self.rules.visits, self.rules.mirror.rewrite))
        head, body = value_map.rewrite(head, copy.body)
        return replace(copy, head=head, body=body, wire_body=body, in_visit=True)

    def follow(self, saved: SavedRequest, records: list[Record]) -> list[Record]:
        """Learn from each build's record of one step, and return the records as they are to be stored."""
        self.step += 1
        if self.left_at is None and _has_left_recording(saved, records):
            self.left_at = saved.place
        headers = text_headers(saved.headers)
        request = Request(
            method=saved.method, url=header_text(saved.path), headers=headers, body_base64=saved.body or None
        )
        # With no saved reply, the cookies that a build sets are still sent back to it.
        reply = saved.response or Response(status=HTTPStatus.OK)
        self.issued_tokens.update(found[0] for found in TOKEN.finditer(f"{reply.headers} {reply.body}"))
        followed = (
            self._values[record.side].follow(structs.replace(record, request=request, response=reply), record, self.key)
            for record in records
        )
        unfollowed = "left_recording" if self.left_at else None
        return [structs.replace(record, visit=self.visit, step=self.step, unfollowed=unfollowed) for record in followed]


def _with_own_origin(copy: Copy, recorded: str) -> RawHeaders:
    """A check against CSRF compares `Origin` and `Referer` with `Host`."""
    own = b"%b://%b" % (copy.scheme.encode(), values(copy.head.headers, b"host")[0])
    return [
        (name, own + value[len(recorded) :])
        if recorded and name.lower() in (b"origin", b"referer") and split_url(header_text(value)).origin == recorded
        else (name, value)
        for name, value in copy.head.headers
    ]


def _has_left_recording(saved: SavedRequest, records: list[Record]) -> bool:
    """Whether a write that once succeeded was refused by all builds alike. A refused form comes back with a 200."""
    statuses = {record.response.status if record.response else None for record in records}
    if len(statuses) > 1 or not saved.status or not is_write(saved.method, header_text(saved.body)):
        return False
    status = statuses.pop()
    return saved.status < HTTPStatus.BAD_REQUEST and (status is None or status // 100 != saved.status // 100)
