"""Finds values that are sensitive wherever they stand, such as e-mail addresses, card numbers and API keys.

The docs and the preview call these patterns shapes.
"""

import base64
import binascii
import re
from collections.abc import Callable
from typing import NamedTuple

from neo.masking.budget import metered, spend
from neo.masking.by_value import checksums
from neo.masking.by_value.display_names import display_name_hits
from neo.masking.by_value.local_phones import LOCAL_PHONE_PATTERN, local_phone
from neo.masking.by_value.one_time_links import ONE_TIME_LINK, ONE_TIME_LINK_PATTERN, link_secrets
from neo.masking.by_value.streets import STREET, STREET_PATTERN, addressee_hits, street
from neo.masking.hit import Hit, Reason, Span
from neo.masking.re2_search import Re2Search
from neo.masking.syntax.escapes import unescape_url
from neo.masking.syntax.own_escapes import is_in_url

EMAIL = Reason("email", "shape e-mail address")
URL_PASSWORD = Reason("password", "shape password in a URL")

# Letters of two bytes cover the Latin, Greek and Cyrillic scripts. Other scripts join words without a space.
_CJK_LETTER = rb"(?>\xe3[\x81-\x83]|[\xe4-\xed][\x80-\xbf])[\x80-\xbf]"
_DOMAIN_LABEL = rb"(?>(?>[A-Za-z0-9-]|[\xc3-\xd5][\x80-\xbf]){1,63}+|(?>%b){1,20}+)" % _CJK_LETTER
_DOMAIN = re.compile(
    rb"@(?:%b\.){1,8}((?>[A-Za-z]|[\xc3-\xd5][\x80-\xbf]){2,24}+|(?<=[\x80-\xbf]\.)(?>%b){2,3}+)"
    % (_DOMAIN_LABEL, _CJK_LETTER)
)
# Chinese, Japanese or Korean before `ada@` is a sentence. Directly before the `@`, or before digits, it is the mailbox.
_CJK_LOCAL_PART_BACKWARDS = re.compile(rb"(?>[\d._-]*+[\x80-\xbf](?>[\x81-\x83]\xe3|[\x80-\xbf][\xe4-\xed])){1,12}+")
_LOCAL_PART_BACKWARDS = re.compile(rb"(?>[\w.+%-]++|[\x80-\xbf][\xc3-\xd5]|'(?=[OoDd](?![A-Za-z])))++")
_URL_USER_BEFORE = re.compile(rb"""://[^\s/"'<>?#\\\xff:]*+:[^\s/"<>?#\\\xff]++\Z""")
_FILE_EXTENSIONS = frozenset(b"png jpg jpeg gif svg webp avif ico js mjs css map json woff".split())

_HEX_ID = re.compile(rb"[a-f]{2}\d+[a-f][0-9a-f]*")
_SPACE = rb"(?:[ +-]|\xc2\xa0)"
_DATE_AFTER_PLUS = re.compile(rb"\+(?:19|20)\d\d-(?:0[1-9]|1[0-2])-(?:[0-2]\d|3[01])(?:[ +][0-2]\d)?")
_DIGITS = re.compile(rb"\d+")
_ORDER_LABEL = re.compile(
    rb"(?:order|invoice|tracking|sku|gtin|ean|imei|timestamp)(?:s/|[\W_]?(?:number|no|id)?[\"' :=#/-]{1,4})\Z"
    rb'|"id": ?"?\Z',
    re.IGNORECASE,
)
_JWT_REST = re.compile(rb"(?:\.[\w-]*+){1,3}\.[\w-]++|\.[\w-]++\.")
_KEY_REST = re.compile(
    rb"""(?=[^"'`\xff]{16})(?>[^-"'`<\\\xff]++|\\[nr/u]|-(?!----)|<br\s?/?>)++(?:-----END[A-Z0-9 +]{1,40}-----)?"""
)
_API_KEYS = (
    rb"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    rb"(?:gh[pousr]|github_pat|npm|hf|shpat|shpss|whsec|dop_v1)_[A-Za-z0-9]{20}\w*",
    rb"[sr]k_(?:live|test)_\w{10,}",
    rb"(?:glpat|sk-ant|sk-proj|pypi-AgE|sq0atp|sq0csp)[\w-]{20,}",
    rb"sk-[A-Za-z0-9]{32,}",
    rb"xox[abeprs]-[\w-]{10,}",
    rb"AIza[\w-]{35}",
    rb"ya29\.[\w-]{20,}",
    rb"SG\.[\w-]{22}\.[\w-]{43}",
    rb"hooks\.slack\.com/services/[\w/]{20,}",
)


class ValuePattern(NamedTuple):
    reason: Reason
    pattern: bytes
    """The pattern finds candidates. It must not read far and then fail, or the search is no longer linear."""
    check: Callable[[bytes, int, int], list[Span]]
    """Takes the text and the span of a candidate, and returns the spans to mask."""


def find_patterns(text: bytes) -> list[Hit]:
    hits = _emails(text) if ord("@") in text else []
    position = 0
    while candidate := _CANDIDATES.first(text, position):
        start, end = candidate
        spend(10 + (end - start) // 8)
        position = max(start + 1, end - 24)  # A candidate's end may be the beginning of something else.
        for value_pattern, compiled in _COMPILED:
            if (found := compiled.match(text, start, end + 1)) and (spans := value_pattern.check(text, *found.span())):
                for first, last in spans:
                    hits.append(_hit(text, first, last, value_pattern.reason))
                if value_pattern.reason is STREET:
                    hits += addressee_hits(text, start)
                position = max(position, spans[-1][1] - len(b"Bearer"))
                break
    return hits


def basic_credentials(encoded: bytes) -> bytes | None:
    """Return `user:password` if the text is the Base64 of such a pair."""
    try:
        decoded = base64.b64decode(encoded + b"==")
        return decoded if b":" in decoded and decoded.decode().isprintable() else None
    except (binascii.Error, UnicodeError):
        return None


def _hit(text: bytes, start: int, end: int, reason: Reason) -> Hit:
    value = text[start:end]
    if value.isdigit() and _is_json_number(text, start, end):
        return Hit(start, end, reason, value, b"number", b'"')
    if reason is STREET and is_in_url(text, start):  # Only there is `+` a space.
        value = value.replace(b"+", b" ")
    return Hit(start, end, reason, unescape_url(value) if reason in (URL_PASSWORD, ONE_TIME_LINK) else value)


def _is_json_number(text: bytes, start: int, end: int) -> bool:
    before, after = text[max(start - 4, 0) : start].rstrip(), text[end : end + 1]
    return before.endswith((b'":', b'" :')) or before[-1:] + after in (b"[]", b"[,", b",]")


def _emails(text: bytes) -> list[Hit]:
    """Search outwards from each `@`. A pattern that begins with the local part is quadratic on a long word."""
    spend(text.count(b"@") // 4)
    hits = []
    end = 0
    for domain in metered(_DOMAIN.finditer(text), 4):
        at = domain.start()
        before = text[max(at - 256, end) : at]
        backwards = before[::-1]
        local = _CJK_LOCAL_PART_BACKWARDS.match(backwards) or _LOCAL_PART_BACKWARDS.match(backwards)
        if local is None or domain[1].lower() in _FILE_EXTENSIONS:
            continue
        start = at - local.end()
        is_url_password = b"://" in before and _URL_USER_BEFORE.search(before)
        if is_url_password or text[start:at] == b"git":  # `git@host` is the address of a repository.
            continue
        end = domain.end()
        if text[start - 1 : start] == b"<" and text[end : end + 1] == b">":
            hits += display_name_hits(text, start, end)
        hits.append(Hit(start, end, EMAIL, text[start:end]))
    return hits


def _whole_match(text: bytes, start: int, end: int) -> list[Span]:
    return [(start, end)]


def _is_part_of_longer_number(text: bytes, start: int, end: int) -> bool:
    """Whether digits are part of something longer, such as a UUID, an order number or a decimal."""
    after = text[end : end + 2]
    if after[:1].isalnum() or (after[:1] in (b"-", b".") and after[1:].isdigit()):
        return True
    return start > 1 and text[start - 1 : start] in (b"-", b".") and text[start - 2 : start - 1].isdigit()


def _plain_card(text: bytes, start: int, end: int) -> list[Span]:
    start += len(text[start:end].rstrip(b"0123456789"))
    if _is_part_of_longer_number(text, start, end) or not checksums.is_card(text[start:end]):
        return []
    return [] if _ORDER_LABEL.search(text, max(start - 24, 0), start) else [(start, end)]


def _grouped_cards(text: bytes, start: int, end: int) -> list[Span]:
    groups = list(metered(_DIGITS.finditer(text, start, end), 8))
    spans = []
    index = 0
    while index < len(groups) - 2:
        for size in (4, 5, 3):
            part = groups[index : index + size]
            first, last = part[0].start(), part[-1].end()
            is_part = b"-" in text[first:last] and _is_part_of_longer_number(text, first, last)
            if len(part[0][0]) == 4 and not is_part and checksums.is_card(b"".join(group[0] for group in part)):
                spans.append((first, last))
                index += size - 1
                break
        index += 1
    return spans


def _iban(text: bytes, start: int, end: int) -> list[Span]:
    length = checksums.IBAN_LENGTHS[text[start : start + 2].upper()]
    found = re.compile(rb"(?:%b?[A-Za-z0-9]){%d}(?![A-Za-z0-9])" % (_SPACE, length)).match(text, start)
    if found is None:
        return []
    compact = re.sub(_SPACE, b"", found[0])
    # One random id in 97 has an IBAN's checksum, and so does the end of a UUID.
    return [found.span()] if checksums.is_iban(compact) and not _HEX_ID.fullmatch(compact) else []


def _ssn(text: bytes, start: int, end: int) -> list[Span]:
    area, group, serial = text[start:end].split(b"-")
    is_issued = area not in (b"000", b"666") and area < b"900" and group != b"00" and serial != b"0000"
    is_order = _ORDER_LABEL.search(text, max(start - 24, 0), start)
    return [(start, end)] if is_issued and not is_order and not _is_part_of_longer_number(text, start, end) else []


def _phone(text: bytes, start: int, end: int) -> list[Span]:
    if text[start - 1 : start].isalnum():  # This is `1e+10`, a time zone, a build number or a space in a query.
        return []
    if _DATE_AFTER_PLUS.fullmatch(text, start, end):  # In a query, as in `10:20,+2026-12-31`.
        return []
    count, last = len(text[start:end].translate(None, b"+ .()-\xc2\xa0")), end
    if count > 13:
        count, last = _leading_phone(text, start, end)
    number = text[start:last]
    is_amount = number.count(b".") == 1 and number[1:].replace(b".", b"").isdigit() and number.index(b".") > 2
    return [(start, last)] if count >= 8 and not is_amount else []


def _local_phone(text: bytes, start: int, end: int) -> list[Span]:
    return [] if _ORDER_LABEL.search(text, max(start - 24, 0), start) else local_phone(text, start, end)


def _leading_phone(text: bytes, start: int, end: int) -> tuple[int, int]:
    """Return the digit count and the end of the phone number that begins a longer run of digits."""
    count = 0
    last = start
    for group in _DIGITS.finditer(text, start, end):
        digits = count + len(group[0])
        # What follows a whole number after a space is something else, such as a date.
        begins_next_value = count >= 11 and len(group[0]) > 3 and text[last : last + 1] == b" "
        if digits > 15 or begins_next_value:
            break
        count, last = digits, group.end()
    return count, last


def _jwt(text: bytes, start: int, end: int) -> list[Span]:
    rest = _JWT_REST.match(text, end)
    return [(start, rest.end())] if rest else []


def _bearer(text: bytes, start: int, end: int) -> list[Span]:
    credential = text[start + len(b"bearer ") : end].rstrip(b".")
    is_word = re.fullmatch(rb"[A-Za-z][a-z_]{0,18}=?", credential)
    start += len(b"bearer ")
    return [] if is_word else [(start, start + len(credential))]


def _basic(text: bytes, start: int, end: int) -> list[Span]:
    start += len(b"basic ")
    candidates = (text[start:end], text[start:end].partition(b"/")[0])  # In a path, another segment may follow.
    return [(start, start + len(encoded)) for encoded in candidates if basic_credentials(encoded)][:1]


def _private_key(text: bytes, start: int, end: int) -> list[Span]:
    rest = _KEY_REST.match(text, end)
    return [(start, rest.end())] if rest else []


def _url_password(text: bytes, start: int, end: int) -> list[Span]:
    return [(text.index(b":", start + 3) + 1, end - 1)]


_PATTERNS = (
    ValuePattern(
        Reason("phone", "shape international phone number"),
        rb"\+[1-9](?:(?:[ .()-]{1,2}|\)?\+\(?|\xc2\xa0)?\d){7,18}",
        _phone,
    ),
    ValuePattern(Reason("card", "shape card number"), rb"(?:^|[^0-9a-fA-F.]|[^0-9]\.)[2-6]\d{13,18}\b", _plain_card),
    ValuePattern(Reason("card", "shape card number"), rb"\b\d{4}(?:(?:\.|%b)\d{3,6}){2,}\b" % _SPACE, _grouped_cards),
    ValuePattern(
        Reason("bank", "shape IBAN"),
        rb"\b(?i:%b)\d\d%b?[A-Za-z0-9]{4}" % (b"|".join(checksums.IBAN_LENGTHS), _SPACE),
        _iban,
    ),
    ValuePattern(Reason("nationalid", "shape SSN"), rb"\b\d{3}-\d\d-\d{4}\b", _ssn),
    ValuePattern(Reason("jwt", "shape JWT"), rb"eyJ[\w-]{8,}", _jwt),
    ValuePattern(Reason("auth", "shape bearer credential"), rb"\b(?i:bearer)[ +][\w.~+/-]{8,}=*", _bearer),
    ValuePattern(Reason("auth", "shape basic credential"), rb"\b(?i:basic)[ +][A-Za-z0-9+/]{4,}={0,2}", _basic),
    ValuePattern(
        Reason("key", "shape private key"),
        rb"-----BEGIN[ +](?:[A-Z0-9]{1,12}[ +])?PRIVATE[ +]KEY(?:[ +]BLOCK)?-----",
        _private_key,
    ),
    ValuePattern(Reason("key", "shape API key"), rb"\b(?:%b)" % b"|".join(_API_KEYS), _whole_match),
    ValuePattern(URL_PASSWORD, rb"""://[^\s/"'<>?#\\\xff:]*:[^\s/"<>?#\\\xff]+@""", _url_password),
    ValuePattern(Reason("phone", "shape local phone number"), LOCAL_PHONE_PATTERN, _local_phone),
    ValuePattern(ONE_TIME_LINK, ONE_TIME_LINK_PATTERN, link_secrets),
    ValuePattern(STREET, STREET_PATTERN, street),
)
_CANDIDATES = Re2Search(b"|".join(value_pattern.pattern for value_pattern in _PATTERNS))
_COMPILED = [(value_pattern, re.compile(value_pattern.pattern)) for value_pattern in _PATTERNS]
