"""Matches a request against the `include` and `exclude` rules: by its head, its body and its GraphQL operations."""
