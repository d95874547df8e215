"""The `[coverage]` table, which lists the request properties that distinguish use cases."""

from neo.rules.table import Table


class CoverageRules(Table, frozen=True):
    dimensions: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for dimension in self.dimensions:
            source, name = split_dimension(dimension)
            allowed_sources = ("header", "query") if name else ("device", "locale")
            if source not in allowed_sources:
                raise ValueError(
                    f'"{dimension}" is not a dimension: give "device", "locale", "header:NAME" or "query:KEY"'
                )


def split_dimension(dimension: str) -> tuple[str, str]:
    source, _, name = dimension.partition(":")
    return source.strip().lower(), name.strip()
