"""Long lists, spread over pages of bounded size, so that nothing has to be left out."""

from collections.abc import Iterable
from typing import NamedTuple

from markupsafe import Markup


class Entry(NamedTuple):
    """Rendered HTML, and how many things it lists."""

    html: Markup
    things: int = 1


class Room(NamedTuple):
    things: int
    size: int


_FURTHER_PAGE = Room(200, 800_000)


class Listing(NamedTuple):
    name: str
    title: str
    pages: list[list[Entry]]
    """The first is part of `index.html`."""

    @property
    def total(self) -> int:
        return self.before(len(self.pages))

    def before(self, page: int) -> int:
        return sum(entry.things for entries in self.pages[:page] for entry in entries)

    def address(self, page: int) -> str:
        return f"{self.name}-{page + 1}.html" if page else f"index.html#{self.name}"


def listing(name: str, title: str, entries: Iterable[Entry], first_page: Room) -> Listing:
    return Listing(name, title, pack(entries, first_page, _FURTHER_PAGE))


def pack(entries: Iterable[Entry], first: Room, further: Room) -> list[list[Entry]]:
    """The entries in order. One that is too large for any room gets its own, but never the first."""
    packs: list[list[Entry]] = [[]]
    left = first
    for entry in entries:
        size = len(entry.html.encode())
        if entry.things > left.things or size > left.size:
            packs.append([])
            left = further
        packs[-1].append(entry)
        left = Room(left.things - entry.things, left.size - size)
    return packs
