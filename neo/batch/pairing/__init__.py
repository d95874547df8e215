"""Groups records by mirror id, matches them into pairs, and compares each pair."""
