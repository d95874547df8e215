"""Masks a whole record."""

import hashlib
import re
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from neo.content import UnreadableBody, read_body
from neo.mask_token import TOKEN
from neo.masking.key import MaskKey
from neo.record import Message, Record, Withheld
from neo.rules.mask import MaskRules

M = TypeVar("M", bound=Message)
_NAMES = "password|secret|token|csrf|session|email|phone|authorization|api.?key"
_NAME = re.compile(_NAMES, re.IGNORECASE)
_PAIR = re.compile(rf'(?:({_NAMES})(?:": ?"|=(?!")))([^"&;<>\s\\]+)', re.IGNORECASE)
_EMAIL = re.compile(r"\b[\w.+-]{1,64}@[\w-]{1,63}(?:\.[a-z]{2,20})+")


class Masker:
    def __init__(self, rules: MaskRules, key: MaskKey) -> None:
        self._key = key
        self._rules_name = hashlib.sha256(msgspec.json.encode(rules)).hexdigest()[:12]

    def mask(self, record: Record) -> Record:
        return replace(
            record,
            request=replace(self._message(record.request, record.id), url=self._text(record.request.url, record.id)),
            response=record.response and self._message(record.response, record.id),
            mask_key=record.mask_key or self._key.name,
            mask_rules=self._rules_name,
        )

    def refresh(self, record: Record) -> Record:
        return record if record.mask_rules == self._rules_name else self.mask(record)

    def _token(self, name: str, value: str, mirror_id: str) -> str:
        kind = re.sub("[^a-z]", "", name.lower())
        digest = self._key.value_digest(mirror_id, value.encode()).decode()
        return value if TOKEN.fullmatch(value) else f"neo_{kind}_string_{digest}"

    def _text(self, text: str, mirror_id: str) -> str:
        text = _PAIR.sub(lambda m: m[0].removesuffix(m[2]) + self._token(m[1], m[2], mirror_id), text)
        return _EMAIL.sub(lambda m: self._token("email", m[0], mirror_id), text)

    def _message(self, message: M, mirror_id: str) -> M:
        headers = [
            (k, self._token(name[0], v, mirror_id) if (name := _NAME.search(k)) else self._text(v, mirror_id))
            for k, v in message.headers
        ]
        message = replace(message, headers=headers)
        if message.withheld:
            return message
        try:
            body, reason = read_body(message), "binary"
        except UnreadableBody as error:
            body, reason = message.body_base64 or b"", error.reason
        if isinstance(body, str):
            return replace(message, body=self._text(body, mirror_id), body_base64=None)
        digest = self._key.body_digest(mirror_id)
        digest.update(body)
        return replace(message, body=None, body_base64=None, withheld=Withheld(reason, len(body), digest.hexdigest()))
