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


def judge(name, folder, with_control=True):
    data = case(name).read_bytes()
    lines = (gzip.decompress(data) if name.endswith(".gz") else data).splitlines()
    kept = [line for line in lines if with_control or json.loads(line)["side"] != "CONTROL"]
    (folder / "records.jsonl").write_bytes(b"\n".join(kept))
    assert neo("import", "records.jsonl", "store", cwd=folder).returncode == 0
    result = neo("compare", "store", "--all", "--workers", "1", "-o", "delta.json", cwd=folder)
    assert result.returncode != 2, result.stderr
    return result.returncode, json.loads((folder / "delta.json").read_text())


def issues_in(delta):
    return [finding for finding in delta["findings"] if finding["status"] == "issue"]


@pytest.mark.parametrize(
    ("name", "paths"),
    [
        ("faults/json-in-string.jsonl", ["$.payload $.price"]),
        ("faults/jsonp.jsonl", ["body $.price"]),
        ("faults/presigned-link.jsonl", []),
        ("apps/nextjs-same.jsonl.gz", []),
    ],
)
def test_noise_in_a_nested_format_is_no_issue_and_hides_none(name, paths, tmp_path):
    code, delta = judge(name, tmp_path)
    assert (code, [finding["path"] for finding in issues_in(delta)]) == (len(paths), paths)


def test_a_prop_that_only_the_react_payload_holds_is_found(tmp_path):
    findings = issues_in(judge("apps/nextjs-changed.jsonl.gz", tmp_path)[1])
    assert {one["path"]: one["pairs"] for one in findings if one["path"].endswith("$.id")} == {
        "body script push $[*] rsc article Component $.id": 30,
        "body rsc article Component $.id": 15,
    }
    assert len(findings) <= 10


@pytest.fixture(params=["with a control", "without"])
def issues_of(request, tmp_path):
    def run(version):
        code, delta = judge(f"apps/datasette-{version}.jsonl.gz", tmp_path, with_control=request.param != "without")
        assert (code, delta["totals"]["pairs"], delta["totals"]["uncompared"]) == (1, 149, 0)
        assert len(delta["causes"]) <= {"0.65": 3, "1.0a": 40}[version]
        leading = {cause["fingerprints"][0] for cause in delta["causes"]}
        return sorted(issues_in(delta), key=lambda finding: finding["fingerprint"] not in leading)

    return run


def test_datasette_0_65_shows_its_two_changes_and_nothing_else(issues_of):
    paths = {finding["path"] for finding in issues_of("0.65")}
    assert paths == {"vary", "footer.ft a@title", "section.content pre $.datasette.version", "$.datasette.version"}


def test_datasette_1_0_has_few_causes_and_the_worst_come_first(issues_of):
    findings = issues_of("1.0a")
    top = {(one["path"], one["base_type"], one["new_type"]): one["pairs"] for one in findings[:15]}
    assert top["status", "200", "404"] == top["status", "500", "400"] == 1
    assert top["status", "200", "302"] == 12
    assert top["$.rows[*]", "array", "object"]
    assert top["$.query_ms", "number", "absent"]
    assert top["input#_search@value", "string", "empty"] == 3
