"""Formats the text that Neo prints, parses the quantities that users type, and remembers work on texts."""
