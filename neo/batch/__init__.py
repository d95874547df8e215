"""From a store's records to a delta. `run` reads as the steps; see docs/judging.md."""

from neo.batch.run import Outcome, compare_store
from neo.batch.window import WindowChoice

__all__ = ["Outcome", "WindowChoice", "compare_store"]
