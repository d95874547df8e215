"""Finds a street with a house number in the usual European and American forms, and the name that stands before it."""

import re

from neo.masking.budget import spend
from neo.masking.hit import Hit, Reason, Span
from neo.masking.names.people import looks_like_name

STREET = Reason("address", "shape street address")

_NAME_REASON = Reason("name", "shape name before a street address", mask_repeats=True)
_LETTERS = rb"(?:[a-z]|[\xc3-\xc5][\x80-\xbf])+"
_WORD = rb"(?:[A-Z]|\xc3[\x80-\x9e]|\xc5[\x81\x9a\xbb])(?:'[A-Z])?%b(?:-[A-Z]?%b)*" % (_LETTERS, _LETTERS)
_NUMBER = rb"\d{1,4}[A-Za-z]?\b"
_SMALL_WORDS = rb"(?:(?:de|du|des|la|le|les|del|della|dei|di|da|do|dos|das|los|las) |[dl]')*"
_NAME = rb"%b%b(?: %b%b){0,2}" % (_SMALL_WORDS, _WORD, _SMALL_WORDS, _WORD)


def _any_of(words: str) -> bytes:
    return b"(?:%b)" % "|".join(words.replace(".", r"\.").split()).encode()


_ENGLISH = rb"(?:%b\b|%b\b\.?)" % (
    _any_of(
        "Street Road Lane Avenue Drive Boulevard Close Court Crescent Place Square Terrace Way Walk Gardens Grove Mews "
        "Parkway Highway Circle Alley Wharf Quay Parade Trail Esplanade Embankment Causeway"
    ),
    _any_of("St Rd Ln Ave Blvd Pkwy Hwy"),
)
_ENDINGS = _any_of(
    "straße strasse str. weg gasse platz allee damm ufer straat laan gracht plein kade gatan vägen gata veien vej gade "
    "katu"
)
_GERMAN = _any_of("Straße Strasse Str. Weg Gasse Platz Allee")
_FRENCH = _any_of("[Rr]ue [Aa]venue [Bb]oulevard [Bb]d [Aa]llée [Ii]mpasse [Cc]hemin [Qq]uai place")
_BEFORE_THE_NAME = _any_of(
    "Calle C/ Avenida Avda. Paseo Plaza Carrer Via Viale Piazza Corso Rua Travessa Praça ul. Ulica"
)

_WITH_SPACES = b"|".join(
    [
        rb"\b\d{1,5}[A-Za-z]? (?:[NSEW]\.? )?(?:(?:%b|\d+(?:st|nd|rd|th)) ){1,3}%b" % (_WORD, _ENGLISH),
        rb"%b(?:%b|(?: |-)%b) %b" % (_WORD, _ENDINGS, _GERMAN, _NUMBER),
        rb"\b\d{1,4}(?: ?(?:bis|ter))?,? %b %b" % (_FRENCH, _NAME),
        rb"\b%b %b,? %b" % (_BEFORE_THE_NAME, _NAME, _NUMBER),
    ]
)
STREET_PATTERN = _WITH_SPACES.replace(b" ", b"[ +]")
"""A form and a query have `+` for a space."""

_PRODUCT = re.compile(
    rb"\b(?:Hard|Flash|Disk|Disc|State|Wheel|Test|Thumb|Google|Inch|Day|Hour|Minute|Mile|One|Two|Three|First|Second"
    rb"|Third|Best|Easy)[ +](?:Drive|Walk|Way|Place|Square|Circle|Close)\Z"
)
_JOINED_BEFORE = re.compile(rb"(?:\d[.,:/]|[$#])\Z")
_NAME_BEFORE = re.compile(rb"""(?:\A|[>"\n:\xff]|(?<!\w)')\s*+((?>[^<>"'\n:,\xff]|\b'\b)++)(?:,|\n|<br ?/?>)\s*+\Z""")


def street(text: bytes, start: int, end: int) -> list[Span]:
    is_other = _PRODUCT.search(text, start, end) or _JOINED_BEFORE.search(text, max(start - 2, 0), start)
    return [] if is_other else [(start, end)]


def addressee_hits(text: bytes, street_start: int) -> list[Hit]:
    """Find the name in `Ada Berg, 8 Heron Walk`."""
    spend(20)
    found = _NAME_BEFORE.search(text, max(street_start - 120, 0), street_start)
    name = found[1].rstrip() if found else b""
    return (
        [Hit(found.start(1), found.start(1) + len(name), _NAME_REASON, name)] if found and looks_like_name(name) else []
    )
