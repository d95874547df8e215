import itertools

from tests.batch.stores import compared, issues, sides, upload


def pair(number, term):
    return sides(number, f"<body><dl><dt>{term}<dd>a</dl>", f"<body><dl><dt>{term}<dd>b</dl>")


def test_a_finding_has_a_label_only_if_all_its_differences_have_it_in_any_order(tmp_path):
    def label(terms):
        store = upload(tmp_path / "-".join(terms), *itertools.starmap(pair, enumerate(terms)))
        place = issues(compared(store))["body dd"].place
        assert (place.path, place.exact_steps) == ("body dd", ())
        return place.label

    assert label(["Due", "Due"]) == "Due"
    assert {label(terms) for terms in set(itertools.permutations(["Due", "Due", "Owner"]))} == {""}
