"""Tells card numbers and IBANs from other long numbers."""

import re

# These are the issuers' ranges and lengths. A timestamp begins with 1, and 13 digits are more often a barcode.
_CARD = re.compile(
    rb"4\d{15}(?:\d{3})?|(?:5[0-8]|2[2-7])\d{14}|3[47]\d{13}|3(?:0[0-5]|[689]\d)\d{11}|35\d{14}|6\d{15}(?:\d{3})?"
)
_DOUBLED = bytes.maketrans(b"0123456789", b"0246813579")

_IBAN_COUNTRIES = (
    b"AD24 AE23 AL28 AT20 AZ28 BA20 BE16 BG22 BH22 BI27 BR29 BY28 CH21 CR22 CY28 CZ24 DE22 DJ27 DK18 DO28 EE20 EG29 "
    b"ES24 FI18 FK18 FO18 FR27 GB22 GE22 GI23 GL18 GR27 GT28 HN28 HR21 HU28 IE22 IL23 IQ23 IS26 IT27 JO30 KW30 KZ20 "
    b"LB28 LC32 LI21 LT20 LU20 LV21 LY25 MC27 MD24 ME22 MK19 MN20 MR27 MT31 MU30 NI28 NL18 NO15 OM23 PK24 PL28 PS29 "
    b"PT25 QA29 RO24 RS22 RU33 SA24 SC31 SD18 SE24 SI19 SK24 SM27 SO23 ST25 SV28 TL23 TN24 TR26 UA29 VA22 VG24 XK20 "
    b"YE30"
)
IBAN_LENGTHS = {entry[:2]: int(entry[2:]) for entry in _IBAN_COUNTRIES.split()}


def is_card(digits: bytes) -> bool:
    if not _CARD.fullmatch(digits):
        return False
    luhn_sum = sum(digits[::-2]) + sum(digits[-2::-2].translate(_DOUBLED)) - ord("0") * len(digits)
    return luhn_sum % 10 == 0


def is_iban(compact: bytes) -> bool:
    rotated = (compact[4:] + compact[:4]).decode()
    return int("".join(str(int(character, 36)) for character in rotated)) % 97 == 1
