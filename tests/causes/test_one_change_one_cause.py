"""One change is one cause with a plain title, and unrelated changes stay apart."""

import pytest

from neo.causes.place_names import places_of
from tests.batch.stores import compared
from tests.causes.test_find_causes import TAGS, csv, page, store, table, xml
from tests.comparators.pairs import with_headers

TREES = "ash birch cedar douglas elm fir gum hazel ivy juniper kauri larch maple nutmeg oak pine".split()  # noqa: SIM905


@pytest.fixture
def titles(tmp_path):
    return lambda *pairs: sorted(cause.title for cause in compared(store(tmp_path, pairs)).causes)


def as_table(items):
    rows = (f"<tr><td><a href='/p/{n}'>{TREES[n]}</a><td>{n * n + 3}.50<td>{TREES[-n]}" for n in items)
    return page(f"<table><tr><th>Name<th>Price<th>Seller{''.join(rows)}</table>")


def as_links(items):
    return page("<ul>" + "".join(f"<li><a href='/p/{n}'>{TREES[n]}</a>" for n in items))


def as_json(items):
    return {"items": [{"id": n, "title": TREES[n]} for n in items]}


def as_xml(items):
    return xml("".join(f"<item id='{n}'><title>{TREES[n]}</title></item>" for n in items))


def as_csv(items):
    return csv("id,title,price\n" + "".join(f"{n},{TREES[n]},{n * n}\n" for n in items))


def in_each_format(base, new):
    return [
        ("/json", {"value": base}, {"value": new}),
        ("/xml", *(xml(f"<value>{each}</value>") for each in (base, new))),
        ("/csv", *(csv(f"id,value\n1,{each}\n") for each in (base, new))),
        ("/header", *(with_headers(f"X-Value: {each}") for each in (base, new))),
        ("/page", table(1, base, 1), table(1, new, 1)),
    ]


@pytest.mark.parametrize("write", [as_table, as_links, as_json, as_xml, as_csv])
@pytest.mark.parametrize(("start", "stop", "step"), [(5, 10, 1), (8, 2, -1)], ids=["page", "order"])
def test_a_list_with_other_items_is_one_cause_in_any_format(titles, write, start, stop, step):
    (title,) = titles(*((write(range(n, n + 5)), write(range(n + start, n + stop, step))) for n in (1, 3, 6)))
    assert "other items" in title.lower()


def test_three_values_of_one_page_are_no_list(titles):
    def product(n):
        return page(f"<h1>{TREES[n]}</h1><p id=price>{n * n + 20}</p><p id=stock>{TREES[-n]} left</p>")

    assert len(titles(*((product(n), product(n + 7)) for n in (1, 2, 3)))) == 3


def test_other_amounts_in_a_list_are_not_other_items(titles):
    def lines(shift):
        return {"lines": [{"id": n, "net": n + shift, "tax": n + 2 * shift, "fee": n + 3 * shift} for n in (21, 34)]}

    assert titles((lines(0), lines(1))) == [
        f"$.lines[*].{name} changed (for example, 21 became {new})"
        for name, new in (("fee", 24), ("net", 22), ("tax", 23))
    ]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ([("12", "1200"), ("37", "3700")], "are multiplied by 100"),
        ([("1.26", "1.3"), ("3.41", "3.4")], "are rounded to one decimal"),
        ([("2026-03-25", "25/03/2026"), ("2026-03-14 10:20", "14/03/2026 10:20")], '"YYYY-MM-DD" became "DD/MM/YYYY"'),
        ([("2026-03-25 10:20", "2026-03-25 08:20"), ("2026-03-14 01:00", "2026-03-13 23:00")], "moved by -2 h"),
        ([("2026-03-25", "25.03.26"), ("2026-04-14", "14.04.26")], '"YYYY-MM-DD" became "DD.MM.YY"'),
        ([("13:30", "1:30 PM"), ("00:15", "12:15 AM")], '"hh:mm" became "hh:mm am"'),
        ([("March 5", "5 March"), ("Apr 9", "9 Apr")], '"Month #" became "# Month"'),
        ([("Shop", "Shop Online")], '"Online" was added'),
    ],
)
def test_one_edit_is_one_cause_in_every_format(titles, changes, words):
    (title,) = titles(*(pair for change in changes for pair in in_each_format(*change)))
    assert words in title


@pytest.mark.parametrize(
    ("values", "title"),
    [
        ([(3, 1), (3, 1)], "$[*].items changed: 3 became 1"),
        ([(3, 1), (3, 1), (7, 2)], "$[*].items changed (for example, 3 became 1)"),
        ([("ann@shop.example", "bob@shop.example")], "$[*].items changed"),
        ([("§" * 50, "¶" * 50)], "$[*].items changed"),
    ],
)
def test_a_title_quotes_the_values_unless_they_are_masked_or_long(titles, values, title):
    assert titles(*(([{"items": base}], [{"items": new}]) for base, new in values)) == [title]


def test_places_with_one_number_each_show_a_factor_together(titles):
    base = {"price": 12, "tax": 2.5, "total": 14.5, "stock": 31}
    assert titles((base, {"price": 1200, "tax": 250, "total": 1450, "stock": 30})) == [
        "$.stock changed: 31 became 30",
        "price and 2 other values are multiplied by 100",
    ]


def test_a_date_that_fits_two_formats_goes_with_the_plain_one(titles):
    pairs = [({"a": "2026-05-05"}, {"a": "05/05/2026"}), ({"b": "2026-03-25"}, {"b": "03/25/2026"})]
    (title,) = titles(*pairs)
    assert title.startswith('The date format "YYYY-MM-DD" became "MM/DD/YYYY"')


def test_a_word_is_one_cause_in_any_case_and_number(titles):
    markup = "<h1>{}</h1><p>No {} yet</p><a title='All {}s'>x</a><i data-sort='{}_name'>y</i>"
    pages = (page(markup.format(word, *[word.lower()] * 3)) for word in ("Assignee", "Owner"))
    assert titles(tuple(pages)) == ['"Assignee" became "Owner"']


def test_two_flags_that_flip_are_two_causes(titles):
    assert len(titles(({"active": True, "paid": True}, {"active": False, "paid": False}))) == 2


def test_two_fields_with_one_short_edit_are_two_causes(titles):
    assert len(titles(tuple(page(f"<input name=size value={n}><input name=gift value={n}>") for n in (1, 0)))) == 2


def test_a_lost_column_is_one_cause_in_a_table_and_in_csv(titles):
    assert titles(
        ("/page", table(1, 2, 3), page("<table><tr><th>Items<th>Total<tr><td>1<td>2</table>")),
        ("/csv", csv("Id,Tax,Net\n1,2,3\n"), csv("Id,Net\n1,3\n")),
    ) == ["Column Tax is gone"]


def test_a_renamed_member_is_one_cause_and_hides_no_loss(titles):
    base = {"id": 1, "owner": "team-a", "due_on": None, "note": "x", "rank": 7}
    assert titles((base, {"id": 1, "team": "team-a", "dueOn": None, "rank": 7, "size": 9})) == [
        "$.note is gone",
        "$.size was added",
        "due_on was renamed to dueOn",
        "owner was renamed to team",
    ]


def test_ids_that_became_strings_are_one_cause(titles):
    assert titles(({"id": 1, "userId": 5, "price": 3}, {"id": "1", "userId": "5", "price": "3"})) == [
        "$.price became a string",
        "id and userId changed from number to string",
    ]


def test_the_same_loss_on_look_alike_elements_is_one_cause(titles):
    form = "<div id=city><input name=a>{}</div><div id=code><input name=b>{}</div><main>{}</main>"
    base = form.format("<small>First hint</small>", "<small>Second one</small>", "<small>Terms apply</small>")
    assert titles((page(base), page(form.format("", "", "")))) == [
        'Text "Terms apply" is gone',
        'Text such as "First hint" is gone',
    ]


@pytest.mark.parametrize(
    ("base", "new", "title"),
    [
        ("<div class=d-none><label>Coupon <input name=c></label></div>", "", 'Text "Coupon" is gone'),
        ("<p>Shipping: <i class=d-none>5</i>", "<p>Shipping: <i class=d-none>7</i>", 'Shipping: "5" became "7"'),
        ("<dl><dt>Name<dd>Oak<dt>Weight<dd>3 kg</dl>", "<dl><dt>Name<dd>Oak</dl>", "Weight is gone"),
        ("<b class=a>Oak</b>", "<strong class=b title=c>Oak</strong>", "Element <b> became <strong>"),
        ("<ul><li>Oak<li>Ash<li>Elm</ul>", "<ul><li>Elm<li>Ash<li>Oak</ul>", "A list shows its items in another order"),
    ],
)
def test_a_title_names_what_a_visitor_sees(titles, base, new, title):
    assert titles((page(f"<h1>Shop</h1>{base}"), page(f"<h1>Shop</h1>{new}"))) == [title]


@pytest.mark.parametrize(
    ("base", "new", "change"),
    [("//cdn.a.test/{}", "//static.b.test/{}", '"cdn.a" became "static.b"'), ("/{}", "/{}/", '"/" was added')],
)
def test_addresses_that_change_alike_are_one_cause(titles, base, new, change):
    def links(form):
        return page(f"<a href={form.format('a')} >a</a><img src={form.format('b')} ><script src={form.format('c')} >")

    assert titles((links(base), links(new))) == [f"Attributes href and src: {change}"]


def test_a_count_follows_from_its_list(titles):
    base, new = (as_json(range(size)) | {"totalCount": size, "discount": size} for size in (3, 5))
    assert titles((base, new)) == ["$.discount changed: 3 became 5", "$.items shows more items"]


def test_a_lost_word_is_not_a_lost_class(titles):
    pages = page("<p class='a sale'>x</p><h2>Big sale today</h2>"), page("<p class=a>x</p><h2>Big today</h2>")
    assert len(titles(pages)) == 2


@pytest.mark.parametrize(
    "hidden",
    [
        "<style>b{color:red}</style><b class='p visually-hidden'>9.50</b>",
        "<style>b{color:red}</style><b class='p sr-only'>9.50</b>",
        "<style>b{display:none}</style><b class=p>9.50</b>",
    ],
)
def test_what_hides_content_stays_out_of_a_redesign(titles, hidden):
    base, new = ("".join(f'<{tag} class="{build}-{tag}">Text</{tag}>' for tag in TAGS) for build in "ab")
    assert len(titles((page(f"{base}<style>b{{color:red}}</style><b class=p>9.50</b>"), page(new + hidden)))) == 2


def test_a_factor_holds_the_numbers_that_both_builds_rounded(titles):
    def fees(factor):
        amounts = [f"{amount * factor:.2f}" for amount in (1.644, 2.044, 3.5, 4.2, 7.9)]
        return [({"total": float(amount)}, table(1, amount, 1)) for amount in amounts]

    pairs = [pair for base, new in zip(fees(1), fees(1.1), strict=True) for pair in zip(base, new, strict=True)]
    (title,) = titles(*pairs)
    assert title.lower().removeprefix("column ") == "total is multiplied by 1.1"


@pytest.mark.parametrize("wrong", [1.83, 1.78])
def test_a_number_that_misses_the_factor_by_more_stays_apart(titles, wrong):
    pairs = [({"fee": base}, {"fee": new}) for base, new in ((3.5, 3.85), (4.2, 4.62), (7.9, 8.69), (1.64, wrong))]
    assert len(titles(*pairs)) == 2


def test_numbers_that_all_moved_by_one_amount_show_no_factor(titles):
    assert titles(*(({"stock": n}, {"stock": n + 5}) for n in (32, 33, 34))) == [
        "$.stock changed (for example, 32 became 37)"
    ]


@pytest.mark.parametrize(("words", "step"), [("was added to", 1), ("is gone from", -1)])
def test_a_parameter_is_one_cause_in_links_with_and_without_a_query(titles, words, step):
    def links(n):
        base = page("<nav><a href='/'>Home</a></nav><p><a href='/list?page=2'>Next</a>")
        new = page(f"<nav><a href='/?via=w{n}'>Home</a></nav><p><a href='/list?page=2&amp;via=w{n}'>Next</a>")
        return (base, new)[::step]

    assert titles(links(1), links(2)) == [f"Query parameter via {words} URLs"]


@pytest.mark.parametrize(
    ("old", "new", "causes"), [("due_date", "deadline", 1), ("dueDateId", "deadlineId", 1), ("due_date", "end", 2)]
)
def test_a_renamed_member_goes_with_the_label_that_changed_alike(titles, old, new, causes):
    found = titles(
        ("/json", {old: "Friday"}, {new: "Friday"}), ("/page", page("<h2>Due date</h2>"), page("<h2>Deadline</h2>"))
    )
    assert len(found) == causes
    assert f"{old} was renamed to {new}" in found


def test_a_link_that_comes_with_a_no_break_space_is_one_cause(titles):
    (title,) = titles((table(1, 58, 1), table(1, "<a href='/c/58'>Oak</a>&nbsp;58", 1)))
    assert title == 'Link "Oak" at Total was added'


def test_a_title_names_an_invisible_character(titles):
    (title,) = titles((table(1, 58, 1), table(1, "&nbsp;58", 1)))
    assert title == 'Column Total: "\u2039no-break space\u203a" was added'


def test_a_class_that_only_styles_a_button_does_not_name_it(titles):
    base = page("<main><h1>Oak</h1><button class='btn'>Reserve</button></main>")
    assert titles((base, page("<main><h1>Oak</h1></main>"))) == ['Button "Reserve" is gone']


def test_a_cause_names_only_its_own_places(tmp_path):
    rows = [(table("Oak", n, "2026-03-25"), table("Oak", n * 100, "25/03/2026")) for n in (12, 37)]
    delta = compared(store(tmp_path, [*rows, ("/json", {"sum": 12}, {"sum": 1200})]))
    findings = {finding.fingerprint: finding for finding in delta.findings}
    places = [places_of(cause, [findings[each] for each in cause.fingerprints]) for cause in delta.causes]
    assert sorted(places) == [["Column Tax"], ["Column Total", "$.sum"]]
