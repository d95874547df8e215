from datetime import UTC, datetime, timedelta

from neo.grid.sessions.history import ALL, History


def test_history_keeps_each_minutes_peak_for_a_day():
    history, start = History(), datetime(2026, 1, 5, tzinfo=UTC)
    for second, count in ((0, 1), (20, 5), (40, 2), (60, 3)):
        history.record(start + timedelta(seconds=second), {("user", "ann", "chrome", "1"): count})
    assert [usage[ALL] for _, usage in history.minutes] == [5, 3]
    history.record(start + timedelta(days=1), {})
    assert [usage[ALL] for _, usage in history.minutes] == [3, 0]
