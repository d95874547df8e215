"""Handles a pair whose sides were masked by two releases of Neo, as in a rolling upgrade.

Each release masks a little differently, and a token cannot be undone. So a difference in how a value is masked may be
the maskers' and not the builds'. It is neither an issue nor evidence.
"""

from neo.comparators import Comparison
from neo.comparators.core.unmasked_values import placeholder_token
from neo.difference import Difference
from neo.mask_token import TOKEN

_CAUSE = "two releases of Neo masked the sides differently: finish the upgrade of the proxies"


def without_maskers_differences(comparison: Comparison) -> Comparison:
    kept = [one for one in comparison.differences if one.noise or not _may_be_the_maskers(one)]
    if len(kept) == len(comparison.differences):
        return comparison
    return comparison._replace(differences=kept, uncompared=comparison.uncompared or _CAUSE)


def _may_be_the_maskers(difference: Difference) -> bool:
    if difference.comparator == "fault":  # The masker notes a body's faults, and the first release noted none.
        return True
    texts = str(difference.base), str(difference.new)
    base, new = (list(TOKEN.finditer(text)) for text in texts)
    is_masked_on_one_side = any(token[0] == placeholder_token(token["kind"], token["type"]) for token in base + new)
    return is_masked_on_one_side or [token["kind"] for token in base] != [token["kind"] for token in new]
