"""Text for people: formatting what Neo prints, and parsing the quantities that users type."""
