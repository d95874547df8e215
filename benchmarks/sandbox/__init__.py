"""Mirrors the writes of two shops in `MIRROR_MODE=sandbox`, through a real proxy and the real agents."""
