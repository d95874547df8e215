"""Adds compared pairs up into summaries of bounded size, which merge in any order."""
