"""Sockets and TLS: an HTTP/1 client that sends exactly the bytes that it is given."""
