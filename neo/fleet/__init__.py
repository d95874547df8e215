"""The fleet: which of many production hosts mirror now. Hosts and `neo fleet` meet only through the store."""

from neo.fleet.member import Assignment, Member

__all__ = ["Assignment", "Member"]
