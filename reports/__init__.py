"""Renders a delta as HTML, JUnit XML, Markdown and a terminal summary."""

from neo.reports.folder import write_report
from neo.reports.sentences import sentence

__all__ = ["sentence", "write_report"]
