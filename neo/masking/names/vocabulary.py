"""Lists the built-in sensitive names. `-` separates words. A name is sensitive if it ends with one of these."""

SENSITIVE = {
    "password": "password password-salt passwd pwd pass pw passphrase passcode pin pin-code otp totp otp-code mfa-code "
    "verification-code one-time-code recovery-code backup-code sms-code reset-code security-answer secret-answer",
    "secret": "secret credential creds code-verifier connection-string client-assertion saml-response saml-art "
    "amz-signature goog-signature hub-signature oauth-signature oidc-data",
    "auth": "authorization authorisation auth authentication bearer auth-code authorization-code",
    "token": "token jwt",
    "key": "api-key access-key access-key-id secret-key private-key auth-key app-key signing-key encryption-key "
    "license-key subscription-key master-key account-key consumer-key functions-key client-cert "
    "encryption-customer-key encryption-customer-key-md-5 sse-customer-key sse-customer-key-md-5",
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
    "phone": "phone telephone tel mobile cell-phone cell-number msisdn fax contact-number whatsapp-number "
    "tel-national tel-local",
    "birth": "birth-date date-of-birth birthday dob bday birth-year birth-month birth-place place-of-birth born-on "
    "bday-day bday-month bday-year",
    "name": "first-name last-name middle-name given-name family-name sur-name fore-name full-name maiden-name "
    "nick-name real-name legal-name fname lname customer-name buyer-name recipient-name contact-name person-name "
    "patient-name billing-name holder-name card-holder account-holder name-on-card cc-name "
    "passenger-name guest-name employee-name sender-name receiver-name beneficiary-name ship-to-name "
    "name-first name-last name-given name-family additional-name",
    "user": "user-name forwarded-user remote-user auth-user user-login screen-name principal-name client-principal "
    "oidc-identity",
    "address": "address addr street street-name house-number postal-code post-code zip zip-code po-box "
    "billing-city shipping-city address-level address-locality",
    "ip": "ip ip-address ip-addr ipv4 ipv6 remote-addr remote-address client-addr client-address forwarded "
    "forwarded-for envoy-external-address viewer-address",
}

# The same in German, French, Spanish, Italian, Portuguese, Dutch, Polish and the Nordic languages. Each also counts
# without its accents.
GIVEN_NAMES = "vorname prénom nombre-de-pila primeiro-nome voornaam imię förnamn fornavn etunimi"
TRANSLATED = {
    "password": "passwort kennwort mot-de-passe contraseña senha palavra-passe wachtwoord hasło lösenord passord "
    "adgangskode salasana",
    "card": "kartennummer kreditkarte kreditkartennummer numéro-de-carte número-de-tarjeta numero-carta kaartnummer",
    "bank": "kontonummer bankverbindung rekeningnummer numéro-de-compte número-de-cuenta numer-konta",
    "nationalid": "steuernummer steuer-id ausweisnummer sozialversicherungsnummer sécurité-sociale dni nif "
    "codice-fiscale bsn burgerservicenummer pesel fødselsnummer cpr-nummer henkilötunnus",
    "email": "courriel correo correo-electrónico e-post sähköposti",
    "phone": "telefon telefonnummer rufnummer handy handynummer mobilnummer mobil téléphone teléfono móvil celular "
    "cellulare telefone telemóvel telefoon telefoonnummer mobiel numer-telefonu puhelin puhelinnumero",
    "birth": "geburtsdatum geburtstag geburtsort date-de-naissance date-naissance fecha-de-nacimiento fecha-nacimiento "
    "data-di-nascita data-nascita data-de-nascimento data-nascimento geboortedatum data-urodzenia födelsedatum "
    "fødselsdato syntymäaika",
    "name": f"{GIVEN_NAMES} nachname familienname geburtsname kontoinhaber nom-de-famille nom-famille nom-complet "
    "apellido nombre-completo cognome nome-completo sobrenome apelido achternaam nazwisko efternamn etternavn "
    "efternavn sukunimi",
    "user": "benutzername nom-utilisateur nombre-de-usuario nome-utente gebruikersnaam användarnamn brukernavn",
    "address": "adresse anschrift lieferadresse rechnungsadresse straße hausnummer plz postleitzahl rue code-postal "
    "adresse-de-livraison adresse-de-facturation dirección domicilio calle código-postal indirizzo endereço morada rua "
    "cep adres straat huisnummer ulica kod-pocztowy adress gatuadress postnummer osoite katuosoite postinumero",
}
# These have an everyday meaning too, so their value needs a digit.
EVERYDAY_PHONES = "mobile mobil móvil movil mobiel handy celular fax"

# These names are personal only beside an e-mail, a phone, an address or a first name.
AMBIGUOUS = {
    "name": "name",
    "display-name": "name",
    "city": "address",
    "town": "address",
    "line-1": "address",
    "line-2": "address",
    "line-3": "address",
    "line-4": "address",
    **dict.fromkeys(["nom", "nombre", "nome", "naam", "namn", "navn", "nimi"], "name"),
    **dict.fromkeys(
        ["ort", "wohnort", "stadt", "ville", "ciudad", "città", "cidade", "woonplaats", "miasto"], "address"
    ),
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
# A label that ends with one of these stands for a person. Its value is masked if it looks like a name.
PEOPLE = (
    "user member customer client buyer shopper person people author creator owner assignee reporter reviewer approver "
    "editor committer contributor commenter maintainer uploader submitter requester watcher follower friend organizer "
    "organiser host speaker attendee participant guest passenger traveller traveler patient doctor student teacher "
    "instructor employee staff manager agent driver contact recipient sender payer payee applicant candidate tenant "
    "subscriber viewer actor byline assigned-to ship-to bill-to sold-to deliver-to created-by updated-by modified-by "
    "edited-by added-by posted-by submitted-by reported-by approved-by reviewed-by closed-by uploaded-by requested-by "
    "ordered-by signed-by benutzer kunde autor mitglied empfänger ansprechpartner utilisateur auteur destinataire "
    "usuario cliente utente autore gebruiker klant klient"
)
# It still does with these words after it, as in `author_id` and `userlink`.
PERSON_SUFFIXES = "name names display id ids link"
# An API puts these between a person and their fields, as in `users.edges[0].node.name`.
WRAPPERS = "edges node nodes items data results values attributes profile"
# In a sentence, a name follows these.
BEFORE_A_NAME = (
    "added-by posted-by written-by created-by updated-by edited-by submitted-by reported-by reviewed-by approved-by "
    "assigned-to signed-in-as logged-in-as welcome-back hello dear i-am my-name-is"
)
PARTICLES = "van von der den de del della di da dos du la le af bin al"
# Capitalised text with one of these words is not a name.
NEVER_NAMES = (
    "the and or of for in on at with by not no none all any my your our this new add edit view show hide delete "
    "remove create update save copy share cancel open close sign log login logout out up register search find select "
    "choose manage change send more next previous back go get see about help home account profile setting preferences "
    "dashboard details information info list menu overview summary history activity admin administrator user member "
    "customer client author owner guest anonymous unknown unassigned nobody system default test demo manager "
    "developer editor reviewer staff team group support service sales marketing engineering department office bot "
    "agent name first last full email phone address contact billing shipping delivery payment order cart basket "
    "checkout product item issue project report request review comment message status type role access policy terms "
    "privacy password active inactive pending public private premium standard basic plan app application api web "
    "server browser desktop mobile data file error required optional inc ltd llc plc gmbh ag corp corporation company "
    "co limited foundation university institute shop store software solutions technologies systems media news press "
    "bank club street road lane avenue"
)
# These are names, and common words too.
WORDS_AND_NAMES = (
    "page mark may will bill price post read best case day week march april june july august summer winter spring "
    "young long short little small black white brown green gray grey blue rose gold silver wood stone field hill hall "
    "house park bell book cook love hope joy grace king prince north south east west rich grant chase cash banks link "
    "key lock card box block frame head line note point power rule sharp strong style table top track good free light "
    "low max min art guy ray sky star sun win can man root main"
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
