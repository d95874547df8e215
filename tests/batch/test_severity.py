from tests.batch.stores import compared, sides, upload
from tests.support.records import a_response


def test_failures_then_lost_content_and_protection_come_before_frequent_changes(tmp_path):
    framed = a_response({}, headers=[("X-Frame-Options", "DENY")])
    upload(
        tmp_path,
        *(sides(number, {"name_of": "a"}, {"name_of": "b", "extra": 1}) for number in range(9)),
        sides(10, {"stock": 4}, {}),
        sides(11, framed, {}),
        sides(12, {}, a_response(status=500)),
    )
    order = [(finding.path, finding.severity) for finding in compared(tmp_path).findings]
    assert order == [
        ("status", "critical"),
        ("$.stock", "high"),
        ("x-frame-options", "high"),
        ("$.name_of", "medium"),
        ("$.extra", "low"),
    ]
