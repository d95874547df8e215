"""The collector receives records over HTTP from hosts that have no credentials for the store."""

from neo.collector.server import run_collector

__all__ = ["run_collector"]
