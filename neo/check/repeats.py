"""Sends the safe requests behind a rare difference again, so that the noise test has enough pairs to judge it.

Nothing here decides what is noise. A difference stays an issue until the control shows it too.
"""

import time
from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import cycle, islice

from msgspec import structs

from neo.batch import CompareResult
from neo.delta import Delta, Finding
from neo.replay.run import Replayer
from neo.replay.selection import ids_showing
from neo.text.formatting import count

_ENOUGH_PAIRS = 8
"""With this many pairs on N+1 and none on the control, the sign test rules out chance."""
_GROWTH = 4
_MAX_REQUESTS = 2_000
_MAX_SECONDS = 120


def repeat_rare(
    first: CompareResult,
    replayer: Replayer,
    limit: int,
    compare: Callable[[], CompareResult],
    say: Callable[[str], None],
) -> CompareResult:
    """Each finding gets up to `limit` repeats, in growing rounds, until it is noise or has shown often enough."""
    last, rounds, deadline = first, 0, time.monotonic() + _MAX_SECONDS
    given: dict[str, int] = {}
    total = 0
    while total < _MAX_REQUESTS and time.monotonic() < deadline:
        sends: dict[str, int] = {}
        for finding in filter(_is_rare, last.delta.findings):
            ids = [each for each in ids_showing([finding]) if replayer.may_repeat(each)]
            share = min(_ENOUGH_PAIRS * _GROWTH**rounds, limit) - given.get(finding.fingerprint, 0)
            if ids and share > 0:
                given[finding.fingerprint] = given.get(finding.fingerprint, 0) + share
                for index, mirror_id in enumerate(ids[:share]):
                    sends[mirror_id] = max(sends.get(mirror_id, 0), len(range(index, share, len(ids))))
        if not sends:
            break
        order = [each for turn in range(max(sends.values())) for each, times in sends.items() if turn < times]
        order = order[: _MAX_REQUESTS - total]
        say(f"Sending {count(len(order), 'safe request')} again, to learn whether rare differences are noise")
        total += replayer.send_again(order, deadline)
        last, rounds = compare(), rounds + 1
    return _conclude(first, last, total, given) if total else first


def repeat_to_confirm(
    passed: CompareResult,
    replayer: Replayer,
    needed: int,
    limit: int,
    compare: Callable[[], CompareResult],
    say: Callable[[str], None],
) -> CompareResult:
    """A cause that showed now and then is not fixed just because a few requests lack it."""
    if (missing := needed - passed.delta.totals.pairs) <= 0:
        return passed
    result = passed
    if order := list(islice(cycle(replayer.repeatable_ids()), min(missing, limit))):
        say(f"Sending {count(len(order), 'safe request')} again, since not every request had shown the cause")
        missing -= replayer.send_again(order, time.monotonic() + _MAX_SECONDS)
        result = compare()
    if missing <= 0 or result.delta.verdict != "pass":
        return result
    warning = f"The cause was rare: it takes {count(needed, 'clean pair')} to rule out that it was missed by chance."
    return replace(result, delta=structs.replace(result.delta, reasons=[*result.delta.reasons, warning]))


def _is_rare(finding: Finding) -> bool:
    if finding.comparator == "latency":
        return False
    return finding.status == "undecided" or (finding.status == "issue" and finding.pairs < _ENOUGH_PAIRS)


def _open_findings(delta: Delta) -> dict[tuple[str, str], int]:
    return {
        (each.fingerprint, each.status): each.pairs for each in delta.findings if each.status in ("issue", "undecided")
    }


def _conclude(first: CompareResult, last: CompareResult, sent: int, repeated: Collection[str]) -> CompareResult:
    """Repeats distort the shares of pairs, so the first delta stands unless they have changed a finding's status."""
    before, after = _open_findings(first.delta), _open_findings(last.delta)
    repeats = f"{count(sent, 'repeat')} of the requests behind rare differences"
    if before.keys() != after.keys():
        delta = structs.replace(last.delta, reasons=[*last.delta.reasons, f"These counts include {repeats}."])
        if delta.verdict == "pass" and first.gaps:  # The same requests again are no evidence about the others.
            delta = structs.replace(delta, verdict="inconclusive", reasons=list(first.gaps))
        return replace(last, delta=delta)

    def with_outcome(finding: Finding) -> Finding:
        if not (_is_rare(finding) and finding.fingerprint in repeated):
            return finding
        again = max(0, after[finding.fingerprint, finding.status] - finding.pairs)
        outcome = f"It showed in {count(again, 'more pair')}" if again else "Neither build showed it again"
        return structs.replace(finding, reason=f"{finding.reason} {outcome} in {repeats}.")

    return replace(first, delta=structs.replace(first.delta, findings=list(map(with_outcome, first.delta.findings))))
