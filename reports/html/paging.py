"""Splits long lists into pages of limited size, so that nothing has to be left out."""

from collections.abc import Iterable
from typing import NamedTuple

from markupsafe import Markup


class Entry(NamedTuple):
    """A piece of rendered HTML, and the number of items in it."""

    html: Markup
    item_count: int = 1
    parts: tuple["Entry", ...] = ()
    """The smaller entries that take its place if its list needs several pages."""
    part_of: str = ""
    """Names the entry that this one is a part of. No two of its parts share a page."""

    @property
    def size_bytes(self) -> int:
        return len(self.html.encode())


class PageLimit(NamedTuple):
    item_count: int
    size_bytes: int


LATER_PAGE = PageLimit(200, 800_000)


class Listing(NamedTuple):
    name: str
    title: str
    pages: list[list[Entry]]
    """The first page is part of `index.html`."""

    @property
    def total(self) -> int:
        return self.items_before(len(self.pages))

    @property
    def lists_findings(self) -> bool:
        """The other listings are tables."""
        return self.name in ("issues", "cosmetic", "undecided", "unconfirmed", "fixed", "accepted", "noise")

    def items_before(self, page: int) -> int:
        return sum(entry.item_count for entries in self.pages[:page] for entry in entries)

    def file_name(self, page: int) -> str:
        return f"{self.name}-{page + 1}.html" if page else "index.html"

    def url(self, page: int) -> str:
        return self.file_name(page) if page else f"index.html#{self.name}"


def paginate(name: str, title: str, entries: Iterable[Entry], first_page: PageLimit) -> Listing:
    """The later parts of large entries come last, so that they push no other entry off the first page."""
    whole = list(entries)
    pages = split_into_pages(whole, first_page, LATER_PAGE)
    if len(pages) > 1:
        first_parts = [entry.parts[0] if entry.parts else entry for entry in whole]
        later_parts = [part for entry in whole for part in entry.parts[1:]]
        pages = split_into_pages(first_parts + later_parts, first_page, LATER_PAGE)
    return Listing(name, title, pages)


def split_into_pages(entries: Iterable[Entry], first: PageLimit, later: PageLimit) -> list[list[Entry]]:
    """Split the entries into pages, in order. An entry that exceeds the limit gets its own page, never the first."""
    pages: list[list[Entry]] = [[]]
    remaining = first
    for entry in entries:
        size = entry.size_bytes
        is_continuation = entry.part_of and any(other.part_of == entry.part_of for other in pages[-1])
        if is_continuation or entry.item_count > remaining.item_count or size > remaining.size_bytes:
            pages.append([])
            remaining = later
        pages[-1].append(entry)
        remaining = PageLimit(remaining.item_count - entry.item_count, remaining.size_bytes - size)
    return pages
