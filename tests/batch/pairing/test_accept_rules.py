import pytest

from neo.errors import NeoError
from neo.rules import parse_rules
from tests.batch.stores import compared, issues, sides, upload


@pytest.fixture
def prices(tmp_path):
    base, new = {"price": 1, "priceTax": 1}, {"price": 2, "priceTax": 2}
    return upload(tmp_path, *(sides(at, base, new, path=path) for at, path in enumerate(["/items/1", "/items/search"])))


def accepted(delta):
    return {finding.path: finding.routes for finding in delta.findings if finding.status == "accepted"}


def test_a_rule_for_price_does_not_hide_price_tax(prices):
    delta = compared(prices, '[[accept]]\npath = "$.price"\nreason = "Sale"')
    assert (list(issues(delta)), list(accepted(delta)), delta.findings[1].reason) == (
        ["$.priceTax"],
        ["$.price"],
        "Sale",
    )


def test_a_rule_for_one_route_leaves_the_same_finding_an_issue_elsewhere(prices):
    fingerprint = issues(compared(prices))["$.price"].fingerprint
    delta = compared(prices, f'[[accept]]\nfingerprint = "{fingerprint}"\nroute = "GET /items/{{id}}"\nreason = "Sale"')
    assert accepted(delta) == {"$.price": ["GET /items/{id}"]}
    assert issues(delta)["$.price"].routes == ["GET /items/search"]


def test_a_rule_holds_through_its_last_day_and_idle_rules_are_listed(prices):
    rules = """accept = [
        { path = "$.price", reason = "today", expires = 2026-01-05 },
        { path = "$.priceTax", reason = "yesterday", expires = 2026-01-04 },
        { path = "$.gone", reason = "never" },
        { path = "*", pool = "other", reason = "elsewhere" },
    ]"""
    delta = compared(prices, rules)
    assert (list(accepted(delta)), list(issues(delta))) == (["$.price"], ["$.priceTax"])
    idle = [(rule.state, rule.reason) for rule in delta.idle_rules]
    assert idle == [("expired", "yesterday"), ("unused", "never"), ("unused", "elsewhere")]


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ('[[accept]]\nreason = "x"', "give a fingerprint or a path"),
        ('[[accept]]\nreason = " "\npath = "vary"', "reason is empty"),
        ('[[accept]]\nreason = "x"\nfingerprint = "12"', "not a fingerprint"),
        ('[[accept]]\nreason = "x"\npath = "$.a["', "not a JSONPath"),
        ('[routes]\ndeclared = ["items"]', "not a route"),
        ("[criteria]\nmin_pairs = 0", "1 or more"),
        ("[criteria]\nmax_missing_percent = 101", "0 to 100"),
    ],
)
def test_a_rule_that_cannot_be_meant_is_refused(rules, message):
    with pytest.raises(NeoError, match=message):
        parse_rules(rules, "neo.toml")


def test_accepting_everything_is_a_pass(prices):
    delta = compared(prices, '[[accept]]\npath = "$"\nreason = "Sale"')
    assert (delta.verdict, delta.totals.accepted) == ("pass", 2)
