"""Runs two builds of a small shop and mirrors traffic between them through real proxies, for `neo demo`."""
