"""Quotes text for the commands that a report offers."""

import shlex


def shell_quote(text: str) -> str:
    """Quote the text as one argument on one line, for bash and zsh."""
    if text.isprintable():
        return shlex.quote(text)
    # Every quote and backslash is escaped, so a shell without $'...' still reads this as one harmless word.
    escaped = (
        char if char.isprintable() and char not in "'\\!" else _escape_char(char)
        for char in text.replace("\0", "\ufffd")
    )
    return f"$'{''.join(escaped)}'"


def _escape_char(char: str) -> str:
    return "\\n" if char == "\n" else "".join(f"\\{byte:03o}" for byte in char.encode(errors="replace"))
