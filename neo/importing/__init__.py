"""Puts records that were captured elsewhere into a store."""
