"""Withholds what cannot be masked, so that a failure never stores readable text."""

import logging
import traceback
from typing import TypeVar

from msgspec.structs import replace

from neo.http.body import UnreadableBody
from neo.masking.head import to_utf8
from neo.masking.hit import Hit, Reason
from neo.masking.tokens import MakeToken
from neo.record import Message, Record, Withheld
from neo.secret import MaskKey

FAILED = "masker failed"

log = logging.getLogger(__name__)
M = TypeVar("M", bound=Message)


class Withholder:
    def __init__(self, key: MaskKey) -> None:
        self._key = key
        self._logged_failures: set[str] = set()

    def withhold(self, message: M, mirror_id: str, reason: str, data: bytes) -> M:
        digest = self._key.body_digest(mirror_id)
        digest.update(data)
        return replace(message, body=None, body_base64=None, withheld=Withheld(reason, len(data), digest.hexdigest()))

    def mask_everything(self, record: Record, make_token: MakeToken, cause: str) -> Record:
        """Replace the URL, every header value and the error with tokens. This is for a head that cannot be masked."""

        def token_for(text: str) -> str:
            return make_token(Hit(0, 0, Reason("value", cause), to_utf8(text))).decode()

        def mask_message(message: M) -> M:
            headers, trailers = (
                [(name, token_for(value)) for name, value in lines] for lines in (message.headers, message.trailers)
            )
            message = replace(message, headers=headers, trailers=trailers)
            data = message.body_base64 or to_utf8(message.body or "")
            return self.withhold(message, record.id, cause, data) if data else message

        return replace(
            record,
            request=replace(mask_message(record.request), url=f"/{token_for(record.request.url)}"),
            response=record.response and mask_message(record.response),
            error=record.error and token_for(record.error),
        )

    def reason_of(self, error: Exception) -> str:
        if isinstance(error, UnreadableBody):
            return error.reason
        self._log_failure(error)
        return FAILED

    def _log_failure(self, error: Exception) -> None:
        """Log each failing line of code once. Leave out the error's message, which may quote the body."""
        frame, line = list(traceback.walk_tb(error.__traceback__))[-1]
        place = f"{type(error).__name__} in {frame.f_code.co_name}, line {line}"
        if place not in self._logged_failures:
            self._logged_failures.add(place)
            log.error("masking failed (%s), so content was withheld: this is a bug in Neo; please report it", place)
