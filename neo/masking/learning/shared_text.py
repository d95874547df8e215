"""Tells the text that most replies share, such as a site's menu, from a person who has the same words for a name."""

import re
from functools import lru_cache

from neo.record import Record

_MAX_ROUTES = 16
_MAX_CHARACTERS = 64_000
_MAX_ANSWERS = 256
_MIN_ROUTES = 4
_TITLE = re.compile(r"<title>([^<]{1,300})")
_SHARE_FOR_A_WORD = 0.5
_SHARE_OF_PUBLIC_PAGES = 0.9


class _Page:
    """Remembers its answers, because the same few people are looked for until another page takes its place."""

    def __init__(self, text: str) -> None:
        self.holds = lru_cache(maxsize=_MAX_ANSWERS)(text.__contains__)


class SharedText:
    """Keeps the latest masked page of a few routes."""

    def __init__(self) -> None:
        self._pages: dict[str, _Page] = {}
        self._public_pages: dict[str, _Page] = {}
        self._titles: dict[str, _Page] = {}
        self._has_seen_credentials = False

    def add(self, masked: Record, route: str) -> None:
        is_public = not (masked.request.header("cookie") or masked.request.header("authorization"))
        self._has_seen_credentials |= not is_public
        reply = masked.response
        if not (reply and reply.body and reply.status == 200 and "html" in (reply.header("content-type") or "")):
            return
        page = reply.body
        if len(page) > _MAX_CHARACTERS:  # A site's own text is at the start and at the end.
            page = page[: _MAX_CHARACTERS // 2] + page[-_MAX_CHARACTERS // 2 :]
        kept = _Page(page)
        for pages in (self._pages, self._public_pages)[: 1 + is_public]:
            if route in pages or len(pages) < _MAX_ROUTES:
                pages[route] = kept
        if route in self._pages and (title := _TITLE.search(page)):
            self._titles[route] = _Page(title[1])

    def has_word(self, word: str) -> bool:
        return _most_hold(self._pages, word, _SHARE_FOR_A_WORD)

    def names_the_site(self, word: str) -> bool:
        """This is stricter than `has_word`. A visitor's first name may be on most pages, but not in their titles."""
        return _most_hold(self._titles, word, _SHARE_FOR_A_WORD) or self.is_public(word)

    def has_in_prose(self, word: str, text: bytes) -> bool:
        """Whether a sentence of this text or of a kept page has the word in lower case, as ordinary words are."""
        spelling = f" {word} "
        return spelling.encode() in text or any(page.holds(spelling) for page in self._pages.values())

    def is_public(self, text: str) -> bool:
        """Only pages that anybody gets count here, because a visitor's own name is on every page of their visit.

        Chrome strips cookies from a HAR file, so their absence means something only if another request had one.
        """
        return self._has_seen_credentials and _most_hold(self._public_pages, text, _SHARE_OF_PUBLIC_PAGES)


def _most_hold(pages: dict[str, _Page], text: str, share: float) -> bool:
    return len(pages) >= _MIN_ROUTES and sum(page.holds(text) for page in pages.values()) > share * len(pages)
