"""Defines the keys under which running sessions are counted. Each session counts for its hub, its slot and its user.

The keys are stored in Redis as JSON, and instances of different releases may share one Redis: do not change them.
"""

from collections.abc import Mapping

from neo.grid.quota import Hub, Offer

CountKey = tuple[str, ...]
Counts = Mapping[CountKey, int]


def hub_key(hub: Hub) -> CountKey:
    return ("hub", hub.address)


def slot_key(offer: Offer) -> CountKey:
    """A slot is one version of one browser on one hub, for all users together."""
    return ("slot", offer.hub.address, offer.browser, offer.version)


def user_key(user: str, offer: Offer) -> CountKey:
    """This key counts one user's sessions of one browser version, on all hubs together."""
    return ("user", user, offer.browser, offer.version)


def count_keys_for(user: str, offer: Offer) -> tuple[CountKey, ...]:
    return hub_key(offer.hub), slot_key(offer), user_key(user, offer)


def of_kind(kind: str, counts: Counts) -> Counts:
    """Return the counts of one kind ("hub", "slot" or "user"), without that first part of their keys."""
    return {count_key[1:]: count for count_key, count in counts.items() if count_key[0] == kind}
