"""A worker's part in visits: it decides whose requests are sampled, and tells the visits process of them."""

from typing import TYPE_CHECKING, NamedTuple

from neo.capture.decision import Conditions, Decision, Pass, Policy
from neo.capture.metrics import BY_CHOICE_CAUSES
from neo.capture.sampling import is_sampled
from neo.capture.visits.digests import CredentialTable, Digest
from neo.capture.visits.events import Answered, EventSink, Missed
from neo.http.heads import SAFE_METHODS, RequestHead
from neo.http.tag import new_exchange_id

if TYPE_CHECKING:
    from neo.capture.visits.credentials import CredentialReader


class Visitor(NamedTuple):
    """What the head of a request says about its sender."""

    carried: list[Digest]
    was_sampled: bool


class VisitEntry:
    def __init__(self, table: CredentialTable, events: EventSink, reader: "CredentialReader") -> None:
        self.table = table
        self.events = events
        self.reader = reader

    def recognise(self, head: RequestHead) -> Visitor:
        carried = self.reader.in_request_head(head)
        return Visitor(carried, any(map(self.table.is_sampled, carried)))

    def conditions_for(self, visitor: Visitor, head: RequestHead, policy: Policy, conditions: Conditions) -> Conditions:
        """Only a new visitor is drawn. Below 100%, one with an unknown session has most likely lost the draw.

        That holds even if they have another cookie of a sampled visitor: a signed "Welcome back" may be the same.
        """
        sessions = [digest for digest in visitor.carried if digest.is_session]
        if visitor.was_sampled and (not sessions or any(map(self.table.is_sampled, sessions))):
            is_chosen = policy.percentage > 0
        elif any(map(self.table.shows_earlier_request, visitor.carried)):
            is_chosen = policy.percentage >= 100
        else:
            is_chosen = is_sampled(head.headers, policy.percentage, policy.rules, conditions.random)
        is_behind = conditions.masking_is_behind or self.events.is_behind
        return conditions._replace(visitor_is_sampled=is_chosen, masking_is_behind=is_behind)

    def note_decision(self, visitor: Visitor, head: RequestHead, decision: Decision) -> None:
        if not (isinstance(decision, Pass) and visitor.was_sampled):
            return
        if decision.cause != "unsampled" and ends_visit(head, decision.cause):
            ticket = new_exchange_id()
            self.events.put(Answered(ticket, visitor.carried, was_sampled=True))
            self.events.put(Missed(ticket, ends_visit=True))


def ends_visit(head: RequestHead, cause: str) -> bool:
    """Whether a visit needs a request that was not copied. Even a read may have shown a token for the next write."""
    is_left_out = cause in ("method", *BY_CHOICE_CAUSES) and cause != "rate_cap"
    return not (is_left_out and head.method in SAFE_METHODS)
