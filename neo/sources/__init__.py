"""Reads saved requests: HAR files, access logs, lists of URLs and stores."""
