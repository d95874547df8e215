"""Reads Postman collections, in the formats 2.0 and 2.1. Their scripts are never run."""

from neo.sources.postman.collection import is_collection, read_collection, read_examples

__all__ = ["is_collection", "read_collection", "read_examples"]
