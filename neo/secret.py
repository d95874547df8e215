"""`MIRROR_SECRET`, read in the same way by every command, so that all derive the same keys."""

import os
from collections.abc import Mapping


def read_secret(environ: Mapping[str, str] = os.environ) -> bytes | None:
    return os.fsencode(environ.get("MIRROR_SECRET", "").strip()) or None
