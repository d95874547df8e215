import json

import pytest

from tests.masking.support import HTML, body, header, url

SENSITIVE = {
    "password": "password Passwd user[password] newPassword password_confirmation PIN userpassword otp password2",
    "secret": "client_secret credentials SAMLResponse",
    "token": "access_token refreshToken X-Auth-Token accesstoken tokens",
    "key": "X-Api-Key apiKey APIKey api_key private_key",
    "csrf": "csrf_token csrfmiddlewaretoken authenticity_token __RequestVerificationToken X-XSRF-TOKEN",
    "session": "session sessionId JSESSIONID PHPSESSID sid",
    "card": "card_number cardNumber cvv CVC creditCard cc-number",
    "bank": "iban account_number routingNumber sort_code",
    "nationalid": "ssn social_security_number passportNumber tax_id nationalId",
    "email": "email E-Mail emailAddress customer_email emails[]",
    "phone": "phone phoneNumber phonenumber mobile tel home_phone_2",
    "birth": "dob date_of_birth birthDate birthday",
    "name": "first_name firstName FirstName FIRST_NAME firstname last-name surname user.full_name cardholder",
    "address": "address billing_address addresses address_line_1 addressline2 street zip postalCode",
    "ip": "ip client_ip ipAddress X-Forwarded-For remote_addr CF-Connecting-IP",
}

OF_FRAMEWORKS = (
    "password_digest id_token_hint _wpnonce form_key x-functions-key acct_no userPrincipalName phone_e164 "
    "phone_home passenger_name first_name_kana billing_city X-MS-CLIENT-PRINCIPAL email__icontains q[email_cont] "
    "filter[email][eq] emailInput name[first] "
)

ORDINARY = (
    "author authority shipping description tooltip skip hotel name product_name filename price order_number version "
    "id key code token_type email_verified session_timeout max_tokens country compass passenger span company title"
)


@pytest.mark.parametrize(
    ("kind", "name"), [(kind, name) for kind, names in SENSITIVE.items() for name in names.split()]
)
def test_a_sensitive_name_is_known_in_any_spelling_and_place(kind, name):
    assert json.loads(body({name: "v4lue7"})) == {name: f"<{kind}>"}
    assert url(f"/?a=1&{name}=v4lue7&b=2") == f"/?a=1&{name}=<{kind}>&b=2"
    assert header(name, "v4lue7") == f"<{kind}>"
    assert body(f'<input name="{name}" value="v4lue7">', HTML) == f'<input name="{name}" value="<{kind}>">'


@pytest.mark.parametrize("name", ORDINARY.split())
def test_an_ordinary_name_is_left_alone(name):
    assert json.loads(body({name: "v4lue7"})) == {name: "v4lue7"}
    assert url(f"/?{name}=v4lue7") == f"/?{name}=v4lue7"


@pytest.mark.parametrize("name", OF_FRAMEWORKS.split())
def test_the_spellings_of_common_frameworks_are_known(name):
    assert "v4lue7" not in body({name: "v4lue7"}) + url(f"/?{name}=v4lue7") + header(name, "v4lue7")
