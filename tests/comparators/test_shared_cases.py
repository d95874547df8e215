import gzip
import itertools
import json
import re

import pytest

from tests.comparators.pairs import compared
from tests.support.processes import neo
from tests.support.programs import case


def test_json_patch_pairs_differ_exactly_where_the_patch_changed_something():
    tests = [
        test
        for name in ("tests", "spec_tests")
        for test in json.loads(case(f"json-patch-tests/{name}.json").read_text())
    ]
    pairs = [(test["doc"], test["expected"]) for test in tests if "expected" in test and not test.get("disabled")]
    equal = [
        pair
        for pair in pairs
        if not compared(json.dumps(pair[0]), json.dumps(pair[1], indent=1), "application/json").differences
    ]
    assert (len(pairs), len(equal)) == (74, 17)
    assert all(base == new for base, new in equal)


def html5lib_cases():
    for path in sorted(case("html5lib-tests").glob("tree-*.dat")):
        for test in ("\n" + path.read_bytes().decode()).split("\n#data\n")[1:]:
            if "#document-fragment" not in test and "#script-on" not in test:
                yield f"\n{test}".partition("\n#errors")[0][1:], test.partition("#document\n")[2].rstrip("\n")


def outline(tree):
    """Remove what Neo ignores on purpose: comments and whitespace."""
    without_comments = re.sub(r"\| *<!--.*?-->(\n|$)", "", tree, flags=re.DOTALL)
    return re.sub(r'[\s|"]', "", without_comments)


def test_html5lib_inputs_with_one_tree_are_equal_and_others_are_not():
    cases = sorted(((source, tree) for source, tree in html5lib_cases() if source.strip()), key=lambda one: one[1])
    equal = unequal = 0
    for (base, base_tree), (new, new_tree) in itertools.pairwise(cases):
        differences = compared(base, new, "text/html").differences
        if base_tree == new_tree:
            equal += 1
            assert not differences, (base, new)
        elif outline(base_tree) != outline(new_tree):
            unequal += 1
            assert differences, (base, new)
    assert equal > 40
    assert unequal > 300


@pytest.fixture(params=["with a control", "without"])
def issues_of(request, tmp_path):
    def run(version):
        lines = gzip.decompress(case(f"apps/datasette-{version}.jsonl.gz").read_bytes()).splitlines()
        kept = [line for line in lines if request.param != "without" or json.loads(line)["side"] != "CONTROL"]
        (tmp_path / "records.jsonl").write_bytes(b"\n".join(kept))
        assert neo("import", "records.jsonl", "store", cwd=tmp_path).returncode == 0
        result = neo("compare", "store", "--all", "--workers", "1", "-o", "delta.json", cwd=tmp_path)
        assert result.returncode == 1, result.stderr
        delta = json.loads((tmp_path / "delta.json").read_text())
        assert (delta["totals"]["pairs"], delta["totals"]["uncompared"]) == (149, 0)
        return [finding for finding in delta["findings"] if finding["status"] == "issue"]

    return run


def test_datasette_0_65_shows_its_two_changes_and_nothing_else(issues_of):
    paths = {finding["path"] for finding in issues_of("0.65")}
    assert paths == {"vary", "footer.ft a@title", "section.content pre", "$.datasette.version"}


def test_datasette_1_0_has_few_findings_and_the_worst_come_first(issues_of):
    findings = issues_of("1.0a")
    assert len({(one["aliases"] or [one["fingerprint"]])[0] for one in findings}) <= 65
    top = {(one["path"], one["base_type"], one["new_type"]): one["pairs"] for one in findings[:15]}
    assert top["status", "200", "404"] == top["status", "500", "400"] == 1
    assert top["status", "200", "302"] + top["status", "400", "302"] == 14
    assert top["$.rows[*]", "array", "object"]
    assert top["$.query_ms", "number", "absent"]
    assert top["input#_search@value", "string", "empty"] == 3
