"""Lists the built-in sensitive names. `-` separates words. A name is sensitive if it ends with one of these."""

SENSITIVE = {
    "password": "password password-salt passwd pwd pass pw passphrase passcode pin pin-code otp totp otp-code mfa-code "
    "verification-code one-time-code recovery-code backup-code sms-code reset-code security-answer secret-answer",
    "secret": "secret credential creds code-verifier connection-string client-assertion saml-response saml-art "
    "amz-signature goog-signature hub-signature oauth-signature oidc-data",
    "auth": "authorization authorisation auth authentication bearer auth-code authorization-code",
    "token": "token jwt",
    "key": "api-key access-key access-key-id secret-key private-key auth-key app-key signing-key encryption-key "
    "license-key subscription-key master-key account-key consumer-key functions-key client-cert",
    "csrf": "csrf xsrf csrf-token xsrf-token csrfmiddlewaretoken authenticity-token request-verification-token "
    "anti-forgery-token wpnonce form-key sesskey",
    "session": "session session-id sess sess-id session-key session-token session-state sid jsessionid phpsessid",
    "cookie": "cookie",
    "card": "card-number card-no card-num credit-card debit-card payment-card cc-number cc-num pan cvv cvc csc "
    "security-code card-code card-expiry card-expiration cc-exp exp-month exp-year expiry-month expiry-year "
    "last-4 last-four",
    "bank": "iban bic swift-code bank-account bank-details payment-details account-number account-no routing-number "
    "sort-code bank-code acct-no acct-num acct-number bsb",
    "nationalid": "ssn social-security national-id national-insurance nino tax-id tax-number taxpayer-id passport "
    "drivers-license driver-license driving-license driving-licence drivers-licence id-card aadhaar cpf "
    "nhs-number personnummer",
    "email": "email e-mail mail email-address e-mail-address mail-address email-addr",
    "phone": "phone telephone tel mobile cell-phone cell-number msisdn fax contact-number whatsapp-number",
    "birth": "birth-date date-of-birth birthday dob bday birth-year birth-month birth-place place-of-birth born-on",
    "name": "first-name last-name middle-name given-name family-name sur-name fore-name full-name maiden-name "
    "nick-name real-name legal-name fname lname customer-name buyer-name recipient-name contact-name person-name "
    "patient-name billing-name holder-name card-holder account-holder name-on-card cc-name "
    "passenger-name guest-name employee-name sender-name receiver-name beneficiary-name ship-to-name "
    "name-first name-last name-given name-family",
    "user": "user-name forwarded-user remote-user auth-user user-login screen-name principal-name client-principal "
    "oidc-identity",
    "address": "address addr street street-name house-number postal-code post-code zip zip-code po-box "
    "billing-city shipping-city",
    "ip": "ip ip-address ip-addr ipv4 ipv6 remote-addr remote-address client-addr client-address forwarded "
    "forwarded-for envoy-external-address viewer-address",
}

# These names are personal only beside an e-mail, a phone or an address.
AMBIGUOUS = {
    "name": "name",
    "display-name": "name",
    "city": "address",
    "town": "address",
    "line-1": "address",
    "line-2": "address",
}
CONTACT_KINDS = frozenset({"email", "phone", "address"})
# A contact with such a prefix belongs to someone else. Any other may be the object's own, as `parent_email` is.
ROLES = (
    "author maintainer owner creator publisher editor developer contributor committer uploader packager submitter "
    "reporter reviewer approver assignee organizer organiser admin administrator webmaster postmaster moderator "
    "support help helpdesk sales press abuse security privacy feedback noreply "
    "seller vendor supplier merchant manufacturer venue"
)
# Beside `X_email` or `X_phone`, `X_name` and `X` are a person's name, unless X ends with one of these.
NOT_PEOPLE = "company organization organisation org business brand shop store site app project product team group venue"
# A bare `X` is not a name either if it ends with one of these.
NOT_NAMES = (
    "author shipping billing delivery invoice order payment account primary secondary alternate alternative backup "
    "default main other new old current preferred personal private public work home office mobile cell "
    "notification notifications marketing recovery verified confirm to from"
)
# Capitalised before an e-mail address, these begin a sentence and not a name.
SENTENCE_STARTS = (
    "please contact email e-mail mail write ask call message reach thanks dear hi hello copyright by from to cc"
)

# These names are secret only in a query, and only if the value looks random.
QUERY_ONLY = ("code", "key", "ticket", "sig", "signature")

# These count even with no separator before them, as in `userpassword`.
COMPOUND_ENDINGS = (
    "password",
    "passwd",
    "token",
    "secret",
    "apikey",
    "sessionid",
    "email",
    "firstname",
    "lastname",
    "address",
)

# A sensitive name stays sensitive with these words after it, as in `password_confirmation` and `address_line_2`.
SUFFIXES = (
    "value hash digest hint confirmation confirm repeat again number num no nr line list raw plain base header info "
    "data input field normalized formatted encrypted e home work kana eq cont like exact iexact contain icontain"
)

# These names end with a sensitive word, but are harmless.
ORDINARY = (
    "allow-credentials with-credentials ua-mobile is-mobile max-tokens total-tokens prompt-tokens input-tokens "
    "output-tokens completion-tokens web-address server-address listen-address server-ip boarding-pass "
    "per-token remaining-tokens limit-tokens contract-address mobile-home"
)

# A boolean whose name begins with one of these is a flag, and is not masked.
FLAG_PREFIXES = (
    "is has can should show hide allow use uses require requires enable disable needs send same include remember "
    "save notify receive subscribe"
)
# A boolean with one of these names is a flag too, because the name also has an everyday meaning.
FLAGS = "pin pan pass zip auth secret mobile mail"
# A short number whose name ends with one of these is a count, and is not masked.
COUNTS = "tokens sessions emails addresses cookies"
# Below a sensitive key these are masked like the rest. Their values are common, so repeats are not masked.
DESCRIPTIVE = "type kind status label country currency locale at created updated modified"
# In a path, a random segment after one of these is a credential.
LINK_WORDS = "reset verify activate activation invite invites invitation invitations unsubscribe magic-link"
