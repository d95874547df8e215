"""A store that sends records, loss counts and heartbeats to a collector. It can read only leases."""

import contextlib
import http.client
import ssl
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from urllib.parse import quote, urlsplit

from neo.record import SIDES
from neo.storage.layout import FLEET
from neo.storage.store import ContentRejected, StoreConfigError, StoredObject, StoreError
from neo.text.printable import printable
from neo.wire.failures import describe_failure
from neo.wire.tls import client_tls_context

CHECK_RESPONSE = b"neo collector\n"
_BATCH_TIMEOUT_SECONDS = 60
_OTHER_TIMEOUT_SECONDS = 10
_MAX_RESPONSE_BYTES = 1024 * 1024


class CollectorStore:
    def __init__(self, address: str, environ: Mapping[str, str]) -> None:
        self.address = address
        self._token = environ.get("MIRROR_COLLECTOR_TOKEN", "").strip()
        self._ca_file = environ.get("MIRROR_CA_FILE", "").strip()

    def put(self, key: str, data: bytes) -> None:
        side = key.partition("/")[0]
        if side in SIDES:
            self._raise_for_status(*self._request("POST", side, data, {"Content-Encoding": "zstd"}))
        else:
            self._raise_for_status(*self._request("PUT", key, data))

    def get(self, key: str, part: range | None = None) -> bytes | None:
        if not key.startswith(f"{FLEET}/"):
            raise self._write_only_error()
        status, answer = self._request("GET", key)
        self._raise_for_status(status, answer)
        return None if status == 204 else answer

    def list(self, folder: str, after: str = "") -> Iterator[StoredObject]:
        raise self._write_only_error()

    def folders(self, folder: str) -> Iterator[str]:
        raise self._write_only_error()

    def delete(self, keys: Iterable[str]) -> None:
        raise self._write_only_error()

    def check(self, *, write: bool = False) -> None:
        if not write:
            raise self._write_only_error()
        status, answer = self._request("POST", "check", b"")
        if status in (404, 405) or (status < 300 and answer != CHECK_RESPONSE):
            raise StoreConfigError(f"{self.address} answers, but not as a `neo collector` does; check the address")
        self._raise_for_status(status, answer)

    def _request(
        self, method: str, key: str, body: bytes | None = None, headers: Mapping[str, str] = {}
    ) -> tuple[int, bytes]:
        url = urlsplit(self.address)
        if not self._token.isprintable():
            raise StoreConfigError("MIRROR_COLLECTOR_TOKEN holds a control character: give it on one line")
        authorization = {"Authorization": f"Bearer {self._token}".encode()} if self._token else {}
        timeout = _BATCH_TIMEOUT_SECONDS if key in SIDES else _OTHER_TIMEOUT_SECONDS
        if url.scheme == "https":
            tls = client_tls_context(Path(self._ca_file) if self._ca_file else None)
            connection: http.client.HTTPConnection = http.client.HTTPSConnection(
                url.netloc, timeout=timeout, context=tls
            )
        else:
            connection = http.client.HTTPConnection(url.netloc, timeout=timeout)
        try:
            with contextlib.closing(connection):
                connection.request(method, f"{url.path}/{quote(key)}", body, {**authorization, **headers})
                with connection.getresponse() as response:
                    return response.status, response.read(_MAX_RESPONSE_BYTES)
        except ssl.SSLCertVerificationError as error:
            cause = f"{describe_failure(error)[1]}; a private authority goes in MIRROR_CA_FILE"
            raise StoreConfigError(f"cannot use the collector {self.address}: {cause}") from error
        except (OSError, http.client.HTTPException) as error:
            cause = describe_failure(error)[1] if isinstance(error, OSError) else "its answer is not HTTP"
            raise StoreError(f"cannot reach the collector {self.address}: {cause}") from error

    def _raise_for_status(self, status: int, answer: bytes) -> None:
        if status in (401, 403):
            raise StoreConfigError(f"the collector {self.address} refuses the token; check MIRROR_COLLECTOR_TOKEN")
        if status >= 300:
            excerpt = printable(answer[:300].decode(errors="replace").strip())
            # Only the collector's own rejection is final: a server in front of it can be reconfigured.
            is_from_collector = answer.startswith(b'{"error"')
            error_class = ContentRejected if status in (400, 413) and is_from_collector else StoreError
            raise error_class(f"the collector {self.address} answers {status}: {excerpt}")

    def _write_only_error(self) -> StoreError:
        return StoreConfigError(f"{self.address} is a collector, which only takes records: give the store behind it")
