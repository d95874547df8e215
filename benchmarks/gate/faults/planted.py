"""The regressions of `benchmarks.regressions`, each planted in a single one of the shop's pairs."""

import re
from dataclasses import replace
from random import Random

from benchmarks.gate.traffic import Context
from benchmarks.gate.trial import SHOP_PAIRS, Fault, Trial
from benchmarks.gate.workspace import Verdict
from benchmarks.regressions import HTML_REGRESSIONS, JSON_REGRESSIONS, REPLY_REGRESSIONS, Regression
from neo import Response

_OTHER_PROCESSES = 20
"""A regression avoids the values on which other processes disagree. So many of them do not agree by chance."""


def _planted(regression: Regression, prefix: str) -> Fault:
    """Plant it in one more request whose path starts with the prefix."""

    def fault(trial: Trial) -> Verdict:
        chance = Random(trial.seed)
        requests = trial.shop.requests(SHOP_PAIRS, chance)

        def with_regression(context: Context) -> Response:
            reply = handler(context)
            if not context.broken:
                return reply
            others = [handler(context._replace(side="BASE", chance=chance)) for _ in range(_OTHER_PROCESSES)]
            return regression(reply, others, chance)

        path, handler = next(request for request in requests if request[0].startswith(prefix))
        traffic = replace(trial.traffic, control=trial.circumstances.noise)
        return trial.judge(traffic.pairs([(path, with_regression)], first_number=SHOP_PAIRS))

    return fault


FAULTS: dict[str, Fault] = {
    re.sub(r"\W+", "-", f"{kind} {name}"): _planted(regression, prefix)
    for kind, regressions, prefix in (
        ("json", JSON_REGRESSIONS, "/api/items/"),
        ("html", HTML_REGRESSIONS, "/items/"),
        ("reply", REPLY_REGRESSIONS, "/items/"),
    )
    for name, regression in regressions.items()
}
