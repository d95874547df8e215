"""`[mask]`: what is masked on top of the built-in rules."""

from neo.rules.table import Table


class MaskRules(Table, frozen=True):
    keys: tuple[str, ...] = ()
    selectors: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()
