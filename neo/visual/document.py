"""A captured page as a document that stands alone: its assets within it, and nothing left that runs or connects.

The browser enforces the same by a sandbox and a content security policy. Neither covers hints such as
`<link rel=preconnect>`, so those must go here.
"""

import base64
import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urldefrag, urljoin

from selectolax.lexbor import LexborHTMLParser, LexborNode

from neo.files import MEGABYTE
from neo.visual.assets import Asset, Use
from neo.visual.pages import parse, serialized

SCREEN_HEIGHT = 800
MOST_INLINED = 24 * MEGABYTE
_DEEPEST_IMPORT = 4
_MOST_STYLESHEETS = 200

_NO_PICTURE = (
    "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' width='48' height='48'%3E"
    "%3Crect width='100%25' height='100%25' fill='%23d5d9de'/%3E%3C/svg%3E"
)
_CSS_PART = re.compile(
    r"""/\*.*?(?:\*/|\Z)"""
    r"""|(?P<import>@import\s{0,20})?url\(\s{0,20}(?:"(?P<a>[^"\n]*+)"|'(?P<b>[^'\n]*+)'|(?P<c>[^()\s]*+))\s{0,20}\)"""
    r"""|(?P<bare_import>@import\s{0,20})(?:"(?P<d>[^"\n]*+)"|'(?P<e>[^'\n]*+)')"""
    r"""|(?<![\w.\\-])(?P<screens>-?[\d.]{1,10})[dsl]?vh(?=[\s;,)}!/*]|\Z)""",
    re.IGNORECASE | re.DOTALL,
)
_FONT_FILE = re.compile(r"\.(?:woff2?|[ot]tf|eot)(?:$|[?#])", re.IGNORECASE)
# Markup can be written so that a second parse finds elements where the first saw text.
_CONNECTING_TAG = re.compile(r"<(?=(?:link|meta|base|i?frame|fencedframe|object|embed)[\s/>])", re.IGNORECASE)


@dataclass(frozen=True)
class Document:
    html: str
    missing_styles: frozenset[str]
    missing_media: frozenset[str]
    """Addresses of images, fonts, frames and videos that are not shown."""


def standalone(page: str, url: str, get_asset: Callable[[str, Use], Asset | None]) -> Document:
    tree, inliner = parse(page), _Inliner(get_asset)
    if base := tree.css_first("base[href]"):
        url = _resolved(url, base.attributes["href"] or "")
    # Styles first, before images use up the room. Then from the inside out, as a parent may be replaced.
    elements = [node for node in reversed(tree.css("*")) if node.is_element_node]
    for element in sorted(elements, key=lambda element: element.tag not in ("link", "style")):
        _rewrite(element, tree, url, inliner)
    html = _CONNECTING_TAG.sub("&lt;", serialized(tree, page))
    return Document(html, frozenset(inliner.missing_styles), frozenset(inliner.missing_media))


def _rewrite(element: LexborNode, tree: LexborHTMLParser, url: str, inliner: "_Inliner") -> None:
    tag, attributes = element.tag, element.attributes
    if style := attributes.get("style"):
        element.attrs["style"] = inliner.css(style, url)
    if tag == "style":
        _replace(element, tree, "style", ("media",), inliner.css(element.text(), url))
    elif tag == "link" and _is_stylesheet(attributes):
        _replace(element, tree, "style", ("media",), inliner.stylesheet(_resolved(url, attributes["href"] or ""), 0))
    elif tag in ("script", "noscript", "template", "link", "meta", "base", "source", "track"):
        # An element stays in its place, for selectors that count siblings.
        _replace(element, tree, "template", ())
    elif tag in ("iframe", "frame", "object", "embed", "video"):
        inliner.missing_media.add(_resolved(url, attributes.get("src") or attributes.get("data") or f"#{tag}"))
        _replace(element, tree, "video", ("id", "class", "style", "width", "height", "hidden"))
    elif tag == "img" or (tag == "input" and "src" in attributes):
        source = attributes.get("src") or (attributes.get("srcset") or "").strip().partition(" ")[0].rstrip(",")
        element.attrs["src"] = inliner.data_url(source, url, "image") or _NO_PICTURE
        for name in attributes.keys() & {"srcset", "sizes", "loading", "decoding"}:
            del element.attrs[name]
    elif tag in ("image", "use"):
        for name in attributes.keys() & {"href", "xlink:href"}:
            element.attrs[name] = inliner.data_url(attributes[name] or "", url, "image") or ""


def _is_stylesheet(attributes: dict[str, str | None]) -> bool:
    relations = (attributes.get("rel") or "").lower().split()
    is_off = "alternate" in relations or "disabled" in attributes
    return "stylesheet" in relations and not is_off and bool(attributes.get("href"))


def _replace(element: LexborNode, tree: LexborHTMLParser, tag: str, kept: tuple[str, ...], css: str = "") -> None:
    replacement = tree.create_node(tag)
    for name in element.attributes.keys() & kept:
        replacement.attrs[name] = element.attributes[name] or ""
    if css:
        replacement.insert_child(css.replace("</", "<\\/"))
    element.replace_with(replacement)


class _Inliner:
    def __init__(self, get_asset: Callable[[str, Use], Asset | None]) -> None:
        self._get_asset = get_asset
        self._room = MOST_INLINED
        self._stylesheets = 0
        self.missing_styles: set[str] = set()
        self.missing_media: set[str] = set()

    def stylesheet(self, url: str, depth: int) -> str:
        if url.startswith("data:"):
            return f'@import "{url.replace(chr(34), "%22")}";'
        self._stylesheets += 1
        if depth < _DEEPEST_IMPORT and self._stylesheets <= _MOST_STYLESHEETS and (asset := self._take(url, "style")):
            return self.css(asset.content.decode(errors="replace").removeprefix("\ufeff"), url, depth + 1)
        self.missing_styles.add(url)
        return ""

    def css(self, css: str, url: str, depth: int = 0) -> str:
        def rewritten(part: re.Match[str]) -> str:
            if part["screens"]:
                # The frame grows to the page's height, and what is one screen high must not grow with it.
                return f"calc({part['screens']} * {SCREEN_HEIGHT / 100}px)"
            reference = next(filter(None, part.group("a", "b", "c", "d", "e")), "")
            if not reference or reference.startswith(("data:", "#")):
                return part[0]
            if part["import"] or part["bare_import"]:
                imported = self.stylesheet(_resolved(url, reference), depth).encode()
                return f'@import url("{_data_url(Asset("text/css;charset=utf-8", imported))}")'
            inlined = self.data_url(reference, url, "font" if _FONT_FILE.search(reference) else "image")
            return f'url("{inlined or "data:,"}")'

        return _CSS_PART.sub(rewritten, css)

    def data_url(self, reference: str, url: str, use: Use) -> str | None:
        if not reference or reference.lstrip().startswith(("data:", "#")):
            return reference
        if asset := self._take(address := _resolved(url, reference), use):
            return _data_url(asset)
        self.missing_media.add(address)
        return None

    def _take(self, url: str, use: Use) -> Asset | None:
        asset = self._get_asset(urldefrag(url).url, use)
        if asset is None or len(asset.content) > self._room:
            return None
        self._room -= len(asset.content)
        return asset


def _data_url(asset: Asset) -> str:
    return f"data:{asset.media_type};base64,{base64.b64encode(asset.content).decode()}"


def _resolved(url: str, reference: str) -> str:
    try:
        return urljoin(url, reference.strip())
    except ValueError:
        return ""
