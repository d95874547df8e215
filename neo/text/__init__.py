"""Formats the text that Neo prints, and parses the quantities that users type."""
