"""Follows a visit on a build that issues its own cookies, tokens and ids. It does no I/O and has no clock.

The *reference* is the side whose values the visitor holds: N, or a recording. A *target* is a build that gets copies.
Keep one `ValueMap` for each visit and target, and take the visit's steps in order:

    values = ValueMap(rules.visits, rules.mirror.rewrite, made)  # The visits of a target share one `MadeIds`.
    head, body = values.rewrite(head, body)          # Before the copy is sent.
    record = values.follow(reference, record, key)   # After both replies, and before masking.

- `rewrite` puts the target's values in place of the reference's. It returns the same `body` object if that has none.
  A new body is framed by `Content-Length` and has no trailers, so it is also the body for the wire.
- `follow` takes the unmasked records of both sides, and learns what they newly issued. It returns the target's record
  with the reference's values in place of its own, and counts them in `mapped_values`.
- `size` estimates a map's bytes. Past 256 KB of mapped values, it forgets those that were used longest ago, and
  counts them in `evicted`. It holds secrets: never log or store it.
- `issued_credentials(request, response)` and `carried_credentials(request)` tell visitors apart.

All of these read whole bodies, so keep them off the path of production's requests. The caller sets the record's
`visit` (from `new_visit_id`), `step` and `unfollowed` (a name in `neo.record.UNFOLLOWED`), on every side that it
stores. A step that is not followed needs only its BASE record. Send copies with `Copy.in_visit`.
"""

import secrets

from neo.visits.credentials import FORGERY_GUARD, Credential, carried_credentials, issued_credentials
from neo.visits.pairs import MadeIds
from neo.visits.value_map import ValueMap
from neo.visits.writes import is_mutation, is_write

__all__ = [
    "FORGERY_GUARD",
    "Credential",
    "MadeIds",
    "ValueMap",
    "carried_credentials",
    "is_mutation",
    "is_write",
    "issued_credentials",
    "new_visit_id",
]


def new_visit_id() -> str:
    """The id is random, so it says nothing about the visitor."""
    return secrets.token_hex(8)
