"""`[coverage]`: what tells one use case from another."""

from neo.rules.table import Table


class CoverageRules(Table, frozen=True):
    dimensions: tuple[str, ...] = ()
