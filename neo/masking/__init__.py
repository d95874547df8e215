"""Masking: from a captured record to one that may be stored. Pure; see docs/masking.md."""

from neo.masking.masker import Masker
from neo.secret import MaskKey

__all__ = ["MaskKey", "Masker"]
