"""Compares the records of a store and builds a delta. `run.py` lists the steps; see docs/judging.md."""

from neo.batch.run import CompareResult, compare_store
from neo.batch.window import WindowChoice

__all__ = ["CompareResult", "WindowChoice", "compare_store"]
