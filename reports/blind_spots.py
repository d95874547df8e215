"""Words the blind spots of a delta."""

from neo.delta import BlindSpot, BlindSpotKind, Delta
from neo.text.formatting import count, shorten

BLIND_SPOT_LABELS: dict[BlindSpotKind, str] = {
    "no_history": "No earlier delta",
    "damaged": "Damaged segments",
    "dropped": "Dropped",
    "unpaired": "Records unpaired",
    "late": "Records late",
    "uncompared": "Pairs uncompared",
    "withheld": "Bodies withheld",
    "masking": "Masked values",
    "mapped": "Mapped values",
    "drift": "Drifted data",
    "noisy": "Too noisy to judge",
    "read_from": "Answered from --read-from",
    "fallback": "Content not understood",
    "few_pairs": "Too few pairs",
    "visual": "Not rendered",
    "limit": "Limit reached",
    "skipped": "Behind an accepted change",
}
_BLIND_SPOT_UNITS: dict[BlindSpotKind, str] = {
    "no_history": "file",
    "damaged": "segment",
    "dropped": "request",
    "unpaired": "request",
    "drift": "difference",
    "noisy": "difference",
    "few_pairs": "route",
    "visual": "finding",
}
"""The other kinds count pairs."""
_USUAL_MAX_PLACES = 20
_MAX_PLACES: dict[BlindSpotKind, int] = {"visual": 10}
"""How many places of a blind spot a delta keeps."""


def describe_blind_spots(delta: Delta, limit: int) -> list[str]:
    """The pool is named if several have blind spots, which may otherwise read alike."""
    pools = {spot.pool for spot in delta.blind_spots if spot.pool}
    sentences = []
    for spot in delta.blind_spots[:limit]:
        place = f" in the pool {shorten(spot.pool, 60)}" if spot.pool and len(pools) > 1 else ""
        amount = count(spot.count, unit_of(spot))
        sentences.append(f"{BLIND_SPOT_LABELS[spot.kind]} ({amount}{place}): {shorten(spot.cause, 300)}")
    return sentences


def unit_of(spot: BlindSpot) -> str:
    return shorten(spot.unit, 20) or _BLIND_SPOT_UNITS.get(spot.kind, "pair")


def describe_cut(spot: BlindSpot) -> str:
    """Say that the list of a blind spot's places is not whole, if that is or may be so."""
    listed = min(len(spot.where), _MAX_PLACES.get(spot.kind, _USUAL_MAX_PLACES))
    if unit_of(spot) == "route":
        return f"Only the first {listed} of these {spot.count:,} routes are listed." if 0 < listed < spot.count else ""
    is_full = listed == _MAX_PLACES.get(spot.kind, _USUAL_MAX_PLACES)
    return f"Only the first {listed} places are listed, and there may be more." if is_full else ""


def summarize_blind_spots(delta: Delta) -> list[str]:
    """Name each kind once, such as "too few pairs (22 routes)". One pair may be in several spots of a kind."""
    by_kind: dict[BlindSpotKind, list[BlindSpot]] = {}
    for spot in delta.blind_spots:
        by_kind.setdefault(spot.kind, []).append(spot)
    return [
        f"{BLIND_SPOT_LABELS[kind].lower()} "
        f"({count(len(spots), 'cause') if spots[1:] else count(spots[0].count, unit_of(spots[0]))})"
        for kind, spots in by_kind.items()
    ]
