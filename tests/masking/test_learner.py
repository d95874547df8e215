"""What one exchange shows about a person masks them in the others."""

import pytest
from msgspec.structs import replace

from neo.masking import Learner
from neo.masking import learner as learner_module
from neo.masking.learning import scan
from neo.record import Request
from neo.rules.mask import PersonPlace
from tests.masking.support import FORM, HTML, JSON, TEXT, XML, masker, shorten_tokens
from tests.support.records import a_record, a_response

OTTILIE = {"first_name": "Ottilie", "last_name": "O'Brandvöld", "phone": "020 7946 0123", "street": "Mühlweg 17"}


def reply(text, content_type=HTML, path="/notes/1"):
    return a_record(path=path, response=a_response(text, content_type=content_type))


def knowing(*people, rules="", **options):
    learner = Learner(masker(rules), **options)
    for person in people:
        learner.mask(a_record(path="/api/me", response=a_response(person)))
    return learner


def shown(learner, *arguments, **options):
    return shorten_tokens(learner.mask(reply(*arguments, **options)).response.body)


@pytest.mark.parametrize(
    ("content_type", "template", "known"),
    [
        (HTML, "<ul><li><b>{}</b> 4/5</li></ul>", "Ottilie O&#39;Brandv&ouml;ld"),
        (HTML, "<title>{} - Shop</title>", "Ottilie O'Brandvöld"),
        (HTML, '<p><img alt="{}"></p>', "OTTILIE O'BRANDVÖLD"),
        (
            HTML,
            '<script>push([1,"7:[\\"$\\",\\"b\\",null,{{\\"children\\":\\"{}\\"}}]"])</script>',
            "Ottilie O'Brandvöld",
        ),
        (JSON, '{{"notes": [{{"who": "{}"}}]}}', "Ottilie O'Brandv\\u00f6ld"),
        (JSON, '{{"rows": [[1, "{}"]]}}', "O'Brandvöld Ottilie"),
        (JSON, '{{"html": "<p class=\\"x\\">{}</p>"}}', "Ottilie O'Brandvöld"),
        (XML, '<notes><note who="{}"/></notes>', "Ottilie O'Brandvöld"),
        ("text/csv", "id,x\n1,{}\n", "Ottilie O'Brandvöld"),
        (FORM, "x={}&y=1", "Ottilie+O%27Brandv%C3%B6ld"),
        (TEXT, "it was {}, today", "Ottilie O'Brandvöld"),
    ],
)
def test_a_known_name_is_masked_and_then_a_stranger_in_its_place(content_type, template, known):
    learner = knowing(OTTILIE)
    stranger = template.format("Kwabena+Asante" if content_type == FORM else "Kwabena Asante")

    assert shown(learner, stranger, content_type) == stranger
    assert shown(learner, template.format(known), content_type) == template.format("<name>")
    assert shown(learner, stranger, content_type, "/notes/2") == template.format("<name>")
    assert shown(learner, stranger, content_type, "/products/2") == stranger


@pytest.mark.parametrize(
    ("person", "known", "stranger", "kind"),
    [
        (OTTILIE, "020-7946-0123", "555 0199 22", "phone"),
        (OTTILIE, "Mühlweg 17", "Am Anger 3b", "address"),
        ({"street": "12 chemin des Lilas"}, "12 chemin des Lilas", "4 Heron Quay", "address"),
    ],
)
def test_phone_numbers_and_streets_are_learned_too(person, known, stranger, kind):
    learner = knowing(person)

    for value in (known, stranger):
        assert shown(learner, f"<p>it is {value} now</p>") == f"<p>it is <{kind}> now</p>"
    assert shown(learner, "<p>it is 2027-01-03 now</p>") == "<p>it is 2027-01-03 now</p>"


@pytest.mark.parametrize("name", ["王小明", "Иван Петров", "ada berg", "Joost van der Meer", "Jean-Luc Picard"])
def test_names_of_other_forms_are_masked_whole(name):
    assert shown(knowing({"full_name": name}), f"<h2>{name}</h2>") == "<h2><name></h2>"


def test_a_value_has_the_token_that_its_label_or_its_place_gives_it():
    page = reply("<h2>Ada Berg</h2>")
    labelled = masker().mask(a_record(response=a_response({"full_name": "Ada Berg"}))).response.body
    by_value = knowing({"full_name": "Ada Berg"}).mask(page).response.body
    by_place = masker('places = [{ holds = "name", at = "h2" }]').mask(page).response.body

    assert by_value == by_place
    assert by_value.removeprefix("<h2>").removesuffix("</h2>") in labelled


def test_a_known_name_is_masked_in_the_url_and_the_headers():
    request = Request(method="GET", url="/wiki/Ada_Berg?x=Ada%20Berg", headers=[("X-Who", "Ada Berg")])

    masked = knowing({"full_name": "Ada Berg"}).mask(a_record(request=request)).request

    assert shorten_tokens(f"{masked.url} {masked.headers[0][1]}") == "/wiki/<name>?x=<name> <name>"


@pytest.mark.parametrize(
    ("name", "slug", "masked"),
    [
        ("Ada Berg", "thanks-ada-berg-8", "<name>-8"),
        ("Ada Berg", "8-berg-ada", "8-<name>"),
        ("Ottilie O'Brandvöld", "ottilie-obrandvold", "<name>"),
        ("Jürgen Müller", "j%C3%BCrgen-m%C3%BCller", "<name>"),
        ("Jean-Luc Picard", "by-jean-luc-picard", "<name>"),
    ],
)
def test_a_slug_is_masked_only_if_it_holds_a_known_whole_name(name, slug, masked):
    learner, link = knowing({"full_name": name}), '<p><a href="/topic/{}/">Go</a></p>'

    assert shown(learner, link.format(slug)) == link.format(masked)
    assert shorten_tokens(learner.mask(reply("", path=f"/topic/{slug}")).request.url).endswith(f"/topic/{masked}")
    assert learner.places == []
    for other in ("blue-lamp", "ada-lamp-berg", "the-picard"):
        assert shown(learner, link.format(other)) == link.format(other)


def test_a_slug_that_only_one_host_knew_is_masked_on_both_sides():
    page = reply('<a href="/topic/thanks-ada-berg">Go</a>')
    sides = [knowing({"full_name": "Ada Berg"}).mask(page), knowing().mask(replace(page, side="NEW"))]

    base, new = masker().align(sides)

    assert "berg" in sides[1].response.body
    assert new.response.body == base.response.body == sides[0].response.body


def test_a_place_masks_only_what_has_its_shape():
    learner = knowing({"full_name": "Ada Berg"})
    page = "<ul><li>{}</li><li>Nobody</li><li>3 more</li><li>see Blue Lamp here</li></ul><h1>Blue Lamp</h1>"

    assert shown(learner, page.format("Ada Berg")) == page.format("<name>")


def test_a_name_that_is_also_a_word_reaches_no_structure_and_no_ordinary_text():
    learner = knowing({"first_name": "Mark", "last_name": "Page"}, {"first_name": "Will", "last_name": "Branch"})
    page = (
        '<div class="Branch" data-Branch="1"><Branch>Page</Branch><b>Next Page</b><i>Delete Branch</i> a branch of'
        '<script>x = {"Branch": "__PAGE__"}; new Branch(Page)</script><p>{}</p></div>'
    )

    assert shown(learner, page.replace("{}", "Mark Page")) == page.replace("{}", "<name>")
    assert shown(learner, "<p>Hello Mark!</p>") == "<p>Hello <name>!</p>"


def test_a_customer_who_takes_the_menu_for_a_name_does_not_mask_it():
    learner = knowing()
    menu = "<nav><a>Gift Cards</a><a>Outlet</a></nav>"
    for path in ("/", "/help", "/about", "/search"):
        shown(learner, menu, path=path)
    signed_in = Request(method="GET", url="/api/me", headers=[("Cookie", "a=1")])
    learner.mask(replace(reply('{"full_name": "Gift Cards", "last_name": "Outlet"}', JSON), request=signed_in))

    assert shown(learner, menu) == menu
    assert learner.places == []


@pytest.mark.parametrize("headers", [[("Cookie", "a=1")], []], ids=["with cookies", "stripped of cookies"])
@pytest.mark.parametrize(
    ("template", "name", "for_review"),
    [
        ("<nav>{}</nav>", "Ottilie Berg", False),
        ("<nav>{}</nav>", "Ottilie", True),
        ("<nav>Hallo {}!</nav>", "Ottilie", False),
        ("<nav>Willkommen zurück, {}!</nav>", "Ottilie", False),
    ],
)
def test_a_visitors_own_name_on_every_page_is_no_shared_text(template, name, for_review, headers):
    learner = knowing(for_review=for_review)
    pages = [
        replace(reply(template.format(name)), request=Request(method="GET", url=path, headers=headers))
        for path in ("/", "/help", "/about", "/search")
    ]
    for record in (*pages, reply('{"full_name": "Ottilie Berg"}', JSON)):
        learner.mask(record)

    assert shorten_tokens(learner.mask(pages[0]).response.body) == template.format("<name>")


def test_a_user_who_is_named_after_the_site_teaches_no_place():
    learner = knowing({"first_name": "Redmine"}, for_review=True)
    page = "<title>News - Redmine</title><h1>Redmine</h1><p>Powered by Redmine</p>"

    learner.learn(reply(page, path=path) for path in ("/", "/help", "/about", "/search"))

    assert learner.places == []


def test_a_greeting_counts_on_every_route_once_three_have_shown_it():
    learner = knowing({"first_name": "Ottilie"}, for_review=True)
    for path in ("/news", "/issues", "/wiki"):
        shown(learner, '<b class="hello">Hallo Ottilie!</b>', path=path)

    assert shown(learner, '<b class="hello">Hallo Kwabena!</b>', path="/other") == '<b class="hello">Hallo <name>!</b>'


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ("Dr. med. Ute Brandl", "Dr. med. <name>"),
        ("Frau Prof. Ute Brandl", "Frau Prof. <name>"),
        ("Hans Müller-Lüdenscheidt jun.", "<name> jun."),
        ("Sammy Okafor Jr.", "<name>."),
        ("Max Brandl (Admin)", "<name> (Admin)"),
        ("Jeanne d'Arcy", "<name>"),
        ("Ana de la Cruz y Soto", "<name>"),
        ("Samir al-Masri", "<name>"),
        ("maria schlecht", "<name>"),
        ("李小龍", "<name>"),
        ("محمد علي", "<name>"),
        ("no comments", "no comments"),
        ("read it online", "read it online"),
        ("Copy Link", "Copy Link"),
        ("Keine Kommentare", "Keine Kommentare"),
    ],
)
def test_a_place_masks_strangers_whose_names_are_written_otherwise(written, stored):
    assert shown(knowing(rules='places = [{ holds = "name", at = "b" }]'), f"<b>{written}</b>") == f"<b>{stored}</b>"


def test_an_article_and_its_noun_are_no_name():
    learner = knowing(rules='places = [{ holds = "name", at = "p", within = true }]')
    page = "<p>Der Kurs fällt aus. Keine Plätze frei. Die {} kommt.</p>"

    assert shown(learner, page.format("Ute Brandl")) == page.format("<name>")


def test_a_graphql_alias_is_no_person():
    query = '{"query": "{ me { Brandvold: lastName } }"}'
    request = Request(method="POST", url="/graphql", headers=[("Content-Type", JSON)], body=query)
    learner = knowing()

    learner.mask(a_record(request=request, response=a_response({"data": {"me": {"Brandvold": "Lindqvist"}}})))

    assert shown(learner, "<b>Brandvold</b><i>Lindqvist</i>") == "<b>Brandvold</b><i><name></i>"


def test_single_words_teach_a_place_only_if_they_are_several_and_most_of_it():
    surnames = ["Brandvold", "Lindqvist", "Nkemelu"]
    learner = knowing(*({"last_name": name} for name in surnames))

    def cells(name, words):
        return "".join(f'<i class="{name}">{word}</i>' for word in words)

    shown(learner, cells("one", surnames[:1]) + cells("mixed", [*surnames, "Red", "Blue", "Teal"]))
    shown(learner, cells("who", surnames))

    assert learner.places == [PersonPlace("one-word name", "i.who", "/notes/*")]


def test_an_element_with_a_class_counts_on_every_route_once_three_have_shown_it():
    learner = knowing({"full_name": "Ada Berg"})
    for path in ("/news", "/issues", "/wiki"):
        shown(learner, '<h1>Ada Berg</h1><b class="who">Ada Berg</b>', path=path)

    page = '<h1>Blue Lamp</h1><b class="who">{}</b>'
    assert shown(learner, page.format("Kwabena Asante"), path="/other") == page.format("<name>")


def test_a_place_holds_no_value():
    learner = knowing({"full_name": "Ottilie Brandvold"})
    shown(learner, '<p id="card-brandvold">Ottilie Brandvold</p>')
    shown(learner, '{"Ottilie Brandvold": {"x": "Ottilie Brandvold"}}', JSON, "/obrandvold/ottilie")
    learner.mask(reply('{"username": "obrandvold"}', JSON))

    assert learner.places == [PersonPlace("name", "$..*.x", "/*/*")]


def test_what_is_exempt_stays():
    learner = knowing({"full_name": "Ada Berg"}, rules='exempt = ["css:footer", "$.shop"]')

    assert shown(learner, "<p>Ada Berg</p><footer>Ada Berg</footer>") == "<p><name></p><footer>Ada Berg</footer>"
    assert shown(learner, '{"shop": "Ada Berg", "x": "Ada Berg"}', JSON) == '{"shop": "Ada Berg", "x": "<name>"}'


def test_a_review_finds_the_place_of_a_person_who_was_recognised_later():
    learner = knowing()
    shown(learner, "<h2>Ada Berg</h2>")
    learner.mask(reply('{"full_name": "Ada Berg"}', JSON, "/api/me"))

    learner.review()

    assert learner.places == [PersonPlace("name", "h2", "/notes/*")]


def test_an_input_that_does_not_fit_in_memory_is_read_ahead(monkeypatch):
    monkeypatch.setattr(learner_module, "_HELD_CHARACTERS", 1)
    records = [reply("<h2>Ada Berg</h2>"), reply('{"full_name": "Ada Berg"}', JSON, "/api/me")]
    learner = knowing()

    first, _ = learner.finish_all(map(learner.study, records), lambda: learner.learn(records))

    assert shorten_tokens(first.response.body) == "<h2><name></h2>"


def test_a_body_is_withheld_if_the_second_pass_fails(monkeypatch):
    learner = knowing({"full_name": "Ada Berg"})
    monkeypatch.setattr(scan, "locator_of", None)

    response = learner.mask(reply("<h2>Ada Berg</h2>")).response

    assert (response.body, response.withheld.reason) == (None, "masker failed")
