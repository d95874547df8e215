import pytest

from tests.masking.support import FORM, HTML, TEXT, XML, body


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{ "pin" : 1234 ,"n":1.50}', '{ "pin" : "<password:number>" ,"n":1.50}'),
        ('{"password": "", "token": null}', '{"password": "", "token": null}'),
        (r'{"password":"a\"b\\","n":1}', '{"password":"<password>","n":1}'),
        (r'{"pass\u0077ord":"x"}', r'{"pass\u0077ord":"<password>"}'),
        ('{"First Name": "Al"}', '{"First Name": "<name>"}'),
        ('{"has_password": true}', '{"has_password": true}'),
        (
            '{"address":{"lines":["a",2],"main":true,"flat":null,"geo":{}},"n":1}',
            '{"address":{"lines":["<address>","<address:number>"],"main":"<address:boolean>","flat":null,"geo":{}},"n":1}',
        ),
        ('{"session":{"role":"x","csrf":"k3x9q1"}}', '{"session":{"role":"<secret>","csrf":"<csrf>"}}'),
        ('[{"name":"password","value":"x"}]', '[{"name":"password","value":"<password>"}]'),
        ('{"a":"/?token=","b":"password: ","c":"kept"}', '{"a":"/?token=","b":"password: ","c":"kept"}'),
        (r'{"a":"{\"pin\":12,\"n\":1}"}', r'{"a":"{\"pin\":\"<password:number>\",\"n\":1}"}'),
        (r'{"a":"\/x?n=1\u0026token=a%26b\u0026m=2"}', r'{"a":"\/x?n=1\u0026token=<token>\u0026m=2"}'),
        ('{"password": x, "n": 1}', '{"password": <password>, "n": 1}'),
        ('[["Authorization","x1"],["token","name"]]', '[["Authorization","<auth>"],["token","name"]]'),
        ('{"card":{"number":"1","title":"x"},"number":2}', '{"card":{"number":"<card>","title":"x"},"number":2}'),
        ('{"card":"1234 5678 9012 3456","payment":"cash"}', '{"card":"<card>","payment":"cash"}'),
        ('{"a":"sent Cookie: a=1; b=2"}', '{"a":"sent Cookie: <cookie>"}'),
        ('{"n":1,"password":"cut sho', '{"n":1,"password":"<password>'),
        ("{'password': 'x', pin: 'y',}", "{'password': '<password>', pin: '<password>',}"),
        ('{"pin":1}\n{"pin":2}\n', '{"pin":"<password:number>"}\n{"pin":"<password:number>"}\n'),
    ],
)
def test_json_keeps_its_structure_and_spelling(text, expected):
    assert body(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"name":"Al","email":null}', '{"name":"<name>","email":null}'),
        ('{"phone":"1","x":{"name":"Lamp"},"name":"Al"}', '{"phone":"<phone>","x":{"name":"Lamp"},"name":"<name>"}'),
        ('{"name":"Lamp","seller":{"email":"x"}}', '{"name":"Lamp","seller":{"email":"<email>"}}'),
        ('[{"name":"Lamp"},{"email":"x"},{"name":"Desk"}]', '[{"name":"Lamp"},{"email":"<email>"},{"name":"Desk"}]'),
        ('{"name":"Al","a":"}{","x":{"tel":""},"zip":""}', '{"name":"<name>","a":"}{","x":{"tel":""},"zip":""}'),
        ('{"name":"Al","contact":"al@example.com"}', '{"name":"<name>","contact":"<email>"}'),
        ('{"product_name":"Lamp","email":""}', '{"product_name":"Lamp","email":""}'),
        ('{"city":"Oslo","degrees":3}', '{"city":"Oslo","degrees":3}'),
        ('{"city":"Oslo","street":"x"}', '{"city":"<address>","street":"<address>"}'),
    ],
)
def test_a_bare_name_counts_only_beside_contact_details(text, expected):
    assert body(text) == expected


@pytest.mark.parametrize(
    ("content_type", "text", "expected"),
    [
        (FORM, "name=Al&email=x&q=1", "name=<name>&email=<email>&q=1"),
        (FORM, "name=Lamp&q=1", "name=Lamp&q=1"),
        (FORM, "user%5Bpassword%5D=a%26b+c'd&q=1", "user%5Bpassword%5D=<password>&q=1"),
        (FORM, "address[country]=NO", "address[country]=<address>"),
        (FORM, "d=%7B%22pin%22%3A12%7D", "d=%7B%22pin%22%3A%22<password:number>%22%7D"),
        (XML, "<a><n:Password> x </n:Password><b>y</b></a>", "<a><n:Password> <password> </n:Password><b>y</b></a>"),
        (XML, "<a><pin><![CDATA[<1>]]></pin></a>", "<a><pin><![CDATA[<password>]]></pin></a>"),
        (XML, '<address><l n="1">x</l></address>y', '<address><l n="<address>"><address></l></address>y'),
        (
            XML,
            "<a><name>Al</name><email/><i><name>Lamp</name></i></a>",
            "<a><name><name></name><email/><i><name>Lamp</name></i></a>",
        ),
        (XML, '<u name="Al" phone="1"/><u name="Lamp"/>', '<u name="<name>" phone="<phone>"/><u name="Lamp"/>'),
        (XML, '<add key="ApiKey" value="x"/>', '<add key="ApiKey" value="<key>"/>'),
        (XML, '<p name="pin">1</p><q>2</q>', '<p name="pin"><password></p><q>2</q>'),
        (XML, "<a><password>cut sho", "<a><password><password>"),
        (HTML, "<input value='a>b' TYPE=password>", "<input value='<password>' TYPE=password>"),
        (
            HTML,
            '<input name="q" autocomplete="shipping tel" value=1>',
            '<input name="q" autocomplete="shipping tel" value=<phone>>',
        ),
        (HTML, '<input type="submit" name="email" value="Go">', '<input type="submit" name="email" value="Go">'),
        (HTML, '<meta name="csrf-token" content="k3x9q1">', '<meta name="csrf-token" content="<csrf>">'),
        (HTML, '<meta name="author" content="Shop">', '<meta name="author" content="Shop">'),
        (HTML, '<textarea name="address">1 <b> St</textarea>x', '<textarea name="address"><address></textarea>x'),
        (HTML, '<p data-first-name="Al">', '<p data-first-name="<name>">'),
        (HTML, '<i title="Password:" class="a">', '<i title="Password:" class="a">'),
        (HTML, '<a href="/?a=1&amp;token=x&amp;b=2">', '<a href="/?a=1&amp;token=<token>&amp;b=2">'),
        (HTML, '<p data-x="{&quot;pin&quot;:1}">', '<p data-x="{&quot;pin&quot;:&quot;<password:number>&quot;}">'),
        (HTML, "<!-- password=x -->", "<!-- password=<password> -->"),
        (HTML, "<li>Address: 1 Main St</li>", "<li>Address: <address></li>"),
        (
            HTML,
            "<script>var apiKey = 'x';f({pin:1234})</script>",
            "<script>var apiKey = '<key>';f({pin:\"<password:number>\"})</script>",
        ),
        (
            HTML,
            "<script>a.token=b.token;c={email:d,pin:0}</script>",
            "<script>a.token=b.token;c={email:d,pin:0}</script>",
        ),
        (HTML, '<script>a=b?"password":"text"</script>', '<script>a=b?"password":"text"</script>'),
        (HTML, '<input value="x"name="address[land]">', '<input value="<address>"name="address[land]">'),
        (HTML, "<script>pin='omit'</script>", "<script>pin='<password>'</script>"),
        (HTML, '<a accesskey="n">', '<a accesskey="n">'),
        (HTML, '<script>a["pin"] = `x`</script>', '<script>a["pin"] = `<password>`</script>'),
        (
            HTML,
            '<script>fetch(a,{credentials:"include"})</script>',
            '<script>fetch(a,{credentials:"include"})</script>',
        ),
        (
            "text/csv",
            'id,name,Email\r\n1,"A,""l",\r\n2,Bo,x\r\n',
            'id,name,Email\r\n1,"<name>",\r\n2,<name>,<email>\r\n',
        ),
        ("text/csv", "sep=;\rUsers;\r\rid;pin\r1;x\r", "sep=;\rUsers;\r\rid;pin\r1;<password>\r"),
        ("text/csv", "id,channel\n1,email\n2,post", "id,channel\n1,email\n2,post"),
        ("text/csv", "name;price\nLamp;1", "name;price\nLamp;1"),
        (TEXT, "password=a,b(c)&q=1", "password=<password>&q=1"),
        (TEXT, "Password: a b c\nItems: 3", "Password: <password>\nItems: 3"),
        (TEXT, "refused for password=x, try again", "refused for password=<password>, try again"),
        (
            TEXT,
            "Invalid token: expired. Send Bearer <token> again",
            "Invalid token: expired. Send Bearer <token> again",
        ),
    ],
)
def test_names_are_known_in_forms_markup_scripts_and_prose(content_type, text, expected):
    assert body(text, content_type) == expected


def test_multipart_fields_and_uploads_are_masked_within_their_parts():
    def form(password, file_name, upload):
        parts = [('"password"', password), ('"q"', "lamp"), (f'"cv"; filename="{file_name}"', upload)]
        lines = [f"--B\r\nContent-Disposition: form-data; name={name}\r\n\r\n{value}\r\n" for name, value in parts]
        return "".join(lines) + "--B--\r\n"

    masked = body(form("a\r\nb", "al.txt", "my life"), "multipart/form-data; boundary=B")
    assert masked == form("<password>", "<file>", "<file>")


@pytest.mark.parametrize(
    "text",
    [
        "<dl><dt>Last name</dt>\n<dd class=a>%s</dd></dl>",
        "<tr><th>Billing address</th><td><span>%s</span></td></tr>",
        "<p><b>Password:</b> %s</p>",
        "<p><key>token</key><string>%s</string></p>",
        "<p><name>pin</name><value>%s</value></p>",
        '<?xml?><Attribute Name="urn:a/claims/givenname"><AttributeValue>%s</AttributeValue></Attribute>',
        '{"name":{"title":"Ms","first":"%s"}}',
        '{"full_name":{"text":"%s"}}',
        '{"email":"","name":{"text":"%s"}}',
        "Key (last_name)=(%s) already exists",
        'a:1:{s:8:"password";s:6:"%s";}',
        '{"system":"phone","value":"%s"}',
        '{"op":"replace","path":"/user/password","value":"%s"}',
    ],
)
def test_a_value_is_known_by_the_name_beside_it(text):
    assert "Qwertz" not in body(text % "Qwertz", TEXT)


@pytest.mark.parametrize(
    "text",
    [
        '{"same_as_billing_address":true,"pin":false,"tokens":500,"sessions":42,"price_per_token":0.002}',
        '{"credentials":"same-origin"}',
        '{"image_mobile":"/a.png","zip":"https://shop.test/a.zip","name":"Lamp"}',
        '{"id":4539148803436467,"repo":"git@example.com:a/b.git","name":{"en":"Lamp"}}',
        '<p><meta name="format-detection" content="telephone=no">',
        "<p>Mobile: from $9.99</p><p>Phone: 128GB black</p>",
        "<table><tr><th>Email</th><th>Price</th></tr><tr><th>Pins</th><td>14</td></tr></table>",
        '<p><label>Email:</label> <input name="q"><label>Password:</label> * <input></p>',
    ],
)
def test_flags_counts_files_and_captions_stay_readable(text):
    assert body(text, TEXT) == text


def test_a_span_is_masked_only_by_its_attributes_or_by_a_rule():
    page = '<p><span>1234</span><span itemprop="birthDate">1990-01-02</span></p>'

    assert body(page, HTML) == '<p><span>1234</span><span itemprop="birthDate"><birth></span></p>'
    assert body("<p><span>1234</span></p>", HTML, 'keys = ["span"]') == "<p><span><custom></span></p>"
