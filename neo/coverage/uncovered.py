"""Compares the use cases of production with those that the team's tests exercise."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from neo.batch import CompareResult
from neo.batch.pairing.call_tree import outcome_of
from neo.batch.summary.dimensions import dimensions_of
from neo.coverage.openapi import Operation, read_operations
from neo.coverage.traffic import FILE_POOL, file_traffic, store_traffic
from neo.delta import Coverage, Delta, UseCase
from neo.masking import Masker
from neo.record import Record
from neo.routes import query_keys
from neo.rules import Rules
from neo.secret import MaskKey
from neo.sources.file_kinds import kind_of
from neo.sources.source import is_store
from neo.storage import open_store

_MAX_LISTED = 500


class CoverageSource:
    """The team's tests, given as a file of requests, a store or an OpenAPI file.

    The constructor reads or checks the source, so that a mistake is reported before the comparison runs.
    """

    def __init__(self, source: str, rules: Rules) -> None:
        masker = Masker(rules.mask, MaskKey.from_secret(None))
        path = Path(source)
        self._name = path.name or source
        self._uncovered: Callable[[CompareResult], list[UseCase]]
        if is_store(source):
            store = open_store(source)
            store.check()
            self._uncovered = partial(_not_exercised, store_traffic(store, masker), rules)
        elif path.is_file() and path.suffix.lower() not in (".yaml", ".yml") and (kind := kind_of(path)):
            traffic = file_traffic(path, kind, masker)
            self._uncovered = partial(_not_exercised, chain([next(traffic)], traffic), rules)
        else:
            self._uncovered = partial(_not_described, read_operations(path))

    def with_coverage(self, result: CompareResult) -> Delta:
        uncovered = self._uncovered(result)
        coverage = Coverage(
            source=self._name,
            use_cases=len(result.use_cases),
            covered=len(result.use_cases) - len(uncovered),
            covered_share=_covered_share(result.use_cases, uncovered),
        )
        return replace(result.delta, coverage=coverage, uncovered=uncovered[:_MAX_LISTED])


def _covered_share(use_cases: list[UseCase], uncovered: list[UseCase]) -> float:
    pairs = sum(use_case.pairs for use_case in use_cases)
    return 1 - sum(use_case.pairs for use_case in uncovered) / pairs if pairs else 0


def _not_described(operations: list[Operation], result: CompareResult) -> list[UseCase]:
    return [case for case in result.use_cases if not any(operation.covers(case) for operation in operations)]


def _not_exercised(traffic: Iterable[Record], rules: Rules, result: CompareResult) -> list[UseCase]:
    remaining = {
        (case.pool, case.route, case.status, frozenset(case.query_keys), frozenset(case.dimensions.items())): case
        for case in result.use_cases
    }
    pools = {case.pool for case in result.use_cases}
    successes = {case.status for case in result.use_cases if case.status.startswith(("2", "3"))}
    for record in traffic:
        # A collection or a list of URLs has no statuses. Its tests are taken to succeed.
        outcomes = successes if record.pool == FILE_POOL and not record.response else [outcome_of(record)]
        keys = frozenset(query_keys(record.request))
        dimensions = frozenset(dimensions_of(record.request, rules.coverage).items())
        for pool in [record.pool] if record.pool in pools else pools:
            route = result.route_of(pool, record.request)
            for outcome in outcomes:
                remaining.pop((pool, route, outcome, keys, dimensions), None)
    return list(remaining.values())
