"""Parses and checks `--fail-if` rules. A rule limits one figure, of all requests or of one operation."""

import operator
import re
from difflib import get_close_matches
from typing import NamedTuple

from neo.load.result import LATENCIES, Check, HostResult
from neo.text.quantities import parse_duration

_RULE = re.compile(
    r"(?:(?P<operation>.+):)? *(?P<metric>[a-z][a-z0-9 _-]*?) *"
    r"(?P<sign>[<>]=?) *(?P<limit>\d*\.?\d+) *(?P<unit>[a-z%]*)",
    re.IGNORECASE,
)
_UNITS = {"errors": ("%", ""), "clients-with-errors": ("%", ""), "rps": ("",)}
_METRIC_ALIASES = {"failures": "errors", "median": "p50", "avg": "mean"}
_SIGNS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_RATIO_UNIT = "x"


class Threshold(NamedTuple):
    rule: str
    operation: str | None
    metric: str
    sign: str
    limit: float
    unit: str

    @property
    def needs_baseline(self) -> bool:
        return self.unit == _RATIO_UNIT

    def check(self, measured: HostResult, baseline: HostResult | None) -> Check:
        value = self._value(measured)
        if self.needs_baseline and value is not None:
            before = self._value(baseline) if baseline else None
            value = value / before if before else None
        if value is None:
            return Check(rule=self.rule, measured=None, broken=False)
        shown = f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"
        return Check(rule=self.rule, measured=shown + self.unit, broken=_SIGNS[self.sign](value, self.limit))

    def why_unmeasured(self, measured: HostResult) -> str:
        names = [*measured.operations, *measured.scenarios]
        if not self.operation or self.operation in names:
            return "there was nothing to measure."
        suggestion = "".join(f' Did you mean "{name}"?' for name in get_close_matches(self.operation, names, 1))
        return f"no operation or scenario of this name ran.{suggestion}"

    def _value(self, measured: HostResult) -> float | None:
        if self.metric == "clients-with-errors":
            return self._percent_or_count(measured.clients.with_errors, measured.clients.started)
        figures = measured.total
        if self.operation:
            if not (found := measured.operations.get(self.operation) or measured.scenarios.get(self.operation)):
                return None
            figures = found
        if self.metric == "errors":
            return self._percent_or_count(figures.failures, figures.count)
        if self.metric != "rps":
            latency: float | None = getattr(figures, f"{self.metric}_ms")
            return latency
        # The rate is taken from the steady phase. Otherwise it would depend on the length of the ramps.
        if not (steady := measured.phases.get("steady")):
            return figures.per_second
        named = steady.operations if self.operation in measured.operations else steady.scenarios
        in_steady = named.get(self.operation) if self.operation else steady.total
        return (in_steady.per_second if in_steady else 0) if steady.seconds else None

    def _percent_or_count(self, part: int, whole: int) -> float | None:
        return (100 * part / whole if self.unit == "%" else part) if whole else None


def parse_threshold(text: str) -> Threshold:
    found = _RULE.fullmatch(text.strip().replace("≥", ">=").replace("≤", "<="))
    if not found:
        raise ValueError('give a rule such as "p95>300ms", "errors>1%" or "checkout:p99>2s", in quotes')
    metric, unit, limit = re.sub("[ _]", "-", found["metric"].lower()), found["unit"].lower(), float(found["limit"])
    metric, operation = _METRIC_ALIASES.get(metric, metric), (found["operation"] or "").strip() or None
    if metric not in (*LATENCIES, *_UNITS):
        raise ValueError(f"the figure must be one of {', '.join([*LATENCIES, *_UNITS])}")
    if metric == "clients-with-errors" and operation:
        raise ValueError("clients-with-errors is a figure of the whole run: leave out the operation")
    is_ratio = unit == _RATIO_UNIT and metric in (*LATENCIES, "rps")
    if not is_ratio and metric in LATENCIES:
        if unit in ("", "%"):
            raise ValueError(f"give the limit a unit, as in {metric}>300ms, or {metric}>1.2x with --base")
        limit, unit = round(1000 * parse_duration(found["limit"] + unit), 6), "ms"
    elif not is_ratio and not _is_valid_limit(metric, limit, unit):
        raise ValueError("give errors as a share or a count, as in errors>1% or errors>0, and rps as in rps<500")
    return Threshold(text.strip(), operation, metric, found["sign"], limit, unit)


def _is_valid_limit(metric: str, limit: float, unit: str) -> bool:
    is_fractional_count = metric != "rps" and not unit and limit % 1 != 0
    is_over_100_percent = unit == "%" and limit > 100
    return unit in _UNITS[metric] and not is_fractional_count and not is_over_100_percent
