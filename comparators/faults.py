"""Compares the faults of two messages. Comparing repairs a faulty body, so only this shows that it needed repair."""

from neo.comparators.core.collector import DifferenceCollector
from neo.comparators.json.parse import holds_nan
from neo.comparators.markup.xml import is_malformed
from neo.comparators.parsed import Body
from neo.comparators.text import BODY
from neo.http.body import content_codings
from neo.http.body_buffer import CAPTURE_REASONS
from neo.http.body_format import declared_format
from neo.http.faults import FAULTS, HEAD_FAULTS, SOUND, Fault
from neo.record import Record


def compare_faults(base: Body, new: Body, collector: DifferenceCollector) -> None:
    one, other = set(base.faults), set(new.faults)
    if base.content != new.content:
        one, other = one | _syntax_faults(base), other | _syntax_faults(new)
    if _is_unread(base) or _is_unread(new):
        one, other = one & HEAD_FAULTS, (other & HEAD_FAULTS) | _relabelling_faults(base, new)
    _report(one, other, collector)


def compare_codings(base: Record, new: Record, collector: DifferenceCollector) -> None:
    """Report a content encoding that the request did not accept. Any accepted one is as good as another."""
    _report(_coding_faults(base), _coding_faults(new), collector)


def _report(base: set[str], new: set[str], collector: DifferenceCollector) -> None:
    for fault in map(str, sorted(base ^ new)):
        _add((SOUND, fault) if fault in new else (fault, SOUND), collector)


def _add(sides: tuple[str, str], collector: DifferenceCollector) -> None:
    collector.comparator = "fault"
    collector.add("changed", BODY, *sides, sides, lambda: sides)


def _is_unread(body: Body) -> bool:
    """Whether the body may have faults that nobody looked for. Its pair is uncompared unless the bytes are equal."""
    withheld = body.message.withheld
    return withheld is not None and withheld.reason != "binary" and withheld.reason not in FAULTS


def _relabelling_faults(base: Body, new: Body) -> set[str]:
    """The same bytes cannot be right under two content encodings, even if Neo kept only their digest."""
    one, other = base.message.withheld, new.message.withheld
    if not (one and other and one.digest == other.digest and {one.reason, other.reason} <= CAPTURE_REASONS):
        return set()
    base_codings, new_codings = content_codings(base.message), content_codings(new.message)
    if base_codings == new_codings:
        return set()
    return {Fault.NOT_COMPRESSED if new_codings else Fault.UNLABELLED_COMPRESSION}


def _syntax_faults(body: Body) -> set[str]:
    """Return the faults in the text that Neo's parsers forgive."""
    text, faults = body.content, set[str]()
    if not isinstance(text, str) or not text:
        return faults
    if text.startswith("\ufeff") and declared_format(body.media_type) not in ("html", "xml"):
        faults.add(Fault.BYTE_ORDER_MARK)
    if declared_format(body.media_type) in ("json", "json_lines") and holds_nan(text):
        faults.add(Fault.NAN_IN_JSON)
    if body.media_type.endswith("xml") and _is_forgiven_xml(body, text):
        faults.add(Fault.MALFORMED_XML)
    return faults


def _is_forgiven_xml(body: Body, text: str) -> bool:
    """Neo skips space before an XML declaration, and reads XHTML as HTML. Other broken XML is compared as text."""
    text = text.removeprefix("\ufeff")
    if text[:1].isspace() and text.lstrip().startswith("<?xml "):
        return True
    return body.format_name == "HTML" and is_malformed(text)


def _coding_faults(record: Record) -> set[str]:
    lines = [value for name, value in record.request.headers if name.lower() == "accept-encoding"]
    if not (lines and record.response) or any("neo_" in line for line in lines):
        return set()
    weights = {}
    for item in ",".join(lines).lower().replace(" ", "").split(","):
        coding, _, weight = item.partition(";q=")
        weights[coding.removeprefix("x-")] = weight or "1"
    used = (
        weights.get(coding.removeprefix("x-"), weights.get("*", "0")) for coding in content_codings(record.response)
    )
    return set() if all(weight.strip("0.") for weight in used) else {Fault.UNACCEPTED_ENCODING}
