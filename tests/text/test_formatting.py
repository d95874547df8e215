import pytest

from neo.text.formatting import percent


@pytest.mark.parametrize(
    ("part", "formatted"), [(0, "0%"), (1, "<0.1%"), (250, "2.5%"), (9960, "99.6%"), (9999, ">99.9%"), (10000, "100%")]
)
def test_a_share_never_rounds_to_none_or_all(part, formatted):
    assert percent(part, 10000) == formatted
