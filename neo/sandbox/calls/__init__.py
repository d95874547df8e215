"""Turns the calls that an agent reports into records. docs/formats.md describes them.

A request may make hundreds of queries, so its PostgreSQL calls share one record, and so do its Redis calls. A mail,
a task and an HTTP call each have a record of their own. Answers are left out, because both sides got the same ones.
"""

from neo.sandbox.calls.records import call_records

__all__ = ["call_records"]
