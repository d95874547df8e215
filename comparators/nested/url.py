"""Opens the query of each URL in a text. The rest of the text, with each URL's path and fragment, stays one value."""

import re
from typing import NamedTuple

from msgspec.structs import replace

from neo.comparators.core.collector import DifferenceCollector, TextPair
from neo.comparators.core.named_place import NamedPlace
from neo.comparators.form import Fields, compare_fields, field_place, read_form
from neo.comparators.json.lists import is_key_name
from neo.comparators.noise.assets import ASSET_TYPES, ASSET_VERSION_NAMES
from neo.comparators.noise.swaps import find_swaps
from neo.mask_token import TOKEN
from neo.place import Step
from neo.text.memo import memoised

SIGNATURE = "the signature of a link that expires"

_QUERY = Step("query")
_URL_END = re.compile(
    r"""(?P<file>^[\w.:@+-]*+|/[\w.~%:@+,=;-]*+)\?
    (?P<query>(?>[^\s"'<>#()\\]+|\([^\s"'<>#()\\]*+\))++)""",
    re.VERBOSE,
)
_NAMED_FIELD = re.compile(r"[A-Za-z_$][\w.%\[\]$-]{0,80}=")
_FILE_TYPE = re.compile(rf"\.(?:{ASSET_TYPES})$")
_VERSION_FIELD = re.compile(rf"_?(?:{ASSET_VERSION_NAMES})=")
_SIGNATURE_NAME = re.compile(r"(?i)(?:x-amz-|x-goog-|x-oss-|oauth_)?signature|sig")
_TIME_NAME = re.compile(r"(?i)x-\w+-date|expires?|exp|se|(?:oauth_)?timestamp|ts")
_EXPIRY_NAME = re.compile(r"(?i)expires?|exp")
_SIGNATURE_VALUE = re.compile(r"[\w+/=~ -]{16,}", re.ASCII)
_AZURE_EXPIRY = "se"


class _Split(NamedTuple):
    around: str
    queries: list[str]


def has_query(text: str, place: NamedPlace) -> bool:
    """A body or a script is compared line by line, so each line is opened by itself."""
    if "?" not in text or ("\n" in text and (place.kinds == ("body",) or place.media_type)):
        return False
    return _URL_END.search(text) is not None


def compare_queries(texts: TextPair, collector: DifferenceCollector) -> bool:
    if _with_sorted_fields(texts.base) == _with_sorted_fields(texts.new):
        return True
    base, new = _split(texts.base), _split(texts.new)
    if len(base.queries) != len(new.queries) or base.queries == new.queries:
        return False
    if base.around != new.around:
        collector.changed(texts.place, base.around, new.around, texts.excerpts, may_open=False)
    inside = collector.inside(texts.place)
    for one, other in zip(base.queries, new.queries, strict=True):
        if one != other:
            base_fields, new_fields = read_form(one), read_form(other)
            _compare_signing_fields(base_fields, new_fields, texts, inside)
            compare_fields(base_fields, new_fields, inside, _QUERY, texts.excerpts)
    return True


@memoised
def _with_sorted_fields(text: str) -> str:
    return _URL_END.sub(_sort_fields, text)


def _sort_fields(url: re.Match[str]) -> str:
    """The values of one name keep their order, and so do the fields that have no name."""
    fields = sorted(url["query"].split("&"), key=lambda field: named[0] if (named := _NAMED_FIELD.match(field)) else "")
    return f"{url['file']}?{'&'.join(fields)}"


@memoised
def _split(text: str) -> _Split:
    """Take the named fields out of each query. An asset's version stays, because its noise rule needs the file."""
    queries: list[str] = []

    def take_fields(url: re.Match[str]) -> str:
        taken: list[str] = []
        kept: list[str] = []
        for at, field in enumerate(url["query"].split("&")):
            is_version = at == 0 and _VERSION_FIELD.match(field) and _FILE_TYPE.search(url["file"])
            (taken if _NAMED_FIELD.match(field) and not is_version else kept).append(field)
        queries.append("&".join(taken))
        return f"{url['file']}?{'&'.join(kept) if kept else '…'}"

    return _Split(_URL_END.sub(take_fields, text), queries)


def _compare_signing_fields(base: Fields, new: Fields, texts: TextPair, collector: DifferenceCollector) -> None:
    """Compare and remove the fields that follow from the time of signing. What was signed is compared as usual."""
    if not any(map(_TIME_NAME.fullmatch, base)):
        return
    changed = [name for name in base if len(base[name]) == len(new.get(name, ())) == 1 and base[name] != new[name]]
    signatures = list(filter(_SIGNATURE_NAME.fullmatch, base))
    others = [name for name in changed if not _EXPIRY_NAME.fullmatch(name)]
    # Whatever its name, the one random value that changes together with the expiry is the signature.
    if not signatures and len(others) == 1 < len(changed) and not is_key_name(others[0]):
        signatures = [name for name in others if find_swaps(base[name][0], new[name][0])]
    for name in changed:
        place = field_place(_QUERY, name)
        if name in signatures and _have_one_shape(base[name][0], new[name][0]):
            collector.changed(place, base.pop(name)[0], new.pop(name)[0], texts.excerpts, noise=SIGNATURE)
        elif name == _AZURE_EXPIRY:
            collector.changed(replace(place, name="expires"), base.pop(name)[0], new.pop(name)[0], texts.excerpts)


def _have_one_shape(base: str, new: str) -> bool:
    first, second = TOKEN.fullmatch(base), TOKEN.fullmatch(new)
    if first and second:
        return first.group("kind", "type") == second.group("kind", "type")
    return len(base) == len(new) and all(map(_SIGNATURE_VALUE.fullmatch, (base, new)))
