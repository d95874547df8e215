"""Makes captured text safe to write to a terminal or a log."""


def printable(text: str, *, lines: bool = False) -> str:
    """Escape control characters, so that the text cannot control a terminal or forge a log line.

    With `lines`, line breaks and tabs are kept.
    """
    if text.isprintable():
        return text
    kept = "\n\t" if lines else ""
    return "".join(char if char.isprintable() or char in kept else ascii(char)[1:-1] for char in text)
