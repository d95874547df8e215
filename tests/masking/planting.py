"""Plants unique secrets of each kind in each place and encoding, and searches for them through every encoding."""

import base64
import gzip
import html
import json
import random
import re
import string
import zlib
from dataclasses import dataclass, field
from itertools import permutations
from urllib.parse import quote, unquote

import brotli
import re2
import zstandard

NAMES = [
    *("password", "X-Api-Key", "access_token", "sessionId", "client_secret", "card_number", "iban", "ssn", "email"),
    *("phone", "dateOfBirth", "first_name", "lastName", "user[password]", "street", "client_ip"),
]


@dataclass
class Exchange:
    """One request, and the response that the origin is to give."""

    place: str
    target: str = "/"
    headers: list = field(default_factory=list)
    content_type: str = "text/plain"
    body: bytes = b""
    coding: str = "identity"


class Planter:
    def __init__(self, seed):
        self._random = random.Random(seed)
        self.needles = {}
        """This maps each text to search for to the place where it was planted."""

    def exchanges(self):
        for place, write in BY_SHAPE.items():
            yield self._exchange(place, write, [self._secret_of_shape(kind, place) for kind in SHAPES])
        for place, write in BY_NAME.items():
            yield self._exchange(place, write, [(name, self._word(f"{name} in {place}")) for name in NAMES])
        for place, write in ECHOES.items():
            yield self._exchange(place, write, self._word(place).title())
        for place, (content_type, coding, encode) in ENCODINGS.items():
            text = json.dumps(
                {"password": self._word(place), "n": [self._secret_of_shape(kind, place) for kind in SHAPES]}
            )
            yield Exchange(place, content_type=content_type, coding=coding, body=encode(text))

    def _exchange(self, place, write, planted):
        fields = write(planted)
        return Exchange(place, **fields | {"body": fields.get("body", "").encode()})

    def _word(self, place, alphabet=string.ascii_lowercase, length=16):
        word = "".join(self._random.choices(alphabet, k=length))
        self.needles[word[:10].lower()] = self.needles[word[-10:].lower()] = place
        return word

    def _secret_of_shape(self, kind, place):
        return SHAPES[kind](lambda *arguments: self._word(f"{kind} in {place}", *arguments))


_BASE64_OF_LETTERS = [base64.b64encode(bytes(letters)).decode() for letters in permutations(b"abcdefghijklm", 3)]


def _card(word):
    digits = "4" + word(string.digits, 14)
    total = sum(sum(divmod(int(digit) * (2 - index % 2), 10)) for index, digit in enumerate(digits))
    return digits + str(-total % 10)


def _iban(word):
    account = word(string.digits, 18)
    return f"DE{98 - int(account + '131400') % 97:02}{account}"


def _groups(text, separator):
    return separator.join(re.findall(".{1,4}", text))


SHAPES = {
    "e-mail": lambda word: f"{word()}@{word()}.example",
    "card": _card,
    "spaced card": lambda word: _groups(_card(word), " "),
    "dashed card": lambda word: _groups(_card(word), "-"),
    "IBAN": _iban,
    "spaced IBAN": lambda word: _groups(_iban(word), " "),
    "SSN": lambda word: re.sub("(...)(..)", r"\1-\2-", word("12345", 9), count=1),
    "phone": lambda word: "+44 " + _groups(word(string.digits, 10), " "),
    "JWT": lambda word: f"eyJ{word()}.eyJ{word()}.{word()}",
    "bearer": lambda word: f"Bearer {word()}1{word()}",
    "basic": lambda word: "Basic " + base64.b64encode(b"ad:").decode() + word(_BASE64_OF_LETTERS, 5),
    "private key": lambda word: f"-----BEGIN PRIVATE KEY-----\n{word()}+/\n{word()}==\n-----END PRIVATE KEY-----",
    "AWS key": lambda word: "AKIA" + word(string.ascii_uppercase),
    "GitHub key": lambda word: "ghp_" + word(string.ascii_letters, 36),
    "URL password": lambda word: f"https://ada:{word()}@db/x",
}


def _escape_all(text, spelling):
    return "".join(spelling.format(ord(character)) for character in text)


def _body(content_type, write, before="", after=""):
    return lambda planted: {"content_type": content_type, "body": before + "".join(map(write, planted)) + after}


def _json(write):
    return lambda planted: {"content_type": "application/json", "body": write(planted)}


def _page(write):
    return _body("text/html", write, "<!doctype html><body>", "</body>")


def _query(pairs):
    return "&".join(f"{quote(name, safe='')}={quote(value, safe='')}" for name, value in pairs)


def _form(pairs):
    return {"content_type": "application/x-www-form-urlencoded", "body": _query(pairs).replace("%20", "+")}


def _multipart(pairs):
    parts = (f'--B\r\nContent-Disposition: form-data; name="{name}"\r\n\r\n{value}\r\n' for name, value in pairs)
    return {"content_type": "multipart/form-data; boundary=B", "body": "".join(parts) + "--B--\r\n"}


def _unnamed(values):
    return [("q", value) for value in values]


def _tag(name):
    return name.replace("[", ".").replace("]", "")


BY_SHAPE = {
    "path": lambda values: {"target": "".join(f"/{quote(value, safe='')}" for value in values)},
    "query": lambda values: {"target": "/?" + _query(_unnamed(values))},
    "header": lambda values: {"headers": [("X-Note", value.replace("\n", " ")) for value in values]},
    "Referer": lambda values: {
        "headers": [("Referer", "http://a.test/?next=" + quote("/?" + _query(_unnamed(values))))]
    },
    "form": lambda values: _form(_unnamed(values)),
    "multipart": lambda values: _multipart(_unnamed(values)),
    "JSON values": _json(json.dumps),
    "JSON keys": _json(lambda values: json.dumps(dict.fromkeys(values, 1))),
    "JSON in a string": _json(lambda values: json.dumps({"a": json.dumps({"b": json.dumps(values)})})),
    "malformed JSON": _json(lambda values: json.dumps(values)[:-2].replace(", ", " ")),
    "\\u escapes": _body("application/json", lambda value: '"' + _escape_all(value, "\\u{:04x}") + '",', "[", "0]"),
    "XML": _body("application/xml", lambda value: f'<a b="{value}"><![CDATA[{value}]]></a>', "<r>", "</r>"),
    "HTML text": _page(lambda value: f"<p>To {value}, today</p>"),
    "HTML attributes": _page(lambda value: f'<a title="{value}"></a><input value="{value}"><meta content="{value}">'),
    "HTML comments": _page(lambda value: f"<!-- {value} -->"),
    "entities": _page(lambda value: f"<p>{_escape_all(value, '&#{};')} | {_escape_all(value, '&#x{:x};')}</p>"),
    "inline scripts": _page(lambda value: f"<script>f({json.dumps(value)})</script>"),
    "links": _page(lambda value: f'<a href="/?a=1&amp;b={_escape_all(value, "%{:02X}")}">x</a>'),
    "plain text": _body("text/plain", lambda value: f"Could not use {value} here.\n"),
}
BY_NAME = {
    "query names": lambda pairs: {"target": "/?" + _query(pairs)},
    "header names": lambda pairs: {"headers": [(_tag(name), value) for name, value in pairs]},
    "cookies": lambda pairs: {"headers": [("Cookie", "; ".join(f"c{n}={pair[1]}" for n, pair in enumerate(pairs)))]},
    "Set-Cookie": lambda pairs: {"headers": [("Set-Cookie", f"c={value}; Path=/") for _, value in pairs]},
    "Location": lambda pairs: {"headers": [("Location", "/in?next=" + quote("/?" + _query(pairs), safe=""))]},
    "form names": _form,
    "multipart names": _multipart,
    "JSON names": _json(lambda pairs: json.dumps(dict(pairs), indent=1)),
    "below JSON names": _json(lambda pairs: json.dumps({name: {"a": [value]} for name, value in pairs})),
    "names in a string": _json(lambda pairs: json.dumps([json.dumps([json.dumps(dict(pairs))])])),
    "cut JSON": _json(lambda pairs: json.dumps(dict(pairs))[:-2]),
    "XML elements": _body("text/xml", lambda pair: "<n:{0}>{1}</n:{0}>".format(_tag(pair[0]), pair[1]), "<r>", "</r>"),
    "XML attributes": _body("text/xml", lambda pair: f'<a {_tag(pair[0])}="{pair[1]}"/>', "<r>", "</r>"),
    "inputs": _page(lambda pair: '<input value="{1}" name="{0}">'.format(*pair)),
    "meta tags": _page(lambda pair: '<meta name="{}" content="{}">'.format(*pair)),
    "script objects": _page(lambda pair: f"<script>f({{{_tag(pair[0]).replace('-', '')}: '{pair[1]}'}})</script>"),
    "JSON in attributes": _page(lambda pair: f'<p data-x="{html.escape(json.dumps(dict([pair])))}">'),
    "HTML in JSON": _json(lambda pairs: json.dumps(['<input name="{}" value="{}">'.format(*pair) for pair in pairs])),
    "CSV columns": lambda pairs: {
        "content_type": "text/csv",
        "body": "\n".join(map(",".join, zip(*pairs, strict=True))),
    },
    "error text": _body("text/plain", lambda pair: "Failed with {}={}, sorry\n".format(*pair)),
}
ECHOES = {
    "greeting": lambda name: {"target": f"/?first_name={name}", "content_type": "text/html", "body": f"Hi {name}!"},
    "cookie's echo": lambda word: {"headers": [("Cookie", f"c={word}")], "body": _escape_all(word, "%{:02x}")},
    "path's echo": lambda name: {"target": f"/users/{name}", "body": json.dumps({"surname": name})},
}
ENCODINGS = {
    "gzip": ("application/json", "gzip", lambda text: gzip.compress(text.encode())),
    "deflate": ("application/json", "deflate", lambda text: zlib.compress(text.encode())),
    "brotli": ("application/json", "br", lambda text: brotli.compress(text.encode())),
    "zstd": ("application/json", "zstd", lambda text: zstandard.compress(text.encode())),
    "UTF-16": ("application/json", "identity", lambda text: text.encode("utf-16")),
    "unmarked UTF-16": ("application/json", "identity", lambda text: text.encode("utf-16le")),
    "EBCDIC": ("text/plain; charset=cp037", "identity", lambda text: text.encode("cp037")),
    "Latin-1": ("text/plain; charset=latin-1", "identity", lambda text: f"é {text}".encode("latin-1")),
    "unmarked gzip": ("application/json", "identity", lambda text: gzip.compress(text.encode())),
    "unknown encoding": ("application/json", "ours", lambda text: text.encode()),
    "binary": ("application/octet-stream", "identity", lambda text: b"\x00\x01" + text.encode()),
}


# The search skips tokens, digests and ids. Among so many, nine digits sometimes match a planted number by chance.
_RANDOM_DIGITS = re.compile(
    r"neo_[a-z]+_[a-z]+_[0-9a-f]{16}"
    r'|"digest": ?"[0-9a-f]{64}"|"(?:exchange|parent)": ?"[0-9a-f]{16}"'
    r"|[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"
)


def leaked_secrets(needles, contents):
    """Return the planted secrets that occur in any of the contents, each with its place."""
    options = re2.Options()
    options.max_mem = 256 << 20
    search = re2.compile("|".join(needles).encode(), options)
    found = set()
    for content in contents:
        for text in _decoded_forms(content):
            text = _RANDOM_DIGITS.sub("_", text)
            found.update(search.findall(re.sub(r"(?<=\d)[ +-](?=\d)", "", text).lower().encode(errors="replace")))
    return {needle.decode(): needles[needle.decode()] for needle in found}


def _decoded_forms(data, depth=0):
    for decompress in (_unzstd, gzip.decompress, zlib.decompress, brotli.decompress):
        try:
            plain = decompress(data)
        except Exception:
            continue
        if plain:
            yield from _decoded_forms(plain, depth)
    yield data.decode("cp037")
    text = data.decode(errors="replace").replace("\0", "")
    before = None
    while text != before:
        yield text
        before = text
        text = unquote(html.unescape(re.sub(r"\\+u([0-9a-f]{4})", lambda found: chr(int(found[1], 16)), text)))
    if depth < 2:
        for run in set(re.findall(r"(?<![A-Za-z0-9])(?=[a-z0-9+/]*[A-Z])[A-Za-z0-9+/]{24,}", text)):
            yield from _decoded_forms(
                base64.b64decode(run[: len(run) // 4 * 4] if len(run) % 4 == 1 else run + "=="), depth + 1
            )


def _unzstd(data):
    return zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True).read()
