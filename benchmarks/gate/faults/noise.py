"""Faults that hide beside noise, behind a name that sounds like noise, or in too few pairs."""

import gzip
import json
import re
from collections.abc import Callable
from dataclasses import replace
from html import escape
from typing import Any

import msgspec

from benchmarks.gate.traffic import Context, Handler, Pair
from benchmarks.gate.trial import Fault, Trial
from benchmarks.gate.workspace import ISSUES, PASS, Verdict
from neo import Record, Response
from tests.support.programs import ROOT
from tests.support.records import a_response

_NEXTJS = ROOT.parent / "shared" / "cases" / "apps" / "nextjs-same.jsonl.gz"


def _on_a_route(handler: Handler, pairs: int, *, control: bool) -> Fault:
    def fault(trial: Trial) -> Verdict:
        requests = [(f"/offers/{number}", handler) for number in range(pairs)]
        return trial.judge(replace(trial.traffic, control=control).pairs(requests))

    return fault


def _beside_views(wrap: Callable[[dict[str, int]], Response], wrong_in_one_of: int = 1) -> Fault:
    """The price is wrong, and a view count beside it differs on every side."""

    def handler(context: Context) -> Response:
        is_wrong = context.broken and not context.number % wrong_in_one_of
        return wrap({"views": context.chance.randrange(100_000, 999_999), "price": 99 if is_wrong else 10})

    return _on_a_route(handler, 20, control=True)


def _page(content: str) -> Response:
    return a_response(f"<html><body><h1>Offer</h1>{content}</body></html>")


def _flight(values: dict[str, int]) -> str:
    """A React Server Components payload."""
    return f'1:I[52,[],"Offer"]\n2:{json.dumps(["$", "$L1", None, values], separators=(",", ":"))}\n'


def _multipart(values: dict[str, int]) -> Response:
    body = f"--part\r\nContent-Type: application/json\r\n\r\n{json.dumps(values)}\r\n--part--\r\n"
    return a_response(body, content_type="multipart/mixed; boundary=part")


def _link(values: dict[str, int]) -> str:
    return "https://shop.test/buy?views={views}&price={price}".format(**values)


def _sentence(values: dict[str, int]) -> str:
    return "Seen {views} times, and yours for {price} euros".format(**values)


_WRAPPERS: dict[str, Callable[[dict[str, int]], Response]] = {
    "json-in-a-string": lambda values: a_response({"payload": json.dumps(values)}),
    "json-in-a-string-in-a-string": lambda values: a_response({"event": json.dumps({"data": json.dumps(values)})}),
    "json-in-an-attribute": lambda values: _page(f'<div data-props="{escape(json.dumps(values))}"></div>'),
    "json-in-a-call-in-a-script": lambda values: _page(f"<script>start({json.dumps(values)});</script>"),
    "json-in-a-string-in-a-script": lambda values: _page(
        f"<script>window.state = JSON.parse({json.dumps(json.dumps(values))});</script>"
    ),
    "json-in-xml": lambda values: a_response(f"<r><data>{json.dumps(values)}</data></r>", content_type="text/xml"),
    "jsonp": lambda values: a_response(f"cb({json.dumps(values)});", content_type="application/javascript"),
    "jsonp-with-a-guard": lambda values: a_response(
        f"/**/ typeof cb === 'function' && cb({json.dumps(values)});", content_type="text/javascript"
    ),
    "server-components": lambda values: a_response(_flight(values), content_type="text/x-component"),
    "server-components-in-a-page": lambda values: _page(
        f"<script>self.__next_f.push([1,{json.dumps(_flight(values))}])</script>"
    ),
    "multipart": _multipart,
    "query-in-json": lambda values: a_response({"next": _link(values)}),
    "query-in-a-link": lambda values: _page(f'<a href="{escape(_link(values))}">Buy</a>'),
    "query-in-a-redirect": lambda values: a_response(status=302, headers=[("Location", _link(values))]),
    "words-in-a-page": lambda values: _page(f"<p>{_sentence(values)}</p>"),
    "words-in-json": lambda values: a_response({"summary": _sentence(values)}),
    "words-in-plain-text": lambda values: a_response(_sentence(values), content_type="text/plain"),
}


def _few_pairs(pairs: int, odd_controls: int) -> Fault:
    """Every amount is wrong, and the control also differs in the first few pairs."""

    def handler(context: Context) -> Response:
        is_odd = context.side == "CONTROL" and context.number < odd_controls
        return a_response({"amount": 2942 + 113 * context.number - 42 * context.broken + 7 * is_odd})

    return _on_a_route(handler, pairs, control=True)


def _named(name: str, right: Any, wrong: Any, *, control: bool) -> Fault:
    return _on_a_route(lambda context: a_response({name: wrong if context.broken else right}), 10, control=control)


def _wrong_prop_in_nextjs(trial: Trial) -> Verdict:
    """A real Next.js shop gives a button the wrong product id, which only the server components' payload shows.

    Whatever the unchanged recording shows as an issue is accepted first, so that only this fault can fail the build.
    """
    pairs: dict[str, Pair] = {}
    for record in msgspec.json.Decoder(Record).decode_lines(gzip.decompress(_NEXTJS.read_bytes())):
        pairs.setdefault(record.id, {})[record.side] = msgspec.structs.replace(record, pool="nextjs")
    trial.accept_earlier(list(pairs.values()), expect=(PASS, ISSUES))
    for pair in pairs.values():
        if trial.broken and (response := pair["NEW"].response) and response.body:
            body = re.sub(r'(?<=":)\d+(?=,\\?"stock)', lambda number: str(int(number[0]) - 1), response.body)
            if "json" not in (response.header("content-type") or ""):
                pair["NEW"] = msgspec.structs.replace(
                    pair["NEW"], response=msgspec.structs.replace(response, body=body)
                )
    return trial.judge(list(pairs.values()))


FAULTS: dict[str, Fault] = {
    **{name: _beside_views(wrap) for name, wrap in _WRAPPERS.items()},
    "json-in-a-string-in-two-pairs": _beside_views(_WRAPPERS["json-in-a-string"], wrong_in_one_of=10),
    "words-in-a-page-in-two-pairs": _beside_views(_WRAPPERS["words-in-a-page"], wrong_in_one_of=10),
    "six-of-six-amounts": _few_pairs(6, 1),
    "four-of-four-amounts": _few_pairs(4, 1),
    "eight-of-eight-amounts": _few_pairs(8, 2),
    "named-session": _named("session", "morning", "evening", control=False),
    "named-session-with-a-control": _named("session", "morning", "evening", control=True),
    "named-nonce": _named("nonce", "required", "optional", control=False),
    "named-request-id": _named("request_id", "approved", "rejected", control=False),
    "named-latency": _named("latency", 20, 450, control=True),
    "named-response-time": _named("response_time", 2, 48, control=True),
    "named-trace-id": _named("trace_id", "4bf92f3577b34da6", "00f067aa0ba902b7", control=True),
    **({"wrong-prop-in-nextjs": _wrong_prop_in_nextjs} if _NEXTJS.exists() else {}),
}
