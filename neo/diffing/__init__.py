"""`neo diff`: the comparators on two files."""

from neo.diffing.files import FileDiff, diff_files
from neo.diffing.terminal import print_diff

__all__ = ["FileDiff", "diff_files", "print_diff"]
