"""`[compare]`: how values are lined up, and how close counts as equal."""

from neo.rules.table import Table


class CompareRules(Table, frozen=True):
    unordered: tuple[str, ...] = ()
