"""A delta, as people and build servers read it: HTML, JUnit, Markdown and the terminal."""

from neo.reports.folder import write_report
from neo.reports.sentences import sentence

__all__ = ["sentence", "write_report"]
