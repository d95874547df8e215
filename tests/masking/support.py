"""Masks one body, header or URL. Tokens are shortened to `<kind>` or `<kind:type>`, so expectations are readable."""

from functools import cache

from neo.mask_token import TOKEN
from neo.masking import Masker
from neo.record import Request
from neo.rules import parse_rules
from neo.secret import MaskKey
from tests.support.records import a_record, a_response

JSON, HTML, XML, TEXT = "application/json", "text/html", "application/xml", "text/plain"
FORM = "application/x-www-form-urlencoded"


@cache
def masker(rules="", secret=b"shared"):
    return Masker(parse_rules(f"[mask]\n{rules}", "neo.toml").mask, MaskKey.from_secret(secret))


def shorten_tokens(text):
    return TOKEN.sub(lambda token: f"<{token['kind']}:{token['type']}>".replace(":string", ""), text)


def mask(record, rules=""):
    """Mask the record, and check that masking the result again changes nothing."""
    masked = masker(rules).mask(record)
    assert masker(rules).mask(masked) == masked
    return masked


def body(text, content_type=JSON, rules=""):
    response = mask(a_record(response=a_response(text, content_type=content_type)), rules).response
    assert response.withheld is None
    return shorten_tokens(response.body)


def with_request(url="/", headers=(), **fields):
    return a_record(request=Request(method="GET", url=url, headers=list(headers)), **fields)


def header(name, value, rules=""):
    return shorten_tokens(mask(with_request(headers=[(name, value)]), rules).request.headers[0][1])


def url(text, rules=""):
    return shorten_tokens(mask(with_request(text), rules).request.url)
