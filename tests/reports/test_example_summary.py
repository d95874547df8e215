from neo.reports.example_summary import summarize_example
from tests.reports.deltas import a_finding, an_example


def test_a_summary_tells_null_from_absent_and_a_string_from_a_number():
    assert str(summarize_example(a_finding())) == '9.5 -> "9.50"'
    gone = a_finding(kind="removed", new_type="absent", examples=[an_example(base=None, new=None)])
    assert str(summarize_example(gone)) == "was null"


def test_the_example_of_a_fault_adds_nothing():
    fault = a_finding(comparator="fault", examples=[an_example(base="sound", new="not compressed")])
    assert summarize_example(fault) is None
