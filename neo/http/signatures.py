"""Finds the headers that a message's signature covers. Changing, adding or removing one would break the signature.

    AWS Signature 4, and its kin   Authorization: AWS4-HMAC-SHA256 ..., SignedHeaders=baggage;host, ...
    The same in a presigned URL    /file?X-Amz-SignedHeaders=baggage%3Bhost
    RFC 9421                       Signature-Input: sig1=("@authority" "baggage";sf);created=1
    Its drafts                     Signature (or Authorization): ... headers="(request-target) baggage"

No signature is verified, so any client can claim one.
"""

import re
from urllib.parse import unquote_to_bytes

from neo.http.heads import RawHeaders, by_name

_CARRIERS = frozenset({b"authorization", b"proxy-authorization", b"signature", b"signature-input"})
_LIST = re.compile(rb'headers *= *(?>"([^"]*)"|([^\s,&]*))')
_QUERY_LIST = re.compile(rb"signedheaders=([^&]*)")
_QUOTED = re.compile(rb'"([^"]*)"')
_NAME = re.compile(rb"[^\s;,]+")
_COVER_HOST = frozenset({b"@authority", b"@target-uri"})


def signed_headers(headers: RawHeaders, path: bytes = b"") -> frozenset[bytes]:
    """Their names in lower case, whether or not they are present."""
    index, path = by_name(headers), path.lower()
    if index.keys().isdisjoint(_CARRIERS) and b"signedheaders=" not in path:
        return frozenset()
    names: list[bytes] = []
    for carrier in index.keys() & _CARRIERS:
        for value in map(bytes.lower, index[carrier]):
            if carrier == b"signature-input":
                names += _QUOTED.findall(value)
            else:
                names += _NAME.findall(b" ".join(map(b"".join, _LIST.findall(value))))
    for listed in _QUERY_LIST.findall(path):
        names += _NAME.findall(unquote_to_bytes(listed))
    return frozenset(names if _COVER_HOST.isdisjoint(names) else [*names, b"host"])
