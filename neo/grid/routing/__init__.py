"""Chooses a hub for a new session, and relays the session's commands to it."""
