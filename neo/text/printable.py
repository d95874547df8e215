"""Captured text on its way to a terminal or a log."""


def printable(text: str, *, lines: bool = False) -> str:
    """The text with every control character spelled out, so that it cannot steer a terminal or forge a line."""
    if text.isprintable():
        return text
    kept = "\n\t" if lines else ""
    return "".join(char if char.isprintable() or char in kept else ascii(char)[1:-1] for char in text)
