"""A quota: the browsers that one user may have, and the hubs that run them. The XML is GridRouter's and Ggr's."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from lxml import etree

from neo.errors import NeoError
from neo.text.quantities import Address

HUB_ID_LENGTH = 32
_HOST_NAME = re.compile(r"[\w.-]{1,253}|[0-9a-fA-F.]*:[0-9a-fA-F.]*:[0-9a-fA-F:.]*", re.ASCII)
_MOST = 1_000_000_000


@dataclass(frozen=True)
class Hub:
    name: str
    port: int
    scheme: str = "http"
    username: str = ""
    password: str = field(default="", repr=False)

    @cached_property
    def address(self) -> str:
        return str(Address(self.name, self.port))

    @cached_property
    def url(self) -> str:
        return f"{self.scheme}://{self.address}"

    @cached_property
    def id(self) -> str:
        """The start of each of its session ids. GridRouter and Ggr make the same one."""
        return hashlib.md5(self.url.encode(), usedforsecurity=False).hexdigest()


@dataclass(frozen=True)
class Offer:
    """One version of one browser on one hub."""

    browser: str
    version: str
    platform: str
    region: str
    hub: Hub
    count: int
    permitted: int | None = None
    """How many sessions of this version the user may have at once, on all hubs."""

    @property
    def name(self) -> str:
        return f"{self.browser} {self.version}{f' on {self.platform}' if self.platform else ''}"

    def __str__(self) -> str:
        limit = "" if self.permitted is None else f", permittedCount {self.permitted}"
        return f"{self.name} at {self.hub.url} (region {self.region}, count {self.count}{limit})"


@dataclass(frozen=True)
class Browser:
    name: str
    default_version: str
    default_platform: str
    offers: tuple[Offer, ...]


@dataclass(frozen=True)
class Quota:
    browsers: tuple[Browser, ...] = ()

    @property
    def offers(self) -> list[Offer]:
        return [offer for browser in self.browsers for offer in browser.offers]

    def find(self, name: str, version: str, platform: str) -> list[Offer]:
        """The offers of the one version that fits best. A hub with `count="0"` takes no new session."""
        found = []
        for browser in self.browsers:
            if browser.name.casefold() == name.casefold():
                system = (_unless_any(platform) or _unless_any(browser.default_platform)).casefold()
                offers = [
                    offer
                    for offer in browser.offers
                    if offer.count and (not _unless_any(offer.platform) or offer.platform.casefold().startswith(system))
                ]
                found += _of_version(offers, _unless_any(version) or browser.default_version)
        return found


def _unless_any(wish: str) -> str:
    return "" if wish.casefold() == "any" else wish


def _of_version(offers: list[Offer], wish: str) -> list[Offer]:
    """`12` means version 12 if there is one, else 12.1, and only then 120."""
    fitting = [offer.version for offer in offers if offer.version.startswith(wish)]
    best = min(fitting, key=lambda version: (version != wish, not version.startswith(f"{wish}.")), default=None)
    return [offer for offer in offers if offer.version == best]


def parse_quota(text: str, source: str) -> Quota:
    # Entities can be declared nowhere but in a DOCTYPE.
    if (doctype := text.find("<!DOCTYPE")) >= 0:
        line = text.count("\n", 0, doctype) + 1
        raise NeoError(f"{source}, line {line}: a DOCTYPE and its XML entities are refused: write the values out")
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, remove_comments=True, remove_pis=True)
    # XML allows nothing before its declaration, and an editor's blank line there does no harm.
    document = text.lstrip()
    skipped_lines = text.count("\n", 0, len(text) - len(document))
    try:
        root = etree.fromstring(document.encode(), parser)
    except etree.XMLSyntaxError as error:
        # The parser's own message may quote an attribute, and with that a hub's password.
        cause = error.error_log.last_error.type_name.removeprefix("ERR_").lower().replace("_", " ")
        line, column = error.position
        raise NeoError(f"{source}, line {line + skipped_lines}, column {column}: not valid XML ({cause})") from None
    top = _Element(root, source, skipped_lines)
    if top.tag != "browsers":
        raise top.error("is not the root of a quota, which is <browsers>")
    return Quota(tuple(_browser(browser) for browser in top.children("browser")))


class _Element:
    """An element that knows its place, read whatever its namespace and letter case."""

    def __init__(self, element: Any, source: str, skipped_lines: int) -> None:
        self._element, self._source, self._skipped_lines = element, source, skipped_lines
        self._attributes: dict[str, str] = {name.lower(): value for name, value in element.attrib.items()}
        self.tag: str = etree.QName(element).localname.lower()

    def error(self, cause: str) -> NeoError:
        return NeoError(f"{self._source}, line {self._element.sourceline + self._skipped_lines}: <{self.tag}> {cause}")

    def children(self, tag: str) -> Iterator["_Element"]:
        for element in self._element:
            child = _Element(element, self._source, self._skipped_lines)
            if child.tag != tag:
                raise child.error(f"does not belong in <{self.tag}>, which holds <{tag}> elements")
            yield child

    def verbatim(self, name: str) -> str:
        return self._attributes.get(name.lower(), "")

    def text(self, name: str, *, required: bool = False) -> str:
        value = " ".join(self.verbatim(name).split())
        if required and not value:
            raise self.error(f'has no {name}: add {name}="..."')
        return value

    def number(self, name: str, least: int = 0, most: int = _MOST) -> int:
        value = self.text(name, required=True)
        if not (value.isdecimal() and len(value) <= len(str(_MOST)) and least <= int(value) <= most):
            raise self.error(f'has {name}="{value[:40]}": give a whole number from {least} to {most}')
        return int(value)


def _browser(browser: _Element) -> Browser:
    name = browser.text("name", required=True)
    offers = []
    for version in browser.children("version"):
        number, platform = version.text("number", required=True), version.text("platform")
        permitted = version.number("permittedCount") if version.text("permittedCount") else None
        offers += [
            Offer(name, number, platform, region.text("name"), _hub(host), host.number("count"), permitted)
            for region in version.children("region")
            for host in region.children("host")
        ]
    return Browser(name, browser.text("defaultVersion"), browser.text("defaultPlatform"), tuple(offers))


def _hub(host: _Element) -> Hub:
    name = host.text("name", required=True).strip("[]")
    if not _HOST_NAME.fullmatch(name):
        raise host.error("has a name that is no host name or IP address: scheme and port have attributes of their own")
    scheme = host.text("scheme").lower() or "http"
    if scheme not in ("http", "https"):
        raise host.error(f'has scheme="{scheme[:40]}": give http or https')
    return Hub(name, host.number("port", 1, 65535), scheme, host.verbatim("username"), host.verbatim("password"))
