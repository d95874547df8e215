"""Makes a captured page self-contained: inlines its assets, and removes everything that runs or connects.

The browser also blocks scripts and connections, with a sandbox and a content security policy. Neither covers hints
such as `<link rel=preconnect>`, so this module must remove those.
"""

import base64
import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urldefrag, urljoin

from selectolax.lexbor import LexborHTMLParser, LexborNode

from neo.files import MEGABYTE
from neo.visual.assets import Asset, AssetKind
from neo.visual.pages import parse_html, serialize_html

SCREEN_HEIGHT = 800
MAX_INLINED_BYTES = 24 * MEGABYTE
_MAX_IMPORT_DEPTH = 4
_MAX_STYLESHEETS = 200

_PLACEHOLDER_IMAGE = (
    "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' width='48' height='48'%3E"
    "%3Crect width='100%25' height='100%25' fill='%23d5d9de'/%3E%3C/svg%3E"
)
_CSS_PART = re.compile(
    r"""/\*.*?(?:\*/|\Z)"""
    r"""|(?P<import>@import\s{0,20})?url\(\s{0,20}(?:"(?P<a>[^"\n]*+)"|'(?P<b>[^'\n]*+)'|(?P<c>[^()\s]*+))\s{0,20}\)"""
    r"""|(?P<bare_import>@import\s{0,20})(?:"(?P<d>[^"\n]*+)"|'(?P<e>[^'\n]*+)')"""
    r"""|(?<![\w.\\-])(?P<vh>-?[\d.]{1,10})[dsl]?vh(?=[\s;,)}!/*]|\Z)""",
    re.IGNORECASE | re.DOTALL,
)
_FONT_FILE = re.compile(r"\.(?:woff2?|[ot]tf|eot)(?:$|[?#])", re.IGNORECASE)
# Crafted markup can make a second parser find elements where the first saw text, so these tags are escaped too.
_CONNECTING_TAG = re.compile(r"<(?=(?:link|meta|base|i?frame|fencedframe|object|embed)[\s/>])", re.IGNORECASE)


@dataclass(frozen=True)
class Document:
    html: str
    missing_styles: frozenset[str]
    missing_media: frozenset[str]
    """The URLs of the images, fonts, frames and videos that are not shown."""


def make_self_contained(page: str, url: str, get_asset: Callable[[str, AssetKind], Asset | None]) -> Document:
    tree, inliner = parse_html(page), _Inliner(get_asset)
    if base := tree.css_first("base[href]"):
        url = _resolve_url(url, base.attributes["href"] or "")
    # Styles go first, before images use up the size limit. Children go before parents, which may be replaced.
    elements = [node for node in reversed(tree.css("*")) if node.is_element_node]
    for element in sorted(elements, key=lambda element: element.tag not in ("link", "style")):
        _rewrite_element(element, tree, url, inliner)
    html = _CONNECTING_TAG.sub("&lt;", serialize_html(tree, page))
    return Document(html, frozenset(inliner.missing_styles), frozenset(inliner.missing_media))


def _rewrite_element(element: LexborNode, tree: LexborHTMLParser, url: str, inliner: "_Inliner") -> None:
    tag, attributes = element.tag, element.attributes
    if style := attributes.get("style"):
        element.attrs["style"] = inliner.inline_css(style, url)
    if tag == "style":
        _replace_element(element, tree, "style", ("media",), inliner.inline_css(element.text(), url))
    elif tag == "link" and _is_stylesheet(attributes):
        css = inliner.load_stylesheet(_resolve_url(url, attributes["href"] or ""), depth=0)
        _replace_element(element, tree, "style", ("media",), css)
    elif tag in ("script", "noscript", "template", "link", "meta", "base", "source", "track"):
        # An empty element keeps the position, for selectors that count siblings.
        _replace_element(element, tree, "template", ())
    elif tag in ("iframe", "frame", "object", "embed", "video"):
        inliner.missing_media.add(_resolve_url(url, attributes.get("src") or attributes.get("data") or f"#{tag}"))
        _replace_element(element, tree, "video", ("id", "class", "style", "width", "height", "hidden"))
    elif tag == "img" or (tag == "input" and "src" in attributes):
        source = attributes.get("src") or (attributes.get("srcset") or "").strip().partition(" ")[0].rstrip(",")
        element.attrs["src"] = inliner.data_url(source, url, "image") or _PLACEHOLDER_IMAGE
        for name in attributes.keys() & {"srcset", "sizes", "loading", "decoding"}:
            del element.attrs[name]
    elif tag in ("image", "use"):
        for name in attributes.keys() & {"href", "xlink:href"}:
            element.attrs[name] = inliner.data_url(attributes[name] or "", url, "image") or ""


def _is_stylesheet(attributes: dict[str, str | None]) -> bool:
    relations = (attributes.get("rel") or "").lower().split()
    is_disabled = "alternate" in relations or "disabled" in attributes
    return "stylesheet" in relations and not is_disabled and bool(attributes.get("href"))


def _replace_element(
    element: LexborNode, tree: LexborHTMLParser, tag: str, kept_attributes: tuple[str, ...], css: str = ""
) -> None:
    replacement = tree.create_node(tag)
    for name in element.attributes.keys() & kept_attributes:
        replacement.attrs[name] = element.attributes[name] or ""
    if css:
        replacement.insert_child(css.replace("</", "<\\/"))
    element.replace_with(replacement)


class _Inliner:
    def __init__(self, get_asset: Callable[[str, AssetKind], Asset | None]) -> None:
        self._get_asset = get_asset
        self._bytes_left = MAX_INLINED_BYTES
        self._stylesheet_count = 0
        self.missing_styles: set[str] = set()
        self.missing_media: set[str] = set()

    def load_stylesheet(self, url: str, depth: int) -> str:
        if url.startswith("data:"):
            return f'@import "{url.replace(chr(34), "%22")}";'
        self._stylesheet_count += 1
        is_within_limits = depth < _MAX_IMPORT_DEPTH and self._stylesheet_count <= _MAX_STYLESHEETS
        if is_within_limits and (asset := self._load_asset(url, "style")):
            return self.inline_css(asset.content.decode("utf-8-sig", errors="replace"), url, depth + 1)
        self.missing_styles.add(url)
        return ""

    def inline_css(self, css: str, url: str, depth: int = 0) -> str:
        def rewrite(part: re.Match[str]) -> str:
            if part["vh"]:
                # The frame grows to the page's height, and lengths in `vh` must not grow with it.
                return f"calc({part['vh']} * {SCREEN_HEIGHT / 100}px)"
            reference = next(filter(None, part.group("a", "b", "c", "d", "e")), "")
            if not reference or reference.startswith(("data:", "#")):
                return part[0]
            if part["import"] or part["bare_import"]:
                imported = self.load_stylesheet(_resolve_url(url, reference), depth).encode()
                return f'@import url("{_data_url(Asset("text/css;charset=utf-8", imported))}")'
            inlined = self.data_url(reference, url, "font" if _FONT_FILE.search(reference) else "image")
            return f'url("{inlined or "data:,"}")'

        return _CSS_PART.sub(rewrite, css)

    def data_url(self, reference: str, url: str, kind: AssetKind) -> str | None:
        if not reference or reference.lstrip().startswith(("data:", "#")):
            return reference
        if asset := self._load_asset(address := _resolve_url(url, reference), kind):
            return _data_url(asset)
        self.missing_media.add(address)
        return None

    def _load_asset(self, url: str, kind: AssetKind) -> Asset | None:
        asset = self._get_asset(urldefrag(url).url, kind)
        if asset is None or len(asset.content) > self._bytes_left:
            return None
        self._bytes_left -= len(asset.content)
        return asset


def _data_url(asset: Asset) -> str:
    return f"data:{asset.media_type};base64,{base64.b64encode(asset.content).decode()}"


def _resolve_url(url: str, reference: str) -> str:
    try:
        return urljoin(url, reference.strip())
    except ValueError:
        return ""
