"""Searches a head or a body by all the rules that apply to its formats."""

from msgspec.structs import replace

from neo.http.body import MAX_BODY_BYTES, UnreadableBody, media_type, read_body
from neo.http.body_format import is_image, possible_formats
from neo.masking.by_name.csv_columns import column_hits
from neo.masking.by_name.forms import multipart_hits, query_hits
from neo.masking.by_rule import RuleFinder
from neo.masking.by_value.cut_word import last_word_hits
from neo.masking.document import Document, TextFinder
from neo.masking.head import Head, to_utf8
from neo.masking.names.matching import NameMatcher
from neo.masking.syntax import json_text
from neo.masking.withholding import M, Withholder
from neo.record import Message, Record
from neo.rules.mask import MaskRules


class Searcher:
    def __init__(self, rules: MaskRules, names: NameMatcher, withholder: Withholder) -> None:
        self._rules = rules
        self._names = names
        self._withholder = withholder
        self.text_finder = TextFinder(rules, names)
        self.rule_finder = RuleFinder(rules, names)

    def search_head(self, record: Record, *, already_masked: bool) -> tuple[Head, Document]:
        head = Head(record, self._names, strict=self._rules.strict)
        return head, Document(head.text, ["head"], self.text_finder, head.field_hits(), already_masked=already_masked)

    def search_body(
        self, message: M, mirror_id: str, as_sent: bool, *, already_masked: bool
    ) -> tuple[M, Document | None]:
        """Return the message and its searched body. With no text to search, the message is in its final form."""
        if message.withheld or not (message.body or message.body_base64):
            is_normalised = message.body_base64 is None and not message.body
            return (message if is_normalised else replace(message, body=None, body_base64=None)), None
        data = message.body_base64
        try:
            content, faults = read_body(message, as_sent=as_sent)
            message = with_faults(message, faults)
            if isinstance(content, bytes):
                if self._rules.keep_images and is_image(media_type(message), content):
                    return replace(message, body=None, body_base64=content), None
                return self._withholder.withhold(message, mirror_id, "binary", content), None
            data = to_utf8(content)
            return message, self.search_text(message, data, already_masked=already_masked)
        except Exception as error:
            return self._withholder.withhold(
                message, mirror_id, self._withholder.reason_of(error), data or to_utf8(message.body or "")
            ), None

    def search_text(self, message: Message, text: bytes, *, already_masked: bool) -> Document:
        if len(text) > MAX_BODY_BYTES:
            raise UnreadableBody("too large")
        formats = possible_formats(media_type(message), text)
        if "json" in formats and json_text.is_too_deep(text):
            raise UnreadableBody("too deep")
        strict = self._rules.strict
        hits = []
        if "form" in formats:
            hits += query_hits(text, 0, len(text), self._names, strict=strict)
        if "multipart" in formats:
            hits += multipart_hits(text, message.header("content-type") or "", self._names, strict=strict)
        if "csv" in formats:
            hits += column_hits(text, self._names, strict=strict)
        document = Document(text, formats, self.text_finder, hits, already_masked=already_masked)
        if rule_hits := self.rule_finder.find(text, formats):
            document.add(rule_hits)
        if message.cut:
            document.add(last_word_hits(text))
        return document


def with_faults(message: M, faults: tuple[str, ...]) -> M:
    return replace(message, faults=tuple(dict.fromkeys((*message.faults, *faults)))) if faults else message
