"""Chooses which production hosts mirror. The hosts and `neo fleet` communicate only through the store."""

from neo.fleet.member import Assignment, Member

__all__ = ["Assignment", "Member"]
