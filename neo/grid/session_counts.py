"""A tally names one count of running sessions. Each session counts in three: its hub, its slot and its user."""

from collections.abc import Mapping

from neo.grid.quota import Hub, Offer

Tally = tuple[str, ...]
Counts = Mapping[Tally, int]


def hub_tally(hub: Hub) -> Tally:
    return ("hub", hub.address)


def slot_tally(offer: Offer) -> Tally:
    """One version of one browser on one hub, whoever uses it."""
    return ("slot", offer.hub.address, offer.browser, offer.version)


def user_tally(user: str, offer: Offer) -> Tally:
    """One version of one browser for one user, wherever it runs."""
    return ("user", user, offer.browser, offer.version)


def tallies_of(user: str, offer: Offer) -> tuple[Tally, ...]:
    return hub_tally(offer.hub), slot_tally(offer), user_tally(user, offer)


def of_kind(kind: str, counts: Counts) -> Counts:
    """The counts of one kind, by the rest of their names."""
    return {tally[1:]: count for tally, count in counts.items() if tally[0] == kind}
