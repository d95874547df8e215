"""Reads GraphQL requests, for the rules that choose them and for telling writes from reads. It does no I/O."""
