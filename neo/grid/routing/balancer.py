"""Chooses the hub to ask next. It does no I/O: the caller passes the counts and the random generator."""

import random
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from neo.grid.quota import Offer
from neo.grid.session_counts import CountKey, Counts, hub_key, slot_key, user_key


@dataclass(frozen=True)
class Choice:
    offer: Offer
    limits: Counts
    """The choice is valid while each count is below its limit. Another instance may take the slot first."""
    exceeds_count: bool


def choose_hub(
    user: str,
    offers: Sequence[Offer],
    *,
    running: Counts | None,
    capacities: Counts | None,
    may_exceed: Collection[Offer],
    failed_regions: Collection[str],
    unresponsive_hubs: Collection[str],
    rng: random.Random,
) -> Choice | None:
    """Return None if every hub is full, or the user is at the limit.

    Without `running`, no limit applies. Without `capacities`, only the user's limit applies.
    An offer in `may_exceed` can be chosen past its `count`, but offers that still have room are preferred.
    """
    if running is not None:
        offers = [offer for offer in offers if not is_at_limit(user, offer, running)]
    free = _FreeCapacity(running, capacities)
    offers = [offer for offer in offers if free.in_slot(offer) > 0 or offer in may_exceed]
    if not offers:
        return None
    offers = _prefer(offers, lambda offer: offer.region not in failed_regions)
    # A dead hub is also the emptiest, so without this step it would get the most requests.
    offers = _prefer(offers, lambda offer: offer.hub.id not in unresponsive_hubs)
    offers = _prefer(offers, lambda offer: free.in_slot(offer) > 0)
    # The browser versions on one hub may share its capacity, so also prefer a hub that has room as a whole.
    offers = _prefer(offers, lambda offer: free.on_hub(offer) > 0)
    offer = rng.choices(offers, [free.weight(offer) for offer in offers])[0]
    exceeds_count = free.in_slot(offer) <= 0

    limits = {}
    if running is not None and offer.permitted is not None:
        limits[user_key(user, offer)] = offer.permitted
    if running is not None and capacities is not None and not exceeds_count:
        limits[slot_key(offer)] = capacities.get(slot_key(offer), offer.count)
        if free.on_hub(offer) > 0:
            limits[hub_key(offer.hub)] = capacities.get(hub_key(offer.hub), offer.count)
    return Choice(offer, limits, exceeds_count)


def is_at_limit(user: str, offer: Offer, running: Counts) -> bool:
    return offer.permitted is not None and running.get(user_key(user, offer), 0) >= offer.permitted


@dataclass(frozen=True)
class _FreeCapacity:
    """Each method returns the free capacity if that is known, and otherwise the offer's `count` as a weight."""

    running: Counts | None
    capacities: Counts | None

    def in_slot(self, offer: Offer) -> int:
        return self._free(slot_key(offer), offer)

    def on_hub(self, offer: Offer) -> int:
        return self._free(hub_key(offer.hub), offer)

    def weight(self, offer: Offer) -> int:
        in_slot = self.in_slot(offer)
        return min(in_slot, max(self.on_hub(offer), 1)) if in_slot > 0 else offer.count

    def _free(self, count_key: CountKey, offer: Offer) -> int:
        if self.running is None or self.capacities is None:
            return offer.count
        return self.capacities.get(count_key, offer.count) - self.running.get(count_key, 0)


def _prefer(offers: Sequence[Offer], is_better: Callable[[Offer], bool]) -> Sequence[Offer]:
    """Return the better offers, or all offers if none is better."""
    return [offer for offer in offers if is_better(offer)] or offers
