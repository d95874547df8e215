"""Applies the `[mirror]` rules: which requests may be copied, and how a copy is changed."""

import re
from collections.abc import Collection, Sequence

from neo.capture.matching.body import RequestBody
from neo.capture.matching.request import DecodedRequest, body_matches
from neo.http.agent import is_agent_path
from neo.http.heads import RawHeaders, RequestHead, is_event_stream, tokens, values
from neo.http.signatures import signed_headers
from neo.http.tag import has_room_for_tag
from neo.http.urls import split_url
from neo.record import Side
from neo.rules.mirror import Filter, MirrorRules
from neo.rules.rewrite import find_rewrite
from neo.rules.table import toml_value_text

_NEVER_COPIED_QUERY_KEYS = frozenset({"token", "ticket", "otp", "samlart"})
_NEVER_COPIED_PATH_WORDS = re.compile("logout|callback|unsubscribe")
_WEB_URL = re.compile(rb"(?i)(https?://)([^/?#]*)")


def may_post_queries(head: RequestHead, rules: MirrorRules) -> bool:
    """Whether an `include` rule for GraphQL queries covers this POST. A query is a read, so it counts as a GET."""
    if head.method != b"POST" or not (for_queries := [rule for rule in rules.include if rule.is_for_queries]):
        return False
    return any(map(DecodedRequest(head).head_matches, for_queries))


def awaits_body(head: RequestHead, rules: MirrorRules) -> bool:
    """Whether a body will come, and a rule cannot choose the request without it."""
    if not (rules.include or rules.exclude):
        return False
    lengths = tokens(head.headers, b"content-length")
    has_body = bool(tokens(head.headers, b"transfer-encoding")) or any(map(int, lengths))
    for_bodies = (rule for rule in (*rules.include, *rules.exclude) if rule.reads_body)
    return has_body and any(map(DecodedRequest(head).head_matches, for_bodies))


def copy_skip_reason(
    head: RequestHead, rules: MirrorRules, body: bytes | None = b"", *, only_queries: bool = False
) -> str | None:
    """Return `filter`, `upgrade`, `event_stream` or `one_time_credential`, or None if the request may be copied.

    `body` is None while it is awaited, and is then assumed to be one that the rules choose. What is unclear in a body
    matches every `exclude` and no `include`. With `only_queries`, only the rules for GraphQL queries can include.
    """
    if is_agent_path(head.path):  # A visitor must reach neither agent through a copy or a capture.
        return "filter"
    request = DecodedRequest(head)
    included: list[Filter] = []
    if rules.include or rules.exclude:
        content = None if body is None else RequestBody(head, body, request.query)
        includes = (rule for rule in rules.include if rule.is_for_queries or not only_queries)
        included = [rule for rule in includes if _matches(rule, request, content, excludes=False)]
        is_excluded = any(_matches(rule, request, content, excludes=True) for rule in rules.exclude)
        if is_excluded or (rules.include and not included):
            return "filter"
    if values(head.headers, b"upgrade") or head.method == b"CONNECT":
        return "upgrade"
    if is_event_stream(head.headers, b"accept"):
        return "event_stream"
    return "one_time_credential" if _has_one_time_credential(request, included) else None


def _matches(rule: Filter, request: DecodedRequest, content: RequestBody | None, *, excludes: bool) -> bool:
    if not request.head_matches(rule):
        return False
    if content is None:
        return not (excludes and rule.reads_body)
    return not rule.reads_body or body_matches(rule, content, if_unclear=excludes)


def _has_one_time_credential(request: DecodedRequest, included: Sequence[Filter]) -> bool:
    """An `include` rule that names every sign of one lets the request be copied all the same."""
    keys = {key.lower() for key, _ in request.query} if request.raw_query else set()
    risky_keys = keys & _NEVER_COPIED_QUERY_KEYS | ({"code"} if "code" in keys and "state" in keys else set())
    risky_words = _NEVER_COPIED_PATH_WORDS.findall(request.path.lower())
    if not (risky_keys or risky_words):
        return False
    return not any(_rule_names_all(rule, risky_keys, risky_words) for rule in included)


def copy_breaks_signature(head: RequestHead, rules: MirrorRules) -> bool:
    """Whether the tag, `set_headers` or `drop_headers` would have to change a signed header, or `rewrite` a signed URL.

    Such a request is not copied. Ignoring the rule instead would let a client switch it off by claiming a signature.
    """
    if not (signed := signed_headers(head.headers, head.path)):
        return False
    if not has_room_for_tag(signed) or rewritten_path(head.path, rules, "NEW") != head.path:
        return True
    after = _with_header_rules(head.headers, rules, None)
    ruled = {name.strip().lower().encode() for name in (*rules.set_headers, *rules.drop_headers)}
    still_signed = ruled & signed & signed_headers(after, head.path)  # A rule may remove the signature itself.
    return any(values(head.headers, name) != values(after, name) for name in still_signed)


def rewritten_path(path: bytes, rules: MirrorRules, side: Side) -> bytes:
    """The target of a request line after the `rewrite` rules."""
    if not rules.rewrite:
        return path
    url = path.decode(errors="surrogateescape")
    origin = split_url(url).origin
    target = url.removeprefix(origin)
    rule = find_rewrite(rules.rewrite, target, side)
    return (origin + rule.apply(target)).encode(errors="surrogateescape") if rule else path


def with_copy_rules(head: RequestHead, rules: MirrorRules, target_authority: str) -> RawHeaders:
    """The headers after `drop_headers`, `set_headers` and `host`. A signed `Host` stays as it is."""
    if not (rules.drop_headers or rules.set_headers or rules.host):
        return head.headers
    headers = _with_header_rules(head.headers, rules, None)
    if not rules.host or b"host" in (signed := signed_headers(headers, head.path)):
        return headers
    host = target_authority if rules.host == "target" else rules.host
    return _with_header_rules(_with_own_origin(head.headers, host.encode(), signed), rules, host)


def _with_own_origin(headers: RawHeaders, host: bytes, signed: Collection[bytes]) -> RawHeaders:
    """A check against CSRF compares `Origin` and `Referer` with `Host`, so those that named the old host follow it."""
    old_hosts = [value.lower() for value in values(headers, b"host")]

    def moved(name: bytes, value: bytes) -> bytes:
        url = _WEB_URL.match(value) if name in (b"origin", b"referer") and name not in signed else None
        return url[1] + host + value[url.end() :] if url and url[2].lower() in old_hosts else value

    return [(name, moved(name.lower(), value)) for name, value in headers]


def _with_header_rules(headers: RawHeaders, rules: MirrorRules, host: str | None) -> RawHeaders:
    """A header that is set keeps its place."""
    wanted = {name.strip(): toml_value_text(value) for name, value in rules.set_headers.items()}
    if host:
        wanted["Host"] = host
    unset = {name.lower().encode(): (name.encode(), value.encode()) for name, value in wanted.items()}
    dropped = {name.strip().lower().encode() for name in rules.drop_headers} | unset.keys()
    kept = []
    for name, value in headers:
        if name.lower() in unset:
            kept.append((name, unset.pop(name.lower())[1]))
        elif name.lower() not in dropped:
            kept.append((name, value))
    return [*kept, *unset.values()]


def _rule_names_all(rule: Filter, keys: set[str], words: Sequence[str]) -> bool:
    """Whether the rule names every sign of a one-time credential. A wildcard that only covers one does not count."""
    paths = " ".join(rule.path).lower()
    return keys <= {key.lower() for key in rule.query} and all(word in paths for word in words)
