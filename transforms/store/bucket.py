"""Outputs in Cloud Storage. Objects are joined by the service, and swapped by generation."""

from __future__ import annotations

import errno
import mimetypes
import os
import uuid
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import groupby

from transforms.io import gcs
from transforms.io.scratch import Scratch, Span
from transforms.io.segments import Segment, chunks, length

MAX_COMPOSE_SOURCES = 32
"""The service's limit for one request. Sources may themselves be composed, to any depth."""
_RUN_KEY = "simhydrate-run"


class BucketDisk:
    """See transforms.store.disks.Disk.

    Compose refuses sources of different storage classes, and gives its result the class that they
    share. So a source that is not in the bucket's default class is first copied into it.
    """

    def __init__(self) -> None:
        self._sizes: dict[str, int] = {}
        self._classes: dict[str, str] = {}
        self._defaults: dict[Scratch, str] = {}
        self._staged_in: dict[str, Scratch] = {}

    def stage(self, segments: Sequence[Segment], scratch: Scratch) -> list[str]:
        """Compose takes only whole objects of one bucket, so the rest is uploaded first."""
        segments = [segment for segment in segments if length(segment)]
        self._measure(segments, scratch)
        urls = []
        for whole, run in groupby(segments, self._is_whole):
            if whole:
                urls += [span.path for span in run if isinstance(span, Span)]
            else:
                urls.append(scratch.write(chunks(run)).path)
        older = {url: self._class_of(url) for url in urls if not _is_in(scratch, url)}
        urls = self._in_default_class(urls, older, scratch)
        while len(urls) > MAX_COMPOSE_SOURCES:
            starts = range(0, len(urls), MAX_COMPOSE_SOURCES)
            groups = [urls[start : start + MAX_COMPOSE_SOURCES] for start in starts]
            urls = gcs.side_by_side(partial(self._join, scratch), groups)
        urls = urls or [scratch.write([]).path]
        self._staged_in[urls[0]] = scratch
        return urls

    def _measure(self, segments: Sequence[Segment], scratch: Scratch) -> None:
        bucket = scratch.folder[: scratch.folder.index("/", len("gs://")) + 1]
        spans = (s for s in segments if isinstance(s, Span) and s.path.startswith(bucket))
        wanted = {span.path for span in spans if not span.offset}
        if len(wanted - self._sizes.keys()) > 2:
            self._sizes |= {url: size for url, size, *_ in gcs.list_prefix(scratch.folder + "/")}
        for url in wanted - self._sizes.keys():
            found = gcs.stat(url)
            self._sizes[url], self._classes[url] = found.size, found.storage_class

    def _is_whole(self, segment: Segment) -> bool:
        return isinstance(segment, Span) and self._sizes.get(segment.path) == segment.length

    def _class_of(self, url: str) -> str:
        return self._classes.get(url) or gcs.stat(url).storage_class

    def _in_default_class(
        self, urls: list[str], classes: dict[str, str], scratch: Scratch
    ) -> list[str]:
        """The same, with a copy in place of each that `classes` puts in another class."""
        if not classes:
            return urls
        if scratch not in self._defaults:
            self._defaults[scratch] = gcs.default_class(_new_url(scratch))
        default = self._defaults[scratch]
        copies = {url: _new_url(scratch) for url, found in classes.items() if found != default}
        gcs.side_by_side(lambda url: gcs.copy(url, copies[url], default), copies)
        return [copies.get(url, url) for url in urls]

    def _join(self, scratch: Scratch, urls: list[str]) -> str:
        url = _new_url(scratch)
        self._compose(urls, url, {}, scratch)
        return url

    def _compose(
        self, urls: list[str], url: str, metadata: dict[str, str], scratch: Scratch | None
    ) -> None:
        """A class can change at any moment, a scratch file's too, so a refusal is looked into."""
        try:
            _request_compose(urls, url, metadata)
        except OSError as error:
            if error.errno != errno.EINVAL or scratch is None:
                raise
            classes = {source: gcs.stat(source).storage_class for source in urls}
            _request_compose(self._in_default_class(urls, classes, scratch), url, metadata)

    def place(self, staged: list[str], path: str, run: str, durable: bool) -> None:
        self._compose(staged, path, {_RUN_KEY: run}, self._staged_in.get(staged[0]))

    def mirror(self, source: str, path: str, scratch: Scratch) -> None:
        name = os.path.basename(source)
        if self.placed_by(path) != name:
            whole = Span(source, 0, gcs.stat(source).size)
            self.place(self.stage([whole], scratch), path, name, durable=True)

    def placed_by(self, path: str) -> str | None:
        try:
            return (gcs.stat(path).metadata or {}).get(_RUN_KEY)
        except FileNotFoundError:
            return None

    def read(self, path: str) -> tuple[bytes, str] | None:
        blob = gcs.blob(path)
        try:
            with gcs.as_os_errors(path):
                data = blob.download_as_bytes(retry=gcs.retry())
        except FileNotFoundError:
            return None
        return data, str(blob.generation)  # From the same reply as the data.

    def swap(self, path: str, data: bytes, version: str | None, scratch: Scratch) -> bool:
        blob = gcs.blob(path)
        blob.cache_control = "no-store"  # A public object would be cached for an hour.
        try:
            with gcs.as_os_errors(path):
                blob.upload_from_string(
                    data,
                    "application/json",
                    if_generation_match=int(version or 0),  # 0 is "there is none"
                    retry=gcs.retry(),
                )
        except FileExistsError:
            return False
        return True

    def stat(self, path: str) -> tuple[int, int] | None:
        try:
            found = gcs.stat(path)
        except FileNotFoundError:
            return None
        return found.size or 0, gcs.modified_ns(found)

    def names(self, folder: str, prefix: str = "") -> list[str]:
        return gcs.list_children(os.path.join(folder, prefix))

    def last_written(self, folder: str) -> float | None:
        return max((f.modified_ns / 1e9 for f in gcs.list_prefix(folder + "/")), default=None)

    def delete(self, paths: Iterable[str]) -> None:
        gcs.delete(paths)


def _is_in(scratch: Scratch, url: str) -> bool:
    return url.startswith(scratch.folder + "/")


def _new_url(scratch: Scratch) -> str:
    return os.path.join(scratch.folder, uuid.uuid4().hex)


def _request_compose(urls: list[str], url: str, metadata: dict[str, str]) -> None:
    """Safe to retry, since the sources never change."""
    blob = gcs.blob(url)
    blob.content_type = mimetypes.guess_type(url)[0] or "application/octet-stream"
    blob.metadata = metadata
    with gcs.as_os_errors(url):
        blob.compose([gcs.blob(source) for source in urls], retry=gcs.retry())
