"""What an HTTP message means, with no I/O: heads, framing, URLs, cookies, the tag and bodies."""
