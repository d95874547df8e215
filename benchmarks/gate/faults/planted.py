"""The regressions of `benchmarks.regressions`, each planted in a single one of the shop's pairs."""

import re
from dataclasses import replace
from random import Random

from benchmarks.gate.shop import Noise, Shop
from benchmarks.gate.traffic import Context, Handler
from benchmarks.gate.trial import SHOP_PAIRS, Fault, Trial
from benchmarks.gate.workspace import Verdict
from benchmarks.regressions import HTML_REGRESSIONS, JSON_REGRESSIONS, REPLY_REGRESSIONS, Regression
from neo import Response

_OTHER_PROCESSES = 20
"""A regression avoids the values on which other processes disagree. So many of them do not agree by chance."""


def _planted(regression: Regression, prefix: str) -> Fault:
    """Plant it in one more request whose path starts with the prefix."""

    def first_request(shop: Shop) -> tuple[str, Handler]:
        return next(request for request in shop.requests(SHOP_PAIRS, Random(0)) if request[0].startswith(prefix))

    def fault(trial: Trial) -> Verdict:
        chance = Random(trial.seed)
        path, handler = first_request(trial.shop)
        # Even in a quiet shop, another timing or token is no regression. A noisy shop shows where those are.
        _, noisy_handler = first_request(replace(trial.shop, noise=Noise.VALUES))

        def with_regression(context: Context) -> Response:
            reply = handler(context)
            if not context.broken:
                return reply
            others = [noisy_handler(context._replace(side="BASE", chance=chance)) for _ in range(_OTHER_PROCESSES)]
            return regression(reply, others, chance)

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
