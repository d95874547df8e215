from tests.proxy.conftest import origin, private_ca, proxy

__all__ = ["origin", "private_ca", "proxy"]
