"""Describes a finding in a sentence: what changed there."""

from neo.causes.calls.describe import describe_call
from neo.delta import Finding
from neo.difference import CALL_COMPARATORS
from neo.http.faults import SOUND, Fault
from neo.place import format_steps
from neo.text.formatting import shorten

_FAILURES = {
    "timeout": "timed out",
    "refused": "refused the connection",
    "reset": "dropped the connection",
    "dns": "could not be found in DNS",
    "tls": "failed the TLS handshake",
    "protocol": "sent a reply that is not HTTP",
    "cut short": "sent an incomplete reply",
}
_FAULTS: dict[str, str] = {
    Fault.NOT_COMPRESSED: "a plain body that is labelled as compressed",
    Fault.UNLABELLED_COMPRESSION: "a compressed body that is not labelled so",
    Fault.DAMAGED_ENCODING: "a compressed body that is damaged or cut short",
    Fault.UNKNOWN_ENCODING: "a body in an unknown content encoding",
    Fault.UNACCEPTED_ENCODING: "a content encoding that the request does not accept",
    Fault.BARE_DEFLATE: "deflate without its zlib header",
    Fault.JSON_NOT_UTF_8: "JSON that is not in UTF-8",
    Fault.INVALID_BYTES: "bytes that are not valid in the body's charset",
    Fault.UNKNOWN_CHARSET: "a body in an unknown charset",
    Fault.UNDECLARED_CHARSET: "text that needs a charset and names none",
    Fault.BYTE_ORDER_MARK: "a byte order mark",
    Fault.NAN_IN_JSON: "JSON with NaN or Infinity",
    Fault.MALFORMED_XML: "XML that is not well-formed",
    Fault.AMBIGUOUS_FRAMING: "chunks with a Content-Length or a repeated Transfer-Encoding",
    Fault.IRREGULAR_LINES: "header lines that are folded or lack their carriage return",
    Fault.HEADER_NOT_UTF_8: "a header that is not in UTF-8",
}
_TYPE_NAMES = {
    "string": "a string",
    "number": "a number",
    "boolean": "a boolean",
    "object": "an object",
    "array": "an array",
    "null": "null",
}
_VERBS = {
    "changed": "changed",
    "added": "was added",
    "removed": "is gone",
    "reordered": "changed order",
    "repeated": "is repeated",
}
_CALL_VERBS = {"added": "adds the call", "removed": "drops the call", "repeated": "repeats the call"}
_STATES = {
    "empty": "became empty",
    "encoded twice": "is encoded twice",
    "much shorter": "became much shorter",
    "much longer": "became much longer",
}
_FIELD_NOUNS: dict[tuple[str, ...], str] = {
    ("query", "field"): "query parameter ",
    ("form", "field"): "form field ",
    ("header", "cookie"): "cookie ",
}
_REQUEST_PARTS = (("method",), ("url_path",), ("query",))
_WHOLE_BODY = ((), ("json",), ("body",))
_MAX_NAMED_MEMBERS = 2


class Code(str):
    """Captured text within a sentence. Each output format styles and escapes it in its own way."""


class Title(str):
    """Neo's words and captured text together. It is not styled as code, but must be escaped like it."""


SentenceParts = list[str]


def describe_change(finding: Finding) -> SentenceParts:
    """Describe what changed, without the routes."""
    if finding.comparator == "status":
        return _status_change(finding)
    if finding.comparator in CALL_COMPARATORS:
        return [Title(shorten(describe_call(finding), 200))]
    if SOUND in (finding.base_type, finding.new_type):
        return _fault_change(finding)
    if finding.comparator == "latency":
        return ["N+1 is slower"]
    if finding.comparator == "calls" and finding.kind in _CALL_VERBS and finding.place.kinds == ("pool", "call"):
        pool, call = (step.name for step in finding.place.steps)
        return fill(f"N+1 {_CALL_VERBS[finding.kind]} {{}} to {{}}", call, pool)
    if finding.kind in ("wrapped", "unwrapped"):
        return fill(f"Content moved {'into' if finding.kind == 'wrapped' else 'out of'} {{}}", finding.path)
    if "markup" in (finding.base_type, finding.new_type):
        return _markup_change(finding)
    if "members" in (finding.base_type, finding.new_type) and finding.place.member_paths:
        return _members_change(finding)
    return [*_subject(finding), *_predicate(finding)]


def _status_change(finding: Finding) -> SentenceParts:
    base, new = finding.base_type, finding.new_type
    if not (base and new) and finding.examples:
        base, new = str(finding.examples[0].base), str(finding.examples[0].new)
    if not (base and new):
        return ["The status changed"]
    if base.isdigit() and new.isdigit():
        return fill("Status {} became {}", base, new)
    return ["N+1 ", *_outcome(new), " where N ", *_outcome(base)]


def _outcome(status: str) -> SentenceParts:
    return fill("answered {}", status) if status.isdigit() else [_FAILURES.get(status, "failed")]


def _fault_change(finding: Finding) -> SentenceParts:
    verb, fault = ("sends", finding.new_type) if finding.base_type == SOUND else ("no longer sends", finding.base_type)
    sender = "N+1's request" if finding.part == "request" else "N+1"
    return [f"{sender} {verb} {_FAULTS.get(fault, fault)}"]


def _markup_change(finding: Finding) -> SentenceParts:
    """Describe a finding into which the comparator has merged many small changes of a page."""
    if finding.kind != "added":
        return ["Classes changed in many places"]
    is_script = [element.tag for element in finding.place.elements] == ["script"]
    return [f"{'Scripts were' if is_script else 'Markup was'} added in many places"]


def _members_change(finding: Finding) -> SentenceParts:
    members = finding.place.member_paths
    named = members if len(members) <= _MAX_NAMED_MEMBERS + 1 else members[:_MAX_NAMED_MEMBERS]
    slots = ["{}"] * len(named)
    if more := len(members) - len(named):
        slots.append(f"{more:,} more")
    verb = "were added" if finding.kind == "added" else "are gone"
    return fill(f"{', '.join(slots[:-1])} and {slots[-1]} {verb}", *named)


def _subject(finding: Finding) -> SentenceParts:
    path, place, kinds = finding.path, finding.place, finding.place.kinds
    possessive = "The request's" if finding.part == "request" or finding.comparator == "request" else ""
    is_markup = finding.comparator in ("html", "xml")
    is_whole_element = "element" in (finding.base_type, finding.new_type)
    if is_markup and place.is_element and not is_whole_element:
        if finding.kind in ("added", "removed") and "string" in (finding.base_type, finding.new_type):
            return fill("Text in {}", path)
        return fill("{}", path)
    if kinds in _WHOLE_BODY and not is_whole_element:
        return [f"{possessive or 'The'} body"]
    if kinds in _REQUEST_PARTS:
        return [f"{possessive} {path}"]
    if kinds == ("line_endings",):
        return [f"{possessive or 'The'} line ending"]
    noun, steps = f"{finding.comparator} " if finding.comparator in ("header", "trailer") else "", place.steps
    if kinds[:2] in _FIELD_NOUNS:
        # The noun replaces the first step and its colon.
        path = path[len(format_steps(steps[:1])) + 1 :]
        noun, steps = _FIELD_NOUNS[kinds[:2]], steps[1:]
    attributes = (steps[-1].name,) if kinds[-1:] == ("cookie_attribute",) else place.attributes if is_markup else ()
    if attributes and (owner := format_steps(steps[:-1]).strip()):
        if len(attributes) > 1:
            return fill("A set of attributes, {} of {},", ", ".join(attributes), owner)
        return fill(f"Attribute {{}} of {noun}{{}}", attributes[0], owner)
    return fill(f"{possessive} {noun}{{}}" if possessive else f"{noun.capitalize()}{{}}", path)


def _predicate(finding: Finding) -> SentenceParts:
    if finding.new_type in _STATES:
        return [f" {_STATES[finding.new_type]}"]
    if finding.kind == "reordered" and finding.base_type == "element":
        return [" has its content in a different order"]
    if finding.kind != "type_changed":
        return [f" {_VERBS.get(finding.kind, 'changed')}"]
    if finding.new_type in _TYPE_NAMES:
        return [f" became {_TYPE_NAMES[finding.new_type]}"]
    return fill(" became {}", finding.new_type) if finding.new_type else [" changed type"]


def fill(pattern: str, *captured: str) -> SentenceParts:
    """Split the pattern into parts, with captured text in place of each `{}`."""
    first, *rest = pattern.split("{}")
    parts = [first]
    for text, following in zip(captured, rest, strict=True):
        parts += [Code(shorten(text, 140)), following]
    return [part for part in parts if part]
