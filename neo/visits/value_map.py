"""Maps the values of one visit between the reference and one target."""

from collections.abc import Iterable, Iterator

import re2
from msgspec import structs

from neo.http.body import content_codings
from neo.http.heads import RequestHead
from neo.http.urls import split_url
from neo.record import Headers, Record, Request, Response, header_text
from neo.rules.rewrite import Rewrite
from neo.rules.visits import VisitRules
from neo.secret import MaskKey
from neo.visits.cookie_jar import CookieJar
from neo.visits.learn import learn
from neo.visits.messages import body_text, scan_body, scan_header, values_in, with_body
from neo.visits.names import MAX_VALUE_CHARS, is_small
from neo.visits.new_ids import NewIds
from neo.visits.pairs import MadeIds, Pairs, hash_of, key_of
from neo.visits.prefixes import PathPrefixes
from neo.visits.scan import Scanner, Value
from neo.visits.sign_ins import SignIns

_FRAMING = (b"content-length", b"transfer-encoding", b"content-encoding", b"trailer")
_MAX_NOTED = 64
_MAX_NOTED_CHARS = 64


class ValueMap:
    def __init__(self, rules: VisitRules, rewrites: Iterable[Rewrite] = (), made: MadeIds | None = None) -> None:
        self._made = MadeIds() if made is None else made
        self._prefixes = PathPrefixes(rewrites)
        self._names = frozenset(name.strip().lower() for name in rules.names)
        self._patterns = rules.patterns
        self._pairs = Pairs()
        self._jar = CookieJar()
        self._new_ids = NewIds()
        self._sign_ins = SignIns()

    @property
    def size(self) -> int:
        return self._pairs.size + self._jar.size + self._new_ids.size

    @property
    def evicted(self) -> int:
        return self._pairs.evicted

    def rewrite(self, head: RequestHead, body: bytes) -> tuple[RequestHead, bytes]:
        """Return the request as the visitor would have sent it to the target. `body` has no chunk framing."""
        path = _encode(Scanner(self._for_target).url(_decode(head.path), "url"))
        rewritten = self._rewrite_headers([(_decode(name), _decode(value)) for name, value in head.headers])
        headers = [(_encode(name), _encode(value)) for name, value in rewritten]
        if body and self._pairs:
            request = Request(method="", url=header_text(head.path), headers=rewritten, body_base64=body)
            text = body_text(request) if content_codings(request) else _decode(body)
            if (new := scan_body(request, text, request.url, self._for_target)) != text:
                body = _encode(new)
                headers = [(name, value) for name, value in headers if name.lower() not in _FRAMING]
                headers.append((b"Content-Length", b"%d" % len(body)))
        return head._replace(path=path, headers=headers), body

    def follow(self, reference: Record, record: Record, key: MaskKey) -> Record:
        """Learn from one step, and return the target's record as it is to be masked with `key`."""
        copy = record.request
        record = structs.replace(record, request=self._as_visitor_sent(reference.request, copy))
        if not (reference.response and record.response):
            return record
        url, replies = reference.request.url, (reference.response, record.response)
        texts = [body_text(reply) for reply in replies]
        shown = [self._values_of(reply, text, url) for reply, text in zip(replies, texts, strict=True)]
        request_text = body_text(reference.request)
        sent = [values_in(reference.request, request_text, url), values_in(copy, body_text(copy), copy.url)]
        signs_in = self._sign_ins.is_to_old_account(reference.request, sent[0], reference.response)
        status = max(reply.status for reply in replies)
        self._new_ids.begin_step(reference.request, request_text, sent[0], status, signs_in=signs_in)
        for seen, values in zip(self._new_ids.seen, sent, strict=True):
            seen.add(values)
        learn(self._pairs, self._made, self._new_ids, shown, {value.text for values in sent for value in values})
        for seen, values in zip(self._new_ids.seen, shown, strict=True):
            seen.add(values)
        self._jar.update(*replies)
        response, count = self._align(reference.response, record.response, texts, shown[0], url)
        record = structs.replace(record, response=response, mapped_values=count)
        return self._with_mapped(record, [*sent[0], *shown[0]], key)

    def _with_mapped(self, record: Record, values: list[Value], key: MaskKey) -> Record:
        """Note this step's pairs for the comparison of its calls. Masking drops the ids that it hides."""
        ids: dict[str, str] = {}
        tokens: dict[str, str] = {}
        digest_of = key.value_digests(record.id)
        for value in {key_of(value): value for value in values}.values() if self._pairs else ():
            if not ((own := self._pairs.of_reference(value)) and own.is_issued):
                continue
            if len(value.text) <= _MAX_NOTED_CHARS and len(ids) < _MAX_NOTED:
                ids[hash_of(value._replace(text=own.text))] = value.text
            if not is_small(value.text) and len(tokens) < _MAX_NOTED:
                tokens[digest_of(_encode(own.text)).decode()] = digest_of(_encode(value.text)).decode()
        return structs.replace(record, mapped_ids=ids, mapped_tokens=tokens)

    def _for_target(self, value: Value) -> str | None:
        found = self._pairs.of_reference(value) if value.thing or not is_small(value.text) else None
        return found.text if found else None

    def _rewrite_headers(self, headers: Headers) -> Headers:
        added = self._jar.only_in_target("; ".join(value for name, value in headers if name.lower() == "cookie"))
        rewritten = []
        for name, value in headers:
            if name.lower() != "cookie":
                rewritten.append((name, scan_header(name, value, self._for_target)))
                continue
            items = [item.strip() for item in value.split(";")]
            new, added = [*map(self._rewrite_cookie, items), *added], []
            if any(new):
                rewritten.append((name, value if new == items else "; ".join(filter(None, new))))
        return [*rewritten, ("Cookie", "; ".join(added))] if added else rewritten

    def _rewrite_cookie(self, item: str) -> str:
        swapped = self._jar.swap(item)
        return scan_header("cookie", item, self._for_target) if swapped is None else swapped

    def _as_visitor_sent(self, original: Request, copy: Request) -> Request:
        """Undo `rewrite`. Headers that the copy got for another reason stay."""
        theirs = {name.lower(): value for name, value in self._rewrite_headers(original.headers)}
        ours = {name.lower(): value for name, value in original.headers}
        changed = {name for name in theirs.keys() | ours.keys() if theirs.get(name) != ours.get(name)}
        if copy.body_base64 != original.body_base64:
            changed.update(name.decode() for name in _FRAMING)
        headers = [header for header in copy.headers if header[0].lower() not in changed]
        for name, value in original.headers:
            if name.lower() == "referer" and "referer" in changed:  # Like its URL, it keeps the copy's own host.
                origin = split_url(copy.header("referer") or value).origin
                headers.append((name, origin + value.removeprefix(split_url(value).origin)))
            elif name.lower() in changed:
                headers.append((name, value))
        url = split_url(copy.url).origin + split_url(original.url).target
        return structs.replace(original, url=url, headers=headers)

    def _values_of(self, reply: Response, text: str, url: str) -> list[Value]:
        found = values_in(reply, text, url)
        values = [self._prefixes.remove(value) for value in found if 0 < len(value.text) <= MAX_VALUE_CHARS]
        named = [value._replace(kind="ruled") if value.name.lower() in self._names else value for value in values]
        return named + [value for _, value in self._matches(text)]

    def _matches(self, text: str) -> Iterator[tuple[tuple[int, int], Value]]:
        for pattern in self._patterns:
            for found in re2.finditer(pattern, text):
                if found.group(1):
                    thing = next(iter(found.groupdict()), "")
                    yield found.span(1), Value(found.group(1), pattern, "", thing, "ruled")

    def _align(
        self, reference: Response, reply: Response, texts: list[str], shown: list[Value], url: str
    ) -> tuple[Response, int]:
        """Put the reference's values into the target's reply, and count them."""
        if not self._pairs:
            return reply, 0
        in_reference = {key_of(value) for value in shown}
        at_place = {(value.place, value.text) for value in shown}
        replaced = set()

        def for_reference(value: Value) -> str | None:
            if (text := self._pairs.of_target(value)) is None:
                return None
            # The reference may show this very value, and a small number may be a quantity.
            needs_proof = key_of(value) in in_reference or (is_small(value.text) and value.kind != "id")
            if needs_proof and (self._prefixes.remove(value).place, text) not in at_place:
                return None
            replaced.add(value.text)
            return text

        text = scan_body(reply, texts[1], url, for_reference)
        for (start, end), value in sorted(dict(self._matches(text)).items(), reverse=True):
            if new := for_reference(value):
                text = text[:start] + new + text[end:]
        headers = [(name, scan_header(name, value, for_reference)) for name, value in reply.headers]
        if text != texts[1]:
            reply = with_body(reply, text)
            if text == texts[0]:  # These describe the body, which differed only in mapped values.
                same = {name: reference.header(name) for name in ("etag", "content-length")}
                headers = [(name, same.get(name.lower()) or value) for name, value in headers]
        return structs.replace(reply, headers=headers), len(replaced)


def _decode(raw: bytes) -> str:
    return raw.decode(errors="surrogateescape")


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
