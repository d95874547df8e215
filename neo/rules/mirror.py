"""`[mirror]`: which requests are copied, and how."""

from neo.rules.table import Table


class MirrorRules(Table, frozen=True):
    sticky: str | None = None
