"""The collector: a way into the store for hosts that hold no keys to it."""

from neo.collector.server import run_collector

__all__ = ["run_collector"]
