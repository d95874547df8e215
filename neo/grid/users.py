"""Parses the users file and checks passwords.

The file is GridRouter's `users.properties` (Jetty's format), or Ggr's htpasswd.
"""

import hashlib
import hmac
import os
import re
import unicodedata
from dataclasses import dataclass, field
from typing import Any

import bcrypt
from passlib import hash as hashes

from neo.errors import NeoError

_PROPERTY = re.compile(r"(?P<name>(?>\\.|[^\s:=\\])++)\s*+[:=]\s*+(?P<value>.*)")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)")
_BCRYPT = re.compile(r"\$2[abxy]\$(0[4-9]|1[0-7])\$[./A-Za-z0-9]{53}")
_BCRYPT_MAX_BYTES = 72
_PASSLIB_SCHEMES = {
    "$apr1$": "apr_md5_crypt",
    "$1$": "md5_crypt",
    "$5$": "sha256_crypt",
    "$6$": "sha512_crypt",
    "{SHA}": "ldap_sha1",
    "{SSHA}": "ldap_salted_sha1",
}
_JETTY_SCHEMES = {"MD5:": "hex_md5", "CRYPT:": "des_crypt"}


@dataclass(frozen=True)
class _Password:
    scheme: str
    stored: str = field(repr=False)

    def matches(self, given: bytes) -> bool:
        """Every branch takes the same time however much of the password is right."""
        if self.scheme == "plain":
            return hmac.compare_digest(_digest(given.decode(errors="surrogateescape")), _digest(self.stored))
        try:
            if self.scheme == "bcrypt":
                return bcrypt.checkpw(given[:_BCRYPT_MAX_BYTES], self.stored.encode())
            return bool(_passlib_handler(self.scheme).verify(given, self.stored))
        except ValueError:  # The password is too long for the scheme, or holds a NUL.
            return False


class Users:
    def __init__(self, passwords: dict[str, _Password]) -> None:
        self._passwords = passwords
        self._key = os.urandom(32)
        self._verified: dict[str, bytes] = {}

    @property
    def names(self) -> list[str]:
        return list(self._passwords)

    def is_cached(self, name: str, password: bytes) -> bool:
        """Tell whether `check` has accepted this password before. This is fast, unlike a password hash."""
        return hmac.compare_digest(self._verified.get(name, b""), self._cache_digest(password))

    def check(self, name: str, password: bytes) -> bool:
        # An unknown name costs a hash too, so that timing does not reveal which names exist.
        stored = self._passwords.get(name) or next(iter(self._passwords.values()), None)
        if stored is None or not stored.matches(password) or name not in self._passwords:
            return False
        self._verified[name] = self._cache_digest(password)
        return True

    def _cache_digest(self, password: bytes) -> bytes:
        return hmac.digest(self._key, password, "sha256")


def parse_users(text: str, source: str) -> Users:
    if not text.strip():
        raise NeoError(f"{source} is empty: add a line such as `name:password, user`")
    passwords = {}
    for number, line in enumerate(text.split("\n"), 1):
        line = line.strip()
        if line and not line.startswith(("#", "!")):
            try:
                name, password = _parse_user(line, in_properties=source.lower().endswith(".properties"))
            except ValueError as error:
                # The line itself holds a password, so it is never quoted.
                raise NeoError(f"{source}, line {number}: {error}") from None
            passwords[name] = password
    return Users(passwords)


def _parse_user(line: str, *, in_properties: bool) -> tuple[str, _Password]:
    entry = _PROPERTY.fullmatch(line)
    secret, has_roles, _ = entry["value"].partition(",") if entry else ("", "", "")
    secret = secret.strip()
    if not entry or not secret:
        raise ValueError("give `name:password, user`, or `name:hash` as htpasswd writes it")
    name = _unescape(entry["name"])
    if hashed := _htpasswd_hash(secret):
        return name, hashed
    if in_properties or has_roles:
        return name, _jetty_password(_unescape(secret))
    if secret.startswith(("$", "{")):
        raise ValueError("this kind of hash is not known: make it again with `htpasswd -B`")
    is_crypt_hash = _passlib_handler("des_crypt").identify(secret) and len(secret) == 13
    return name, _Password("des_crypt" if is_crypt_hash else "plain", secret)


def _htpasswd_hash(secret: str) -> _Password | None:
    if secret.startswith(("$2a$", "$2b$", "$2x$", "$2y$")):
        if not _BCRYPT.fullmatch(secret):
            raise ValueError("the bcrypt hash is damaged, or its cost is over 17: make it again with `htpasswd -B`")
        return _Password("bcrypt", secret)
    for prefix, scheme in _PASSLIB_SCHEMES.items():
        if secret.startswith(prefix):
            return _validated_hash(scheme, secret)
    return None


def _jetty_password(secret: str) -> _Password:
    for prefix, scheme in _JETTY_SCHEMES.items():
        if secret.startswith(prefix):
            return _validated_hash(scheme, secret.removeprefix(prefix))
    if secret.startswith("OBF:"):
        raise ValueError("Jetty's OBF: passwords are not read: give the password, or a hash from `htpasswd -nB`")
    return _Password("plain", secret)


def _validated_hash(scheme: str, stored: str) -> _Password:
    try:
        is_complete = bool(_passlib_handler(scheme).from_string(stored).checksum)
    except ValueError:
        is_complete = False
    if not is_complete:
        raise ValueError("the password's hash is damaged: make it again with `htpasswd -B`")
    return _Password(scheme, stored)


def _digest(password: str) -> bytes:
    """Hash the password, so that neither its length nor the Unicode form of its accents affects a comparison."""
    return hashlib.sha256(unicodedata.normalize("NFC", password).encode(errors="surrogateescape")).digest()


def _passlib_handler(scheme: str) -> Any:
    return getattr(hashes, scheme)


def _unescape(text: str) -> str:
    """Decode Java's escapes: `\\:` is a colon, and `\\u00e9` is é."""
    units = _ESCAPE.sub(lambda escape: chr(int(escape[1][1:], 16)) if len(escape[1]) > 1 else escape[1], text)
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
