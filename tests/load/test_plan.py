import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.load.builders import a_plan


@pytest.mark.parametrize(
    ("accounts", "fields", "warning"),
    [
        ([], {}, "no client signs in"),
        ([], {"jwt_ratio_was_given": False}, None),
        ([{"token": "t"}], {}, "without a password"),
        ([{"token": "t"}], {"jwt_ratio": 1}, None),
        ([{"email": "e", "password": "p"}], {}, None),
    ],
)
def test_a_jwt_ratio_that_cannot_be_kept_is_warned_of(accounts, fields, warning):
    warnings = a_plan(**{"jwt_ratio_was_given": True} | fields).jwt_ratio_warnings(accounts)

    assert [warning in text for text in warnings] == ([True] if warning else [])


@given(st.integers(0, 100), st.integers(1, 50), st.integers(1, 5))
def test_the_token_share_is_exact_and_no_client_number_repeats(percent, clients, turns):
    plan = a_plan(jwt_ratio=percent / 100, clients=clients)
    numbers = [plan.client_number(slot, turn) for turn in range(turns) for slot in range(clients)]

    assert sorted(numbers) == list(range(clients * turns))
    assert sum(map(plan.reuses_token, numbers)) == clients * turns * percent // 100
