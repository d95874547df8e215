"""Reads GraphQL requests for rules and routes, and to tell writes from reads. It does no I/O."""
