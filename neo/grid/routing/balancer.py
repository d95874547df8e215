"""Which hub to ask next. Pure: the counts and the dice come in from outside."""

import random
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from neo.grid.quota import Offer
from neo.grid.session_counts import Counts, hub_tally, slot_tally, user_tally


@dataclass(frozen=True)
class Choice:
    offer: Offer
    limits: Counts
    """The choice holds while these counts stay below these numbers. Another instance may get there first."""
    exceeds_count: bool


def choose(
    user: str,
    offers: Sequence[Offer],
    *,
    running: Counts | None,
    capacities: Counts | None,
    may_exceed: Collection[Offer],
    failed_regions: Collection[str],
    ailing_hubs: Collection[str],
    dice: random.Random,
) -> Choice | None:
    """None when all is full. Without `running` nothing is limited; without `capacities`, only the user.

    An offer in `may_exceed` is never full: its `count` may be only a weight, so it merely comes later.
    """
    if running is not None:
        offers = [offer for offer in offers if not is_at_limit(user, offer, running)]
    room = _Room(running, capacities)
    offers = [offer for offer in offers if room.in_slot(offer) > 0 or offer in may_exceed]
    if not offers:
        return None
    offers = _preferring(offers, lambda offer: offer.region not in failed_regions)
    # A dead hub is also the emptiest, and would draw most sessions.
    offers = _preferring(offers, lambda offer: offer.hub.id not in ailing_hubs)
    offers = _preferring(offers, lambda offer: room.in_slot(offer) > 0)
    # A quota does not say whether a hub's versions share its browsers, so first go where there is room either way.
    offers = _preferring(offers, lambda offer: room.on_hub(offer) > 0)
    offer = dice.choices(offers, [room.weight(offer) for offer in offers])[0]
    exceeds_count = room.in_slot(offer) <= 0

    limits = {}
    if running is not None and offer.permitted is not None:
        limits[user_tally(user, offer)] = offer.permitted
    if running is not None and capacities is not None and not exceeds_count:
        limits[slot_tally(offer)] = capacities.get(slot_tally(offer), offer.count)
        if room.on_hub(offer) > 0:
            limits[hub_tally(offer.hub)] = capacities.get(hub_tally(offer.hub), offer.count)
    return Choice(offer, limits, exceeds_count)


def is_at_limit(user: str, offer: Offer, running: Counts) -> bool:
    return offer.permitted is not None and running.get(user_tally(user, offer), 0) >= offer.permitted


@dataclass(frozen=True)
class _Room:
    """Free capacity where it is known, and else the plain weight."""

    running: Counts | None
    capacities: Counts | None

    def in_slot(self, offer: Offer) -> int:
        return self._free(slot_tally(offer), offer)

    def on_hub(self, offer: Offer) -> int:
        return self._free(hub_tally(offer.hub), offer)

    def weight(self, offer: Offer) -> int:
        free = self.in_slot(offer)
        return min(free, max(self.on_hub(offer), 1)) if free > 0 else offer.count

    def _free(self, tally: tuple[str, ...], offer: Offer) -> int:
        if self.running is None or self.capacities is None:
            return offer.count
        return self.capacities.get(tally, offer.count) - self.running.get(tally, 0)


def _preferring(offers: Sequence[Offer], is_better: Callable[[Offer], bool]) -> Sequence[Offer]:
    return [offer for offer in offers if is_better(offer)] or offers
