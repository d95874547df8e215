"""`[coverage]`: what tells one use case from another."""

from neo.rules.table import Table


class CoverageRules(Table, frozen=True):
    dimensions: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for dimension in self.dimensions:
            source, name = split_dimension(dimension)
            if not (name if source in ("header", "query") else source in ("device", "locale") and not name):
                raise ValueError(
                    f'"{dimension}" is no dimension: give "device", "locale", "header:NAME" or "query:KEY"'
                )


def split_dimension(dimension: str) -> tuple[str, str]:
    source, _, name = dimension.partition(":")
    return source.strip().lower(), name.strip()
