"""Mirrors the writes of the shop in `MIRROR_MODE=sandbox`, through a real proxy and the real agents."""
