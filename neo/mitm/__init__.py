"""Neo's extensions of mitmproxy. This is the only package that uses mitmproxy's private names."""
