"""Recognises the hashes that a build puts into the URLs of its scripts, styles, fonts and images.

`before` and `after` are the texts around a word that changed.
"""

import re

from neo.comparators.noise.random_words import is_file_hash, is_hash_or_number

_IMAGE_TYPES = "svg|png|jpe?g|gif|webp|avif|ico"
ASSET_TYPES = f"m?js|css|map|woff2?|ttf|otf|eot|wasm|{_IMAGE_TYPES}"
ASSET_VERSION_NAMES = "v|ver|version|h|hash|id|rev|t|ts|cb|build"
_ASSET_AFTER = re.compile(rf"(?:\.(?:min|chunk|bundle))?\.(?P<type>{ASSET_TYPES})\b")
_CODE_PATH_AFTER = re.compile(r"(?:/[\w.-]{1,40}){1,6}\.(?:m?js|css)\b")
_BUILD_ID = re.compile(r"[0-9a-f]{8,64}|(?=.*[a-z])(?=.*[A-Z])[\w-]{20,64}", re.ASCII)
_ASSET_QUERY_BEFORE = re.compile(rf"\.(?:{ASSET_TYPES})\?(?:_?(?:{ASSET_VERSION_NAMES})?=)?$")
_IMAGE_ID_BEFORE = re.compile(rf"\.(?:{_IMAGE_TYPES})\?_?id=$")
_HASH_QUERY = re.compile(r"(?:(?<=\.js)|(?<=\.css))\?(?:_?(?:v|h|hash|id)=)?[0-9a-f]{6,64}$")
_HASHED_ASSET = re.compile(rf"[./_-]([\w-]{{6,64}})(?:\.(?:min|chunk|bundle))?\.(?:{ASSET_TYPES})(?:\.map)?$")
_INTEGRITY = re.compile(r"sha(?:256|384|512)-[\w+/=]{40,90}")


def is_hashed_asset(path: str) -> bool:
    found = _HASHED_ASSET.search(path[-200:])
    return found is not None and is_file_hash(found[1].rpartition("-")[2])


def are_integrity_hashes(base: str, new: str) -> bool:
    return bool(_INTEGRITY.fullmatch(base) and _INTEGRITY.fullmatch(new))


def differ_only_in_hash_query(base: str, new: str) -> bool:
    """As `app.js` and `app.js?v=3f9a1c` do. Either may lack the query."""
    return "?" in base + new and _HASH_QUERY.sub("", base) == _HASH_QUERY.sub("", new)


def are_versions_in_query(base: str, new: str, before: str) -> bool:
    """A version in a query may be a plain number, but the `id` of an image then chooses the image."""
    if not _ASSET_QUERY_BEFORE.search(before):
        return False
    return all(map(is_file_hash if _IMAGE_ID_BEFORE.search(before) else is_hash_or_number, (base, new)))


def are_hashes_in_file_name(base: str, new: str, before: str, after: str) -> bool:
    if not (asset := _ASSET_AFTER.match(after)):
        return False
    base_name, _, base_hash = base.rpartition("-")
    new_name, _, new_hash = new.rpartition("-")
    # An image whose name is only a hash is content: another name means another image.
    has_name = bool(base_name) or before.endswith(".") or asset["type"] in ("js", "mjs", "css")
    same_form = base_name == new_name and len(base_hash) == len(new_hash)
    return has_name and same_form and is_file_hash(base_hash) and is_file_hash(new_hash)


def are_build_folders(base: str, new: str, before: str, after: str) -> bool:
    """As in `/_next/static/<build id>/manifest.js`."""
    if not (before.endswith("/") and _CODE_PATH_AFTER.match(after) and len(base) == len(new)):
        return False
    return all(_BUILD_ID.fullmatch(text) and is_file_hash(text) for text in (base, new))
