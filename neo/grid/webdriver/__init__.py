"""Implements the WebDriver protocol, and the client that talks to hubs."""
