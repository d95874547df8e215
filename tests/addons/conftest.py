from tests.proxy.conftest import origin, private_ca

__all__ = ["origin", "private_ca"]
