"""Parses the flags that only `neo load` has. Each function raises a ValueError that says what to give."""

import math
import re
from urllib.parse import urlsplit

from neo.text.quantities import parse_duration


def parse_build_url(text: str) -> str:
    stripped = text.strip()
    parts = urlsplit(stripped if "://" in stripped else f"http://{stripped}")
    scheme = {"ws": "http", "wss": "https"}.get(parts.scheme, parts.scheme)
    if parts.username is not None:
        raise ValueError("leave the credentials out of the address, and give them with --header or --users")
    is_plain = stripped.isascii() and stripped.isprintable() and not set(stripped) & set(" ?#")
    if scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or not is_plain:
        raise ValueError("give an address such as https://staging.example.com")
    return f"{scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}"


def parse_think(text: str) -> tuple[float, float]:
    ends = [end.strip() for end in re.split(r"-|–|\.\.", text)]
    if len(ends) == 2 and ends[0].replace(".", "", 1).isdecimal():
        ends[0] += ends[1].lstrip("0123456789. ")  # In 100-300ms, the unit is for both ends.
    try:
        seconds = [parse_duration(end) for end in ends]
    except ValueError:
        seconds = []
    if len(seconds) not in (1, 2) or seconds[0] > seconds[-1]:
        raise ValueError("give a duration or a range, such as 0, 500ms or 1s-3s")
    return seconds[0], seconds[-1]


def parse_share(text: str) -> float:
    stripped = text.strip().replace(",", ".")
    try:
        share = round(float(stripped[:-1]) / 100, 12) if stripped.endswith("%") else float(stripped)
    except ValueError:
        share = math.nan
    if not 0 <= share <= 1:
        raise ValueError("give a share from 0 to 1, such as 0.9 or 90%")
    return share
