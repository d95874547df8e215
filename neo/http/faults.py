"""Names the faults of a message: what Neo can read only by a repair or a guess, and a client perhaps not at all.

Records store these names and fingerprints hash them, so a name never changes.
"""

from enum import StrEnum


class Fault(StrEnum):
    NOT_COMPRESSED = "not compressed"
    UNLABELLED_COMPRESSION = "unlabelled compression"
    DAMAGED_ENCODING = "damaged encoding"
    UNKNOWN_ENCODING = "unknown encoding"
    UNACCEPTED_ENCODING = "unaccepted encoding"
    BARE_DEFLATE = "bare deflate"
    JSON_NOT_UTF_8 = "JSON not in UTF-8"
    INVALID_BYTES = "invalid bytes"
    UNKNOWN_CHARSET = "unknown charset"
    UNDECLARED_CHARSET = "undeclared charset"
    BYTE_ORDER_MARK = "byte order mark"
    NAN_IN_JSON = "NaN in JSON"
    MALFORMED_XML = "malformed XML"
    AMBIGUOUS_FRAMING = "ambiguous framing"
    IRREGULAR_LINES = "irregular header lines"
    HEADER_NOT_UTF_8 = "header not in UTF-8"


FAULTS = frozenset(Fault)
HEAD_FAULTS = frozenset({Fault.AMBIGUOUS_FRAMING, Fault.IRREGULAR_LINES, Fault.HEADER_NOT_UTF_8})

SOUND = "sound"
"""In a difference, this is the type of the side that does not have the fault."""
