"""Runs the comparators on two files, for `neo diff`."""

from neo.diffing.files import FileDiff, diff_files
from neo.diffing.terminal import print_diff

__all__ = ["FileDiff", "diff_files", "print_diff"]
