"""Two bodies: as their format where both can be read as one, else as text or bytes, saying why."""

import re

from neo.comparators.binary import compare_bytes, note_changed_bytes
from neo.comparators.core.collector import EMPTY, Gap, Notes
from neo.comparators.core.limits import Unfit, too_deep
from neo.comparators.core.truncate import around_change, clipped
from neo.comparators.noise.normalise import Levelling
from neo.comparators.parsed import Body
from neo.comparators.plugins import compare_with_plugin, load_failures, plugin_for
from neo.comparators.registry import HTML, JSON, JSON_LINES, TEXT, XML
from neo.comparators.text import BODY, compare_text
from neo.record import Withheld

_TEXT_TYPE = re.compile(r"^text/|^multipart/|json|xml|script|urlencoded")
# Content alone cannot tell one line of JSON Lines from JSON, nor every piece of HTML from XML.
_WIDER = {frozenset((JSON, JSON_LINES)): JSON_LINES, frozenset((XML, HTML)): HTML}


def are_equal(base: Body, new: Body) -> bool:
    return base.content == new.content and base.message.withheld == new.message.withheld


def compare_bodies(base: Body, new: Body, levelling: Levelling, notes: Notes) -> str | None:
    """Returns the cause, if it cannot be told whether they differ."""
    if base.message.withheld or new.message.withheld:
        return _compare_withheld(base, new, levelling, notes)
    if isinstance(base.content, str) and isinstance(new.content, str):
        base_text, new_text = levelling.text(base.content), levelling.text(new.content)
        if base_text != new_text:
            _compare_texts(base, new, base_text, new_text, notes)
    elif base.content != new.content:
        if cause := base.unreadable or new.unreadable:
            notes.gaps.append(Gap("fallback", f"a body was compared as bytes: {cause}", BODY.path))
        compare_bytes(_as_bytes(base.content), _as_bytes(new.content), notes)
    return None


def _compare_texts(base: Body, new: Body, base_text: str, new_text: str, notes: Notes) -> None:
    start = len(notes)
    notes.gaps += [Gap("fallback", failure) for failure in load_failures()]
    try:
        if (plugin := plugin_for(base.media_type)) and plugin == plugin_for(new.media_type):
            compare_with_plugin(plugin, base_text, new_text, notes)
        else:
            _compare_documents(base, new, base_text, new_text, notes)
        return
    except Unfit as error:
        cause = error.cause
    except RecursionError:
        cause = too_deep().cause
    except Exception as error:
        cause = f"a fault in Neo ({type(error).__name__})"
    notes.rewrite_since(start, lambda _: [])
    notes.gaps.append(Gap("fallback", f"a body was compared as text: {cause}", BODY.path))
    notes.comparator = TEXT.comparator
    compare_text(base_text, new_text, notes)


def _compare_documents(base: Body, new: Body, base_text: str, new_text: str, notes: Notes) -> None:
    one, other = base.document(base_text), new.document(new_text)
    if (wider := _WIDER.get(frozenset((one.format, other.format)))) and "<?xml" not in base_text + new_text:
        one, other = base.document(base_text, wider), new.document(new_text, wider)
    base_type = one.format.name if base_text.strip() else EMPTY
    new_type = other.format.name if new_text.strip() else EMPTY
    notes.comparator = (other if base_type == EMPTY else one).format.comparator
    if cause := (one.fallback if base_type != EMPTY else None) or (other.fallback if new_type != EMPTY else None):
        if base_type == new_type or not cause.startswith("not "):
            raise Unfit(cause)
        notes.gaps.append(Gap("fallback", f"a body was compared as text: {cause}", BODY.path))
    if base_type == new_type == EMPTY:
        return
    if base_type == new_type:
        one.format.compare(one.value, other.value, notes)
    elif base_type == EMPTY:
        notes.added(BODY, new_text, lambda: ("", clipped(new_text, 800)), new_type)
    elif new_type == EMPTY:
        notes.removed(BODY, base_text, lambda: (clipped(base_text, 800), ""), base_type)
    else:
        types = (base_type, new_type)
        notes.add("type_changed", BODY, base_text, new_text, types, lambda: around_change(base_text, new_text, 800))


def _compare_withheld(base: Body, new: Body, levelling: Levelling, notes: Notes) -> str | None:
    one, other = base.message.withheld, new.message.withheld
    reason = next(withheld.reason for withheld in (one, other) if withheld)
    notes.gaps.append(Gap("withheld", f"a body was stored as its length and digest only: {reason}", BODY.path))
    if one and other and not levelling.keys_differ and one.digest == other.digest:
        return None
    if any(withheld and _is_text(body, withheld) for body, withheld in ((base, one), (new, other))):
        return "withheld text was masked with different keys" if levelling.keys_differ else "withheld text differs"
    if levelling.keys_differ and one and other and one.length == other.length:
        levelling.met_tokens = True
    else:
        note_changed_bytes(_described(base), _described(new), notes)
    return None


def _is_text(body: Body, withheld: Withheld) -> bool:
    """Text may differ by noise alone, and so may bytes that were never decoded."""
    return withheld.reason != "binary" and (not body.media_type or _TEXT_TYPE.search(body.media_type) is not None)


def _described(body: Body) -> str:
    withheld = body.message.withheld
    if withheld is None:
        return f"{len(_as_bytes(body.content)):,} bytes"
    return f"{withheld.length:,} bytes, digest {withheld.digest[:12]}"


def _as_bytes(content: str | bytes) -> bytes:
    return content if isinstance(content, bytes) else content.encode(errors="backslashreplace")
