"""A store in an S3 bucket, or on any server that speaks S3."""

import base64
import contextlib
import hashlib
import os
import threading
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

import boto3
from botocore import exceptions
from botocore.config import Config

from neo.storage.store import PARALLEL_REQUESTS, PROBE_KEY, StoreConfigError, StoredObject, StoreError

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

_MAX_KEYS_PER_DELETE = 1000
_ATTEMPTS = 3
_BODY_READ_ERRORS = (exceptions.ResponseStreamingError, exceptions.IncompleteReadError, exceptions.ReadTimeoutError)
_CONFIG = Config(
    connect_timeout=5,
    read_timeout=20,
    retries={"mode": "standard", "total_max_attempts": _ATTEMPTS},
    max_pool_connections=2 * PARALLEL_REQUESTS,
    tcp_keepalive=True,
    # S3-compatible servers differ in the newer checksums; all of them verify Content-MD5.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)
_CREDENTIALS_HINT = "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
_SETTING_ERRORS = {
    "NoSuchBucket": "the bucket does not exist; create it, or correct its name",
    "InvalidBucketName": "that is not a valid name for a bucket",
    "AccessDenied": "access is denied; check the policy of these AWS credentials",
    "InvalidAccessKeyId": f"the server does not know the access key; {_CREDENTIALS_HINT}",
    "SignatureDoesNotMatch": f"the secret key is wrong; {_CREDENTIALS_HINT}",
}


class S3Store:
    def __init__(self, address: str) -> None:
        self.address = address
        self._bucket, _, self._prefix = f"{address.removeprefix('s3://')}/".partition("/")
        self._lock = threading.Lock()
        self._pid_and_client: tuple[int, S3Client] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return S3Store, (self.address,)

    def put(self, key: str, data: bytes) -> None:
        with self._client("write to") as client:
            client.put_object(Bucket=self._bucket, Key=self._prefix + key, Body=data, ContentMD5=_md5(data))

    def get(self, key: str, part: range | None = None) -> bytes | None:
        range_option: dict[str, Any] = {"Range": f"bytes={part.start}-{part.stop - 1}"} if part else {}
        with self._client("read") as client:
            try:
                return _download(client, Bucket=self._bucket, Key=self._prefix + key, **range_option)
            except exceptions.ClientError as error:
                if _error_code(error) == "InvalidRange":
                    return b""
                if _error_code(error) == "NoSuchKey":
                    return None
                raise

    def list(self, folder: str, after: str = "") -> Iterator[StoredObject]:
        start = {"StartAfter": self._prefix + after} if after else {}
        for page in self._pages(folder, **start):
            for item in page.get("Contents", ()):
                yield StoredObject(item["Key"].removeprefix(self._prefix), item["Size"])

    def folders(self, folder: str) -> Iterator[str]:
        for page in self._pages(folder, Delimiter="/"):
            for item in page.get("CommonPrefixes", ()):
                yield item["Prefix"].removeprefix(self._prefix + folder)[:-1]

    def delete(self, keys: Iterable[str]) -> None:
        remaining = iter(keys)
        while batch := tuple(islice(remaining, _MAX_KEYS_PER_DELETE)):
            with self._client("delete from") as client:
                answer = client.delete_objects(
                    Bucket=self._bucket,
                    Delete={"Objects": [{"Key": self._prefix + key} for key in batch], "Quiet": True},
                )
            # The status is 200 even where no key could be deleted.
            for failure in answer.get("Errors", ()):
                cause = _SETTING_ERRORS.get(failure.get("Code", ""), failure.get("Message"))
                raise StoreError(f"cannot delete {failure.get('Key')} from the store {self.address}: {cause}")

    def check(self, *, write: bool = False) -> None:
        if not write:
            next(self._pages("", MaxKeys=1))
            return
        self.put(PROBE_KEY, b"")
        with contextlib.suppress(StoreError):  # A proxy's credentials may lack the permission to delete.
            self.delete([PROBE_KEY])

    def _pages(self, folder: str, **options: Any) -> Iterator[Any]:
        with self._client("list") as client:
            paginator = client.get_paginator("list_objects_v2")
            yield from paginator.paginate(Bucket=self._bucket, Prefix=self._prefix + folder, **options)

    @contextlib.contextmanager
    def _client(self, action: str) -> Iterator["S3Client"]:
        try:
            with self._lock:
                # A forked process must not share its parent's connections.
                if self._pid_and_client is None or self._pid_and_client[0] != os.getpid():
                    self._pid_and_client = os.getpid(), _new_client()
            yield self._pid_and_client[1]
        except (exceptions.BotoCoreError, exceptions.ClientError, ValueError, OSError) as error:
            if isinstance(error, exceptions.NoCredentialsError):
                self._pid_and_client = None  # A client looks for credentials only once.
            is_setting_error = isinstance(error, exceptions.ClientError) and _error_code(error) in _SETTING_ERRORS
            error_class = StoreConfigError if is_setting_error or isinstance(error, ValueError) else StoreError
            raise error_class(f"cannot {action} the store {self.address}: {_describe_error(error)}") from error


def _new_client() -> "S3Client":
    client = boto3.Session().client("s3", config=_CONFIG)
    client.meta.events.register("before-call.s3.DeleteObjects", _add_md5)
    return client


def _download(client: "S3Client", **request: Any) -> bytes:
    """Retry a download whose body breaks off. boto3's own retries stop once the response headers have arrived."""
    for _ in range(_ATTEMPTS - 1):
        body = client.get_object(**request)["Body"]
        with contextlib.suppress(*_BODY_READ_ERRORS):
            return body.read()
    return client.get_object(**request)["Body"].read()


def _add_md5(params: dict[str, Any], **_: Any) -> None:
    """Older servers refuse a batch delete without this header, which boto3 no longer sends."""
    params["headers"]["Content-MD5"] = _md5(params["body"])


def _md5(data: bytes) -> str:
    return base64.b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()


def _error_code(error: exceptions.ClientError) -> str:
    return error.response.get("Error", {}).get("Code", "")


def _describe_error(error: Exception) -> str:
    if isinstance(error, exceptions.ClientError):
        code = _error_code(error)
        return _SETTING_ERRORS.get(code) or f"{error.response.get('Error', {}).get('Message')} ({code})"
    if isinstance(error, exceptions.NoCredentialsError):
        return f"no AWS credentials were found; {_CREDENTIALS_HINT}"
    if isinstance(error, exceptions.EndpointConnectionError | exceptions.ConnectTimeoutError):
        server = "/".join(str(error.kwargs.get("endpoint_url")).split("/")[:3])
        return f"{server} cannot be reached; check the server and AWS_ENDPOINT_URL"
    return str(error)
