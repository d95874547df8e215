"""Recognises a request that both builds failed or turned away. Two equal errors say nothing about the page."""

from http import HTTPStatus

from neo.batch.pairing.call_tree import has_failed
from neo.http.urls import split_url
from neo.mask_token import tokens_to_placeholders
from neo.record import Record

_REFUSALS = (401, 403, 407)
# A login page may have any address, so every redirect counts.
REDIRECTS = (301, 302, 303, 307, 308)


def why_turned_away(base: Record, new: Record) -> str | None:
    """Returns why the pair is no evidence, if the request succeeded when it was recorded and now on neither build.

    Nor is it evidence if the request went out without one of its masked values, or if it failed on both builds.
    """
    if base.lacks_values or new.lacks_values:
        return "the request was replayed without a value that is masked: give it with --fill"
    # A stub only repeats N's failure, and the call that N+1 made is evidence all the same.
    if has_failed(base) and has_failed(new) and not new.stubbed:
        return "both builds failed, as with a 5xx: mend the route, or exclude it in [mirror]"
    recorded = base.recorded_status or new.recorded_status
    if not (recorded and base.response and new.response):
        return None
    succeeded = HTTPStatus.OK <= recorded < HTTPStatus.MULTIPLE_CHOICES or recorded == HTTPStatus.NOT_MODIFIED
    status = base.response.status
    if not succeeded or not all(
        each >= HTTPStatus.BAD_REQUEST or each in REDIRECTS for each in (status, new.response.status)
    ):
        return None
    answer = "a redirect, as to a login," if status in REDIRECTS else status
    advice = (
        "give credentials with --header" if status in (*_REFUSALS, *REDIRECTS) else "they may lack production's data"
    )
    return f"both builds answered with {answer} where the recording had a success: {advice}"


def unexplained_redirect(base: Record, new: Record) -> str | None:
    """Returns N's address without its query, if both builds redirect and nothing tells that production does too."""
    is_live = base.target is not None
    if is_live or base.recorded_status or new.recorded_status or not (base.response and new.response):
        return None
    if base.response.status not in REDIRECTS or new.response.status not in REDIRECTS:
        return None
    address = split_url(base.response.header("location") or "")
    return tokens_to_placeholders(address.origin + address.path)
