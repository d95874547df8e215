"""Says in one sentence what a verdict does not cover: production's requests that could not be mirrored."""

from collections import Counter

from neo.delta import Delta
from neo.reports.shell import WRITE_METHODS
from neo.text.formatting import percent, short_list, shorten

_MAX_METHODS = 8


def describe_unmirrored(delta: Delta) -> str:
    """Return an empty text if there is nothing to say."""
    requests = sum(share.requests for share in delta.methods)
    if not requests and delta.is_replay:
        has_write = any(route.route.partition(" ")[0] in WRITE_METHODS for route in delta.routes)
        return "" if has_write else "No write was tested."
    if not requests:
        return "The share of production's requests that could not be mirrored is unknown: no entry proxy counted them."
    writes = [share for share in delta.methods if share.method in WRITE_METHODS]
    untested_writes = [] if any(share.picked for share in writes) else writes
    written, unmirrored = Counter[str](), Counter[str]()
    for share in delta.methods:
        if share in untested_writes:
            written[share.method] += share.requests
        else:
            unmirrored[share.method] += share.unmirrored
    sentences = []
    if written:
        sentences.append(
            f"No write was tested: {percent(written.total(), requests)} of requests ({_methods(written, requests)})."
        )
    if unmirrored := +unmirrored:
        amount, methods = percent(unmirrored.total(), requests), _methods(unmirrored, requests)
        if written:
            total = percent(written.total() + unmirrored.total(), requests)
            sentences.append(f"Another {amount} ({methods}) could not be mirrored, which makes {total} in all.")
        else:
            sentences.append(f"{amount} of requests ({methods}) could not be mirrored.")
    if not sentences:
        sentences.append("No request was left out for its method or by a rule.")
    if uncounted := sorted(set(delta.entry_pools) - {share.pool for share in delta.methods}):
        sentences.append(f"The share is unknown for {short_list(uncounted)}.")
    return " ".join(sentences)


def _methods(by_method: Counter[str], requests: int) -> str:
    methods = by_method.most_common(_MAX_METHODS)
    if len(methods) == 1:
        return shorten(methods[0][0], 20)
    return ", ".join(f"{shorten(method, 20)} {percent(amount, requests)}" for method, amount in methods)
