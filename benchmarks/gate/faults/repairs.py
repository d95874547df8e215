"""Faults that a forgiving reader would repair or drop. Those on the wire go through a real proxy, or a real replay."""

import gzip
import json
import zlib
from collections.abc import Callable

import brotli
import zstandard

from benchmarks.gate.live import Builds, judge_by_replay, judge_through_proxy
from benchmarks.gate.trial import Fault, Trial
from benchmarks.gate.workspace import Verdict
from tests.proxy.origin import reply
from tests.support.records import a_response

_TEXT = json.dumps({"drink": "Café crème", "sizes": list(range(200))}, ensure_ascii=False)
_BODY = _TEXT.encode()
_JSON = b"Content-Type: application/json"
_PLAIN = reply(_BODY, _JSON)
_COMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    "gzip": gzip.compress,
    "br": brotli.compress,
    "zstd": zstandard.compress,
    "deflate": zlib.compress,
}
_Replies = tuple[bytes, bytes, bytes]
"""The reply of N, of a sound N+1, and of a broken one."""


def _encoded(encoding: str, spoil: Callable[[bytes], bytes]) -> _Replies:
    header, sound = f"Content-Encoding: {encoding}".encode(), _COMPRESSORS[encoding](_BODY)
    return _PLAIN, reply(sound, _JSON, header), reply(spoil(sound), _JSON, header)


def _in_latin_1(content_type: bytes) -> _Replies:
    escaped = json.dumps(json.loads(_TEXT)).encode()
    return reply(_BODY, content_type), reply(escaped, content_type), reply(_TEXT.encode("latin-1"), content_type)


def _with_trailers(right: bytes, wrong: bytes) -> _Replies:
    head = b"HTTP/1.1 200 OK\r\n%s\r\nTransfer-Encoding: chunked\r\n\r\n" % _JSON
    start = b"%s%x\r\n%s\r\n0\r\n" % (head, len(_BODY), _BODY)
    return start + right + b"\r\n", start + right + b"\r\n", start + wrong + b"\r\n"


_ON_THE_WIRE: dict[str, _Replies] = {
    **{f"plain-labelled-{encoding}": _encoded(encoding, lambda _: _BODY) for encoding in _COMPRESSORS},
    "gzip-cut-in-half": _encoded("gzip", lambda sound: sound[: len(sound) // 2]),
    "gzip-without-its-checksum": _encoded("gzip", lambda sound: sound[:-8]),
    "br-cut-short": _encoded("br", lambda sound: sound[:-1]),
    "json-in-latin-1": _in_latin_1(_JSON),
    "latin-1-labelled-utf-8": _in_latin_1(_JSON + b"; charset=utf-8"),
    "grpc-status-13": _with_trailers(b"grpc-status: 0\r\n", b"grpc-status: 13\r\n"),
    "trailer-lost": _with_trailers(b"grpc-status: 0\r\n", b""),
}
_ALSO_REPLAYED = ("plain-labelled-gzip", "gzip-without-its-checksum", "json-in-latin-1", "grpc-status-13")


def _sent(judge: Callable[[Trial, Builds], Verdict], replies: _Replies) -> Fault:
    base, sound, broken = replies
    return lambda trial: judge(trial, Builds(lambda _: base, lambda _: broken if trial.broken else sound))


def _typed_xml(base: str, sound: str, broken: str) -> Fault:
    """Each argument holds the attributes of an element that has an `xsi:type`."""

    def fault(trial: Trial) -> Verdict:
        def document(attributes: str) -> str:
            return f'<r xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"><item {attributes}/></r>'

        bodies = {"BASE": document(base), "NEW": document(broken if trial.broken else sound)}
        requests = [("/feed.xml", lambda context: a_response(bodies[context.side], content_type="text/xml"))]
        return trial.judge(trial.traffic.pairs(requests))

    return fault


def _unsaved_bodies(*sides: str) -> Fault:
    """N+1's prices are wrong, but the HAR files of these sides hold no bodies. The twin's files hold them."""

    def fault(trial: Trial) -> Verdict:
        for side in ("BASE", "NEW"):
            text = json.dumps({"price": 99 if trial.broken and side == "NEW" else 10})
            saved = {} if trial.broken and side in sides else {"text": text}
            content = {"mimeType": "application/json", "size": len(text)} | saved
            entries = [
                {
                    "startedDateTime": trial.traffic.start.isoformat(),
                    "request": {"method": "GET", "url": f"https://shop.test/offers/{number}", "headers": []},
                    "response": {"status": 200, "headers": [], "content": content},
                }
                for number in range(6)
            ]
            file = trial.workspace.folder / f"{side}.har"
            file.write_text(json.dumps({"log": {"version": "1.2", "entries": entries}}))
            trial.workspace.run("import", file.name, trial.workspace.store, "--side", side, "--pool", "shop")
        return trial.judge()

    return fault


FAULTS: dict[str, Fault] = {
    **{name: _sent(judge_through_proxy, replies) for name, replies in _ON_THE_WIRE.items()},
    **{f"{name}-in-a-replay": _sent(judge_by_replay, _ON_THE_WIRE[name]) for name in _ALSO_REPLAYED},
    "xsi-type-of-another-namespace": _typed_xml(
        'xmlns:a="urn:shop" xsi:type="a:Book"',
        'xmlns:b="urn:shop" xsi:type="b:Book"',
        'xmlns:a="urn:other" xsi:type="a:Book"',
    ),
    "xsi-type-with-swapped-prefixes": _typed_xml(
        'xmlns:a="urn:shop" xmlns:b="urn:old" xsi:type="a:Book"',
        'xmlns:b="urn:shop" xmlns:a="urn:old" xsi:type="b:Book"',
        'xmlns:b="urn:shop" xmlns:a="urn:old" xsi:type="a:Book"',
    ),
    "har-without-bodies": _unsaved_bodies("BASE", "NEW"),
    "har-without-new-bodies": _unsaved_bodies("NEW"),
}
