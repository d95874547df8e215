"""In a rolling upgrade, the entry and the recorder run two releases, which mask differently."""

import msgspec
import pytest
from msgspec.structs import replace

from neo.masking import Masker
from neo.rules.mask import MaskRules
from neo.secret import MaskKey
from neo.storage import open_store, write_records
from tests.batch.stores import SECRET, compared, issues, sides
from tests.storage.contents import run

TOKEN = "neo_session_string_76305982152718c2"
FIRST_RELEASES_RULES = "0123456789ab"


def masked_pair(old, new, base_rules):
    """`base_rules` are those of the entry, or the name that the first release gave to its own."""
    key, (base, other) = MaskKey.from_secret(SECRET), sides(0, old, new)
    if isinstance(base_rules, str):
        base = replace(Masker(MaskRules(), key).mask(base), mask_rules=base_rules)
    else:
        base = Masker(base_rules, key).mask(base)
    return [base, Masker(MaskRules(), key).mask(other)]


def delta_of(store, *arguments):
    write_records(open_store(store), masked_pair(*arguments))
    return compared(store)


def test_a_value_that_only_one_release_masks_is_no_issue_and_no_evidence(tmp_path):
    delta = delta_of(tmp_path, {"session": TOKEN}, {"session": "morning"}, FIRST_RELEASES_RULES)

    assert (list(issues(delta)), delta.totals.uncompared, delta.verdict) == ([], 1, "inconclusive")
    assert any("Two releases of Neo" in spot.cause for spot in delta.blind_spots)


@pytest.mark.parametrize("base_rules", [MaskRules(), MaskRules(keys=("seat",))])
def test_within_one_release_it_is_an_issue(tmp_path, base_rules):
    assert list(issues(delta_of(tmp_path, {"session": TOKEN}, {"session": "morning"}, base_rules))) == ["$.session"]


def test_other_changes_are_issues_between_two_releases(tmp_path):
    old = {"price": 5, "email": "ada@example.com", "session": TOKEN}
    new = {"price": 6, "email": "bob@example.com", "session": "morning"}

    assert sorted(issues(delta_of(tmp_path, old, new, FIRST_RELEASES_RULES))) == ["$.email", "$.price"]


@pytest.mark.parametrize(("base_rules", "uncompared"), [(FIRST_RELEASES_RULES, 1), (MaskRules(), 0)])
def test_masking_again_on_the_way_to_the_store_keeps_the_release(tmp_path, monkeypatch, base_rules, uncompared):
    monkeypatch.setenv("MIRROR_SECRET", SECRET.decode())
    pair = masked_pair({"session": TOKEN}, {"session": "morning"}, base_rules)

    run("import", "-", tmp_path, input=msgspec.json.Encoder().encode_lines(pair))

    assert compared(tmp_path).totals.uncompared == uncompared
