import pytest

from neo.http.tag import Tag, read_tag, with_tag, with_tracking, without_tag
from neo.mirror_id import new_id

ID = new_id(1_800_000_000)


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"requestmirrorid": ID.upper(), "RequestMirrorSide": "new"}, Tag(ID, "NEW")),
        ({"RequestMirrorId": ID}, Tag(ID, "CONTROL")),
        ({"baggage": f"a=1, neo = {ID}.NEW.abc;meta"}, Tag(ID, "NEW", "abc")),
        ({"Baggage": f"neo={ID}%2EBASE"}, Tag(ID, "BASE")),
        ({"RequestMirrorId": ID, "baggage": f"neo={ID}.NEW.abc"}, Tag(ID, "NEW", "abc")),
        ({"RequestMirrorId": ID, "baggage": f"neo={new_id(0)}.NEW.abc"}, Tag(ID, "CONTROL")),
        ({"RequestMirrorId": ID, "RequestMirrorParent": "ann@example.com"}, Tag(ID, "CONTROL")),
        ({"RequestMirrorId": ID, "RequestMirrorSide": "../x"}, None),
        ({"RequestMirrorId": "7"}, None),
        ({"baggage": f"neon={ID}.NEW"}, None),
    ],
)
def test_either_form_of_the_tag_is_enough(headers, expected):
    assert read_tag([(name.encode(), value.encode()) for name, value in headers.items()], "CONTROL") == expected


@pytest.mark.parametrize("headers", [[], [(b"Baggage", b"a=1 , b=2"), (b"X", b""), (b"baggage", b"c=3")]])
def test_a_tag_replaces_any_other_and_leaves_no_trace(headers):
    tagged = with_tag(with_tag(headers, Tag(new_id(0), "BASE", "old")), Tag(ID, "NEW"))
    assert read_tag(tagged, None) == Tag(ID, "NEW")
    assert without_tag(tagged) == headers


def test_the_tracking_value_is_appended_or_made():
    assert with_tracking([(b"x-tracking", b"a=1")]) == [(b"x-tracking", b"a=1,nocache=true")]
    assert list(with_tracking([], b"X-Own")) == [(b"X-Own", b"nocache=true")]
