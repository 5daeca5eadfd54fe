"""Objects in Cloud Storage, through its own client. Every failure is an OSError."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any, TypeVar

from google.api_core.exceptions import GoogleAPIError, RetryError
from google.auth.exceptions import DefaultCredentialsError, GoogleAuthError
from google.cloud.storage import Client
from google.cloud.storage.exceptions import DataCorruption, InvalidResponse
from google.cloud.storage.fileio import BlobReader, BlobWriter
from google.cloud.storage.retry import DEFAULT_RETRY

from transforms.io.objects import READ_AHEAD_BYTES, Listed

EMULATOR = "STORAGE_EMULATOR_HOST"
UPLOAD_BYTES = 8 << 20
"""The most that the client sends in one request."""
FIRST_DELAY_SECONDS = 0.5
PATIENCE_SECONDS, EMULATOR_PATIENCE_SECONDS = 120, 10

_ERRNOS = {
    400: errno.EINVAL,
    401: errno.EACCES,
    403: errno.EACCES,
    404: errno.ENOENT,
    412: errno.EEXIST,
}
_REASONS = {
    errno.EACCES: "Access denied (see `gcloud auth application-default login`)",
    errno.ENOENT: "No such bucket or object",
}

Item = TypeVar("Item")


def client() -> Any:
    return _client(os.environ.get(EMULATOR), os.getpid())


@lru_cache(maxsize=1)
def _client(emulator: str | None, _process: int) -> Any:
    if emulator:
        from google.auth.credentials import AnonymousCredentials

        address = emulator if "://" in emulator else f"http://{emulator}"
        options = {"api_endpoint": address.rstrip("/")}
        return Client(project=None, credentials=AnonymousCredentials(), client_options=options)
    try:
        return Client(project=None)
    except DefaultCredentialsError:
        return Client.create_anonymous_client()  # Enough for a public bucket.


def retry() -> Any:
    """For every call. By default the client would not retry a compose with no precondition."""
    patience = EMULATOR_PATIENCE_SECONDS if os.environ.get(EMULATOR) else PATIENCE_SECONDS
    return DEFAULT_RETRY.with_delay(FIRST_DELAY_SECONDS, 16).with_timeout(patience)


@contextmanager
def as_os_errors(url: str) -> Iterator[None]:
    """A failed precondition becomes a FileExistsError."""
    try:
        yield
    except RetryError as error:
        status = _status(error.cause)
        reason = f"kept answering {status}" if status else "could not be reached"
        raise OSError(errno.EIO, f"Cloud Storage {reason}", url) from error
    except (GoogleAPIError, GoogleAuthError, InvalidResponse, DataCorruption) as error:
        number = _ERRNOS.get(_status(error), errno.EIO)
        reason = _REASONS.get(number) or str(error).partition("\n")[0][:200]
        raise OSError(number, reason, url) from error


def _status(error: Any) -> int:
    if isinstance(error, InvalidResponse):
        return error.response.status_code
    return int(getattr(error, "code", None) or 0)


def split(url: str) -> tuple[Any, str]:
    """The bucket, and the object's name."""
    bucket, _, name = url.removeprefix("gs://").partition("/")
    try:
        with as_os_errors(url):
            return client().bucket(bucket or "-"), name
    except ValueError:
        raise OSError(errno.EINVAL, "That is not a bucket's name", url) from None


def blob(url: str) -> Any:
    bucket, name = split(url)
    if not name:
        raise IsADirectoryError(errno.EISDIR, "That is a whole bucket", url)
    return bucket.blob(name)


def stat(url: str) -> Any:
    """The blob, with its size, generation and metadata."""
    found = blob(url)
    with as_os_errors(url):
        found.reload(retry=retry())
    return found


def modified_ns(found: Any) -> int:
    """When the content was written. `updated` also moves with metadata and the storage class."""
    return round(found.time_created.timestamp() * 1e6) * 1000


def list_prefix(prefix: str) -> list[Listed]:
    bucket, start = split(prefix)
    fields = "items(name,size,timeCreated,crc32c),nextPageToken"
    with as_os_errors(prefix):
        found = bucket.list_blobs(prefix=start, fields=fields, retry=retry())
        return [
            Listed(f"gs://{bucket.name}/{b.name}", b.size or 0, modified_ns(b), b.crc32c or "")
            for b in found
        ]


def list_children(prefix: str) -> list[str]:
    """The last names of the objects and folders that start so, in the prefix's own folder."""
    bucket, start = split(prefix)
    fields = "items(name),prefixes,nextPageToken"
    with as_os_errors(prefix):
        found = bucket.list_blobs(prefix=start, delimiter="/", fields=fields, retry=retry())
        names = [b.name for b in found] + [folder[:-1] for folder in found.prefixes]
    return [last for name in names if (last := name.rpartition("/")[2])]


def default_class(url: str) -> str:
    """The storage class that a bucket gives to new objects. It leaves an empty one at `url`.

    Asking the bucket would take a permission that the roles for objects do not have.
    """
    probe = blob(url)
    with as_os_errors(url):
        probe.upload_from_string(b"", retry=retry())
    return probe.storage_class


def copy(source: str, url: str, storage_class: str) -> None:
    """Inside the service, which may need several requests for a large object."""
    target, token = blob(url), None
    target.storage_class = storage_class
    with as_os_errors(source):
        while token := target.rewrite(blob(source), token, retry=retry())[0]:
            pass


def delete(urls: Iterable[str]) -> None:
    def one(url: str) -> None:
        with suppress(FileNotFoundError), as_os_errors(url):
            blob(url).delete(retry=retry())

    side_by_side(one, urls)


def side_by_side(call: Callable[[Item], Any], items: Iterable[Item]) -> list[Any]:
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(call, items))


def open_read(url: str) -> Any:
    """A stream of the generation that is there now."""
    return _Reader(stat(url), url)


def create(url: str) -> Any:
    """A stream whose object appears when it is closed, unless its `with` block failed."""
    return _Writer(blob(url), url)


class _Reader(BlobReader):
    """The client's own, with OSErrors."""

    def __init__(self, found: Any, url: str) -> None:
        super().__init__(found, READ_AHEAD_BYTES, retry(), raw_download=True)
        self._url = url

    def read(self, size: int | None = -1) -> bytes:
        with as_os_errors(self._url):
            return super().read(size)


class _Writer(BlobWriter):
    """The client's own, with OSErrors."""

    def __init__(self, found: Any, url: str) -> None:
        super().__init__(found, UPLOAD_BYTES, ignore_flush=True, retry=retry())
        self._url = url

    def write(self, data: Any) -> int:
        with as_os_errors(self._url):
            return super().write(data)

    def close(self) -> None:
        try:
            with as_os_errors(self._url):
                super().close()
        except OSError:
            self.terminate()  # or collecting it would try again
            raise

    def terminate(self) -> None:
        with suppress(Exception):  # The first failure is the one to report.
            super().terminate()
