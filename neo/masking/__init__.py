"""Masking: from a captured record to one that may be stored. Pure; see docs/masking.md."""

from neo.masking.key import MaskKey
from neo.masking.masker import Masker

__all__ = ["MaskKey", "Masker"]
