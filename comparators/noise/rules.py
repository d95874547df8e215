"""The built-in noise rules. Each needs both a name and a shape, so a price is never noise for looking like an id.

A value is first checked whole, by its own name. If no rule matches, both texts are split into words, and each word that
differs is checked by the text just before it. Every pattern here is bounded, so the time is linear in the text.
"""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from neo.comparators.noise import assets
from neo.comparators.noise.random_words import is_id
from neo.comparators.noise.relative_times import RELATIVE_TIME, has_only_aged
from neo.comparators.noise.timestamps import (
    TIMESTAMP,
    are_both_current_time,
    are_times_of_one_write,
    with_noon_in_digits,
)
from neo.difference import Piece
from neo.mask_token import TOKEN

CSRF = "a CSRF token"
NONCE = "a nonce"
SESSION = "a fresh session id"
REQUEST_ID = "a request or trace id"
TIMING = "the time that the server took"
NOW = "a timestamp near the time of the exchange"
WRITTEN = "the time at which each build performed the same write"
AGED = "a relative time that has moved on"
ASSET_HASH = "the hash in an asset's URL"
OWN_HOST = "each side's own host"
SERVER_NAME = "the name of a server"
CACHE_STATE = "the state of a cache"
RATE_LIMIT = "a rate limit's counter"
GUESSED_NOISE = frozenset((CSRF, NONCE, SESSION, REQUEST_ID, TIMING, SERVER_NAME, CACHE_STATE, RATE_LIMIT))
"""These reasons are guessed from a name and a shape. A control that agrees with N overrules them."""
COINCIDING_NOISE = frozenset((TIMING, CACHE_STATE, RATE_LIMIT))
"""These have so few values that N and the control often agree by chance."""
DISTINCT_NOISE = frozenset((CSRF, NONCE, SESSION, REQUEST_ID, ASSET_HASH))
"""These tell replies or files apart, so N+1 may not have one value where N has many."""

_OPERATIONS = (
    "query|queries|response|request|processing|process|execution|exec|render|rendering|generation|gen|search"
    "|db|sql|load|page|compute|eval|cpu|wall"
)
_UNIT = "ms|msec|millis|milliseconds|us|micros|ns|nanos|s|sec|secs|seconds"
# Each pattern must match the end of a name that has been split into lower-case words.
_NAMES = {
    CSRF: "(?:csrf|xsrf)[a-z ]{0,24}|(?:authenticity|verification|forgery|form|antiforgery) ?token|form key"
    "|form build id|view ?state|event ?validation",
    NONCE: "(?:wp)?nonce",
    SESSION: "(?:j|php|asp net )?sess(?:ion)? ?(?:id|key|token)?|sid",
    REQUEST_ID: "(?:request|req|trace|span|correlation|cf|rid) ?(?:id|uuid|guid)(?: 2)?|traceparent|tracestate"
    "|traceresponse|(?:sentry|cloud) trace(?: context)?|cf ray|ray id|amz id 2|azure ref|x varnish|x vercel id|b 3"
    "|idempotency key",
    TIMING: f"(?:took|elapsed|latency|q ?time|time taken|(?:{_OPERATIONS}) ?(?:time|duration))(?: time)?(?: in)?"
    f"(?: (?:{_UNIT}))?|(?:{_OPERATIONS}) (?:{_UNIT})|x runtime|upstream service time",
}
_NAME_RULES = [(reason, re.compile(rf"(?:^| )(?:{names})$")) for reason, names in _NAMES.items()]
_EXPIRY = re.compile(r"(?:^| )(?:exp|expires?|expiry|expiration|valid until|not after|deadline|reset)(?: |$)")
_NAME_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_REASON_BY_TOKEN_KIND = {"csrf": CSRF, "session": SESSION}
ID_TOKEN_KINDS = frozenset(_REASON_BY_TOKEN_KIND)

_DIGITS = re.compile(r"\d+(?:\.\d+)?(?:e-\d+)?")
_DURATION = re.compile(rf"\d{{1,9}}(?:\.\d+)?(?:e-\d+)? ?(?:{_UNIT}|µs)?")
_NUMERIC_NAME = re.compile(r"(?:^| )(?:id|number|no|count|total|phone)$")

_NAME_BEFORE_A_TIME = r"[A-Za-z_-]{1,40}[_-](?=20\d{6}[_-]?\d{6}\b)"  # As in `export-20260105-101759.csv`.
_WORD = re.compile(
    rf"((?=[\w+-])(?:(?=\d)(?:{TIMESTAMP}|\d+\.\d+(?:e-\d+)?|\d+(?=[mµnu]?s\b))"
    rf"|{_NAME_BEFORE_A_TIME}|[\w+]+(?:-[\w+]+)*))"
)
_NAME_BEFORE = re.compile(r"""\b((?:\w{2,12} )?[\w.-]{2,40})\\?["'\]]{0,2}(?: ?[=:,] ?|%3D| )\\?["']?$""")
_NAMED_SECRET = re.compile(r"""(?i)((?:nonce|[cx]srf[\w-]{0,20})\\?["']?(?:-| ?[=:] ?\\?["']?))([\w+/=.:-]{8,512})""")
_TIMING_BEFORE = re.compile(
    r"(?i)(?:\b(?:took|elapsed|latency|(?:generated|rendered|loaded|processed|executed|served|completed|built|found"
    rf"|results?|queries|created) in|(?:{_OPERATIONS}|server|template) ?(?:time|duration)?:"
    rf"|(?:{_OPERATIONS}) time)\W{{0,3}}|results? \(|\bdur=)$"
)
_TIME_UNIT_AFTER = re.compile(r"(?i) ?(?:[mµnu]?s|m?secs?|(?:milli|micro)?seconds?)\b")
_SECONDS_AFTER = re.compile(r"(?i) ?(?:s|secs?|seconds?)\b")
_CONTEXT_CHARS = 60
_MAX_KNOWN_PAIRS = 8


@dataclass
class NoiseRules:
    """Applies the rules to one pair. Once a value is known as noise by its name, it is noise wherever it recurs."""

    base_time: float
    new_time: float
    in_visit: bool = False
    known_pairs: dict[tuple[str, str], str] = field(default_factory=dict)

    def reason(self, name: str, base: str, new: str) -> str | None:
        """Return why this change of the value called `name` is noise, or None if it is not."""
        if reason := self.known_pairs.get((base, new)) or self._reason_by_name(name, base, new):
            return reason
        if name == "integrity" and assets.are_integrity_hashes(base, new):
            return ASSET_HASH
        return self._reason_in_text(name, base, new)

    def reason_for_piece(self, name: str, text: str, piece: Piece) -> str | None:
        """Return why the piece would be noise if nothing else in N's `text` had changed."""
        end = piece.start + len(piece.base)
        before, after = text[max(0, piece.start - _CONTEXT_CHARS) : piece.start], text[end : end + _CONTEXT_CHARS]
        return self._reason_in_text(name, before + piece.base + after, before + piece.new + after)

    def _reason_in_text(self, name: str, base: str, new: str) -> str | None:
        if base == new or assets.differ_only_in_hash_query(base, new):
            return ASSET_HASH
        reasons = []
        for (base_known, new_known), reason in self.known_pairs.items():
            if len(base_known) >= 8 and base_known in base and new_known in new:
                base, new = base.replace(base_known, "0"), new.replace(new_known, "0")
                reasons.append(reason)
        if base != new:
            base, new = self._without_secrets(base, new, reasons)
        if base != new:
            base, new = self._without_relative_times(base, new, reasons)
        if base != new:
            base, new = with_noon_in_digits(base), with_noon_in_digits(new)
            if base == new or not self._are_all_words_noise(name, base, new, reasons):
                return None
        return reasons[0]

    def _reason_by_name(self, name: str, base: str, new: str) -> str | None:
        reason = noise_reason_for_name(name)
        first, second = TOKEN.fullmatch(base), TOKEN.fullmatch(new)
        if first and second:
            if first["type"] != second["type"] or _is_placeholder_on_one_side(base, new):
                return None
            reason = reason or (_REASON_BY_TOKEN_KIND.get(first["kind"]) if first["kind"] == second["kind"] else None)
            # A numeric session is the id of a database row, such as a conference session.
            is_session_id = first["type"] == "string" and first["kind"] in _REASON_BY_TOKEN_KIND
            return None if reason == TIMING or (reason == SESSION and not is_session_id) else reason
        if reason == TIMING:
            return reason if _DURATION.fullmatch(base) and _DURATION.fullmatch(new) else None
        if reason is None or not (is_id(base) and is_id(new)) or not 0.5 < len(base) / len(new) < 2:
            return None
        self._remember(base, new, reason)
        return reason

    def _without_secrets(self, base: str, new: str, reasons: list[str]) -> tuple[str, str]:
        """Replace each named nonce or CSRF token as a whole, because base64 would be split into several words."""
        lowered = base.lower()
        if "nonce" not in lowered and "srf" not in lowered:
            return base, new
        base_parts, new_parts = _NAMED_SECRET.split(base), _NAMED_SECRET.split(new)
        if len(base_parts) != len(new_parts):
            return base, new
        for at in range(2, len(base_parts), 3):
            name = "nonce" if "nonce" in base_parts[at - 1].lower() else "csrf"
            if base_parts[at] != new_parts[at] and (
                reason := self._reason_by_name(name, base_parts[at], new_parts[at])
            ):
                base_parts[at] = new_parts[at] = "0"
                reasons.append(reason)
        return "".join(base_parts), "".join(new_parts)

    def _without_relative_times(self, base: str, new: str, reasons: list[str]) -> tuple[str, str]:
        if "ago" not in base and "now" not in base:
            return base, new
        base_parts, new_parts = RELATIVE_TIME.split(base), RELATIVE_TIME.split(new)
        if len(base_parts) != len(new_parts):
            return base, new
        for at in range(1, len(base_parts), 2):
            if has_only_aged(base_parts[at], new_parts[at], self.new_time - self.base_time):
                base_parts[at] = new_parts[at] = "0"
                reasons.append(AGED)
        return "".join(base_parts), "".join(new_parts)

    def _are_all_words_noise(self, name: str, base: str, new: str, reasons: list[str]) -> bool:
        base_parts, new_parts = _WORD.split(base), _WORD.split(new)
        if base_parts[::2] != new_parts[::2]:
            return False
        at = 0
        for base_part, new_part in zip(base_parts, new_parts, strict=True):
            end = at + len(base_part)
            if base_part != new_part:
                reason = self._reason_for_word(
                    name, base_part, new_part, base[max(0, at - _CONTEXT_CHARS) : at], base[end : end + _CONTEXT_CHARS]
                )
                if reason is None:
                    return False
                reasons.append(reason)
            at = end
        return True

    def _reason_for_word(self, own_name: str, base: str, new: str, before: str, after: str) -> str | None:
        name = _name_at_end(before)
        if base[0].isdigit():
            if _DIGITS.fullmatch(base) and _DIGITS.fullmatch(new) and _is_timing(before or own_name, after):
                # A server does not report tens of whole seconds: "the winner took 59 seconds" is content.
                return None if base.isdigit() and len(base) > 1 and _SECONDS_AFTER.match(after) else TIMING
            names = name_words(f"{own_name} {name}")
            is_expiry = _EXPIRY.search(names) is not None
            if not _NUMERIC_NAME.search(names):
                if are_both_current_time(base, new, self.base_time, self.new_time, may_be_ahead=is_expiry):
                    return NOW
                if self.in_visit and are_times_of_one_write(base, new, self.base_time):
                    return WRITTEN
        if assets.are_versions_in_query(base, new, before) or assets.are_hashes_in_file_name(base, new, before, after):
            return ASSET_HASH
        if assets.are_build_folders(base, new, before, after):
            self._remember(base, new, ASSET_HASH)
            return ASSET_HASH
        return self.known_pairs.get((base, new)) or self._reason_by_name(name, base, new)

    def _remember(self, base: str, new: str, reason: str) -> None:
        if len(self.known_pairs) < _MAX_KNOWN_PAIRS:
            self.known_pairs[base, new] = reason


@lru_cache(maxsize=4096)
def noise_reason_for_name(name: str) -> str | None:
    """Return the kind of noise that a value with this name usually is. Case and separators do not matter."""
    words = "csrf" if name == "_token" else name_words(name[-80:])  # Laravel's and Symfony's name for it.
    return next((reason for reason, names in _NAME_RULES if names.search(words)), None)


@lru_cache(maxsize=4096)  # The text before a value mostly comes from a template.
def _name_at_end(text: str) -> str:
    return named[1] if (named := _NAME_BEFORE.search(text)) else ""


def _is_placeholder_on_one_side(base: str, new: str) -> bool:
    """Masking gives a placeholder, such as `undefined` or `deleted`, another kind of token than a real id."""
    first, second = TOKEN.fullmatch(base), TOKEN.fullmatch(new)
    return bool(
        first and second and (first["kind"] in _REASON_BY_TOKEN_KIND) != (second["kind"] in _REASON_BY_TOKEN_KIND)
    )


def _is_timing(before: str, after: str) -> bool:
    return bool((_TIME_UNIT_AFTER.match(after) or before.endswith("dur=")) and _TIMING_BEFORE.search(before))


def name_words(name: str) -> str:
    return " ".join(_NAME_WORD.findall(name)).lower()
