from datetime import timedelta
from email.utils import format_datetime

import pytest

from neo.comparators import compare
from neo.errors import NeoError
from neo.rules import parse_rules
from tests.comparators.pairs import compared, found, token, with_headers
from tests.support.records import START, a_record, a_response

NOW, SOON = START, START + timedelta(seconds=2)
HOUR, YEAR = timedelta(hours=1), timedelta(days=365)
UUIDS = "0b9e6c1e-5d0a-4d55-9c1f-2f3a1c0d9e77", "7c1d2e3f-aaaa-4bbb-8ccc-0123456789ab"


def both(template, base, new):
    return template.replace("@", str(base)), template.replace("@", str(new))


def member(name, base, new):
    return {name: base}, {name: new}


def header(name, base, new):
    return with_headers(f"{name}: {base}"), with_headers(f"{name}: {new}")


def local(moment):
    return (moment + 5.5 * HOUR).strftime("%Y-%m-%d %H:%M:%S")


@pytest.mark.parametrize(
    "sides",
    [
        header("Date", format_datetime(NOW, True), format_datetime(SOON + HOUR, True)),
        header("Expires", format_datetime(NOW + HOUR, True), format_datetime(SOON + HOUR, True)),
        header(
            "Set-Cookie", *both("a=1; Expires=@", format_datetime(NOW + YEAR, True), format_datetime(SOON + YEAR, True))
        ),
        header("X-Request-Id", *UUIDS),
        header("X-Runtime", "0.012", "0.3"),
        header("X-Response-Time", "12ms", "7ms"),
        header("Content-Security-Policy", *both("script-src 'nonce-@'", "aB3/x9+Qw1==", "Zz81kLm2Pq==")),
        header("Set-Cookie", "JSESSIONID=A1B2C3D4E5F6G7", "JSESSIONID=Z9Y8X7W6V5U4T3"),
        member("traceId", *UUIDS),
        member("took", 3, 41),
        member("cputime", "0.002", "0.013"),
        member("wall_time", 0.02, 0.4),
        member("query_ms", 1.5, 2e-05),
        member("generated", NOW.isoformat(), (SOON + timedelta(milliseconds=5)).isoformat()),
        member("at", int(NOW.timestamp() * 1000), int(SOON.timestamp() * 1000)),
        member("at", local(NOW), local(SOON)),
        member("anything", token("csrf"), token("csrf", "2")),
        both('<input name="authenticity_token" value="@">', "k3J/9a+Qx81==", "Zp0sWm2Lq7a=="),
        both('<meta name="csrf-token" content="@">', token("token"), token("token", "2")),
        both('<script nonce="@">go()</script>', "r4nd0mAbc", "0th3rXyz9"),
        both("<script>init({csrfToken: '@'})</script>", "k3J-9a_Qx81", "Zp0sWm2Lq7a"),
        both('<script src="/static/app.@.js"></script>', "3f9a1c2e", "77b0d1aa"),
        both('<link rel="stylesheet" href="/index-@.css">', "BxK3a9Zq", "D_m2Lq7a"),
        both('<script src="/static/@/js/app.js"></script>', "3f9a1c2e", "77b0d1aa"),
        both(
            '<script src="/_next/static/@/_ssgManifest.js"></script><script type="application/json">{"buildId": "@"}',
            "Xk3j_a9ZpQ2mN8vB1cD4e",
            "Lm9n-b7YrS5tU2wE6fG3h",
        ),
        both('<img src="/logo.png?v=@">', "3f9a1c", "77b0d1"),
        both('<img src="/logo.png?v=@">', "1700000000", "1700086400"),
        member("expires_at", (NOW + timedelta(seconds=299)).isoformat(), (SOON + timedelta(seconds=299)).isoformat()),
        both("<footer>Page generated in @ seconds</footer>", "0.12", "1.5"),
        both("<footer>Request ID: @</footer>", *UUIDS),
        both("<p>Page: <b>@ms</b></p>", 12, 7),
        both("<dl><dt>Trace ID</dt><dd>@</dd></dl>", *UUIDS),
        both('<input name="_token" value="@">', "k3J9aQx81", "Zp0sWm2Lq"),
        header("X-Cache", "HIT", "Miss from cloudfront"),
        header("Server-Timing", "db;dur=12.5", "db;dur=3"),
        (with_headers("Age: 5"), with_headers()),
        member("elapsed", "950µs", "1.2ms"),
        both("<p>As of @</p>", "11:17:00", "11:17:02"),
    ],
)
def test_what_has_a_noisy_name_and_shape_is_noise(sides):
    differences = compared(*sides).differences
    assert differences
    assert all(one.noise and (one.shaped or one.kind == "removed") for one in differences)


@pytest.mark.parametrize(
    "sides",
    [
        member("order_id", *UUIDS),
        member("session", "morning", "evening"),
        member("session", "morning-keynote-2026", "evening-keynote-2026"),
        member("session", token("token"), token("token", "2")),
        member("latency", token("custom"), token("custom", "2")),
        header("Date", format_datetime(NOW, True), "Invalid Date"),
        header("Age", 5, "NaN"),
        header("X-Cache", "HIT", "Error from cloudfront"),
        header("X-Served-By", "web-1", "undefined"),
        header("X-RateLimit-Remaining", 5, -1),
        header("Server-Timing", "db;dur=12", "error;dur=12"),
        header("Set-Cookie", "session=morning-keynote", "session=evening-keynote"),
        member("request_id", UUIDS[0], ""),
        member("request_id", UUIDS[0], "undefined"),
        member("request_id", UUIDS[0], None),
        member("took", 3, "3"),
        member("response_time", "2 days", "5 days"),
        member("server_time", NOW.isoformat(), (NOW + HOUR).isoformat()),
        member("id", int(NOW.timestamp()), int(SOON.timestamp())),
        member("duration_ms", 215000, 216000),
        member("sql_time_limit_ms", 1000, 2000),
        member("created", (NOW - YEAR).isoformat(), (SOON - YEAR).isoformat()),
        member("generated", NOW.isoformat(), (NOW + HOUR).isoformat()),
        member("generated", local(NOW), local(NOW + HOUR)),
        member("generated", NOW.isoformat(), local(NOW)),
        member("at", int(NOW.timestamp()), int(NOW.timestamp() * 1000)),
        member("expires_at", (NOW + HOUR).isoformat(), (NOW + 2 * HOUR).isoformat()),
        member("email", token(), token(digit="2")),
        both('<input name="csrf" value="@">', "k3J9aQx81", ""),
        both('<img src="/photos/@.jpg">', "3f9a1c2e", "77b0d1aa"),
        both('<img src="/photos/mug-@.jpg">', "100234", "100235"),
        both('<script src="/@.3f9a1c2e.js"></script>', "app", "admin"),
        member("session_id", token("session", "1", "number"), token("session", "2", "number")),
        member("expires", (NOW + HOUR / 15).isoformat(), (NOW - HOUR / 60).isoformat()),
        member("expires_at", (NOW + timedelta(seconds=299)).isoformat(), (SOON + timedelta(seconds=1)).isoformat()),
        member("expires_at", (NOW + timedelta(seconds=30)).isoformat(), (SOON + timedelta(seconds=240)).isoformat()),
        both('<img src="/img/shoe-@.jpg">', "SKU100200", "SKU999999"),
        both('<img src="/thumb.jpg?id=@">', "100200", "999999"),
        both('<script src="/themes/@/app.js"></script>', "DarkMode", "LiteMode"),
        both('<img src="/shops/@/logo.png">', "3f9a1c2e", "77b0d1aa"),
        both("<p>The winner took @ seconds</p>", 59, 12),
        both("<p>Boils in @ seconds</p>", 30, 40),
        both("<p>Opens at @</p>", "09:00 am", "10:00 am"),
        ("<p>9 rows. Queries took 1.5ms</p>", "<p>8 rows. Queries took 2.5ms</p>"),
    ],
)
def test_a_name_or_a_shape_alone_is_not_noise(sides):
    assert len(found(*sides)) == 1


def after(seconds, base, new):
    """Compares two texts, of which N+1 sent its own so many seconds later."""
    first = a_record("BASE", response=a_response({"text": base}), started_at=START + timedelta(seconds=59))
    second = a_record(
        "NEW", response=a_response({"text": new}), started_at=first.started_at + timedelta(seconds=seconds)
    )
    [difference] = compare(first, second).differences
    return difference


@pytest.mark.parametrize(
    "form",
    ["%H:%M", "%Hh%M", "%I:%M %p", "%I:%M\u202f%p", "%d/%m/%Y %H:%M", "%d.%m.%Y, %H:%M:%S", "%b %d, %Y, %I:%M %p",
     "%a %b %d %H:%M:%S %Y", "%d/%b/%Y:%H:%M:%S +0000", "%Y/%m/%d %H:%M:%S,%f", "%Y年%m月%d日 %H:%M", "%Y%m%d%H%M%S",
     "%Y%m%dT%H%M%S", "export-%Y%m%d-%H%M%S.csv", "report_%Y%m%d_%H%M%S.pdf", "/Date(%s000)/"],
)  # fmt: skip
def test_a_clock_is_noise_in_any_common_format_unless_it_is_wrong(form):
    def shown(seconds):
        moment = START + timedelta(seconds=seconds)
        return moment.strftime(form.replace("%s", str(int(moment.timestamp()))))

    assert after(2, shown(59), shown(61)).noise
    assert not after(2, shown(59), shown(61 + 3600)).noise
    assert not after(2, shown(59), shown(61 + 86_400 + 600)).noise


@pytest.mark.parametrize(
    ("seconds", "base", "new", "is_noise"),
    [
        (0, "12 minutes ago", "13 minutes ago", True),
        (0, "Edited 5m ago by you", "Edited 6m ago by you", True),
        (4, "8 seconds ago", "13 seconds ago", True),
        (0, "now", "a second ago", True),
        (0, "Sent today (now)", "Sent today (a second ago)", True),
        (0, "Buy now", "Buy a second ago", False),
        (0, "now", "just now", False),
        (0, "now", "3 minutes ago", False),
        (2, "43 seconds ago", "27 seconds ago", True),
        (0, "5 seconds ago", "90 seconds ago", False),
        (0, "just now", "1 minute ago", True),
        (0, "less than a minute ago", "a minute ago", True),
        (0, "59 minutes ago", "1 hour ago", True),
        (0, "44 minutes ago", "about 1 hour ago", True),
        (0, "3\u00a0hours, 2\u00a0minutes ago", "3\u00a0hours, 3\u00a0minutes ago", True),
        (0, "5 minutes from now", "4 minutes from now", True),
        (600, "12 minutes ago", "22 minutes ago", True),
        (600, "2 hours ago", "3 hours ago", True),
        (0, "2 hours ago", "3 hours ago", False),
        (600, "2 days ago", "3 days ago", False),
        (0, "12 minutes ago", "14 minutes ago", False),
        (0, "12 minutes ago", "12 min ago", False),
        (0, "12 minutes ago", "13 min ago by nobody", False),
        (0, "12 minutes ago", "1 hour ago", False),
        (0, "1 second ago", "1 second from now", False),
        (0, "Ready in 12 minutes", "Ready in 13 minutes", False),
    ],
)
def test_a_relative_time_may_only_age(seconds, base, new, is_noise):
    assert bool(after(seconds, base, new).noise) == is_noise


@pytest.mark.parametrize(
    ("form", "age", "delay", "is_noise"),
    [
        ("%Y-%m-%dT%H:%M:%S.%fZ", 1200, 0.04, True),
        ("%Y-%m-%d %H:%M:%S", 86_400 + 700, 20, True),
        ("%b. %d, %Y, %I:%M %p", 700, 60, True),
        ("%Y-%m-%dT%H:%M:%SZ", 1200, 3600, False),
        ("%Y-%m-%dT%H:%M:%SZ", 1200, -30, False),
        ("%Y-%m-%dT%H:%M:%SZ", -1200, 20, False),
        ("%Y-%m-%dT%H:%M:%SZ", 400 * 86_400, 20, False),
    ],
)
def test_the_time_of_an_earlier_write_is_noise_only_in_a_visit(form, age, delay, is_noise):
    def noise(visit):
        texts = ((START + timedelta(seconds=late - age)).strftime(form) for late in (0, delay))
        base, new = (a_record(response=a_response({"created": text}), started_at=START, visit=visit) for text in texts)
        [difference] = compare(base, new).differences
        return bool(difference.noise)

    assert (noise("visit"), noise(None)) == (is_noise, False)


@pytest.mark.parametrize(
    ("base", "new", "is_noise"),
    [
        ("Sent at noon", "Sent at 12:01 p.m.", True),
        ("Sent at midnight", "Sent at 12:01 a.m.", True),
        ("Sent at noon", "Sent at 12:00 p.m.", False),
        ("Sent at noon", "Sent at midnight", False),
    ],
)
def test_a_clock_may_say_noon(base, new, is_noise):
    noon = START.replace(hour=12, minute=0, second=59)
    [difference] = compare(
        *(a_record(response=a_response({"text": x}), started_at=noon) for x in (base, new))
    ).differences
    assert bool(difference.noise) == is_noise


def test_a_fresh_value_is_noise_wherever_it_is_repeated():
    base, new = (with_headers(f"X-Request-Id: {id}", body=f"Quote {id} when you call") for id in UUIDS)
    assert [one.noise for one in compared(base, new).differences] == ["a request or trace id"] * 2


def test_only_a_change_of_numbers_keeps_the_shape_of_a_text():
    assert compared("<p>12 people look</p>", "<p>7 people look</p>").differences[0].shaped
    assert not compared("<p>12 people look</p>", "<p>NaN people look</p>").differences[0].shaped


@pytest.mark.parametrize(
    ("rule", "near", "far"),
    [
        ('path = "$.price", absolute = 0.01', member("price", 1.1, 1.11), member("price", 1.1, 1.12)),
        ('path = "$.price", absolute = 1', member("price", 1, 2), member("priceTax", 1, 2)),
        ('path = "$..n", relative = "1%"', member("n", 200, 202), member("n", 200, 203)),
        (
            'path = "b.sum", absolute = 1',
            both("<b class=sum>€@</b>", "999.50", "1,000.20"),
            both("<b class=sum>€@</b>", 1, 3),
        ),
        (
            'path = "$.eta", time = "5m"',
            member("eta", "2027-01-01T23:58:00Z", "2027-01-02T00:03:00Z"),
            member("eta", "2027-01-01T23:58:00Z", "2027-01-02T00:03:01Z"),
        ),
    ],
)
def test_a_tolerance_excuses_what_is_close_enough(rule, near, far):
    rules = f"compare.tolerances = [{{ {rule} }}]"
    assert "within the tolerance" in compared(*near, rules=rules).differences[0].noise
    assert len(found(*far, rules=rules)) == 1


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ('tolerances = [{ path = "$.a" }]', "has no size"),
        ('tolerances = [{ path = "$.a", absolute = -1 }]', "0 or more"),
        ('tolerances = [{ path = "$.a", relative = 5 }]', 'write "1%"'),
        ('tolerances = [{ path = "$.a", time = "soon" }]', "give a duration"),
        ('keys = [{ path = "items", key = "id" }]', "begin with"),
        ('unordered = ["$.a[1:2]"]', "not a JSONPath"),
    ],
)
def test_a_rule_that_cannot_be_meant_is_refused(rule, message):
    with pytest.raises(NeoError, match=message):
        parse_rules(f"[compare]\n{rule}", "neo.toml")


def test_an_id_that_begins_like_a_unix_time_is_still_an_id():
    assert found({"log": "trace_id=1969310479c2a2f07b"}, {"log": "trace_id=c41d7e09a1b35f6620"}) == []
