"""What publishing needs from the place that holds an output."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

from transforms.errors import ConfigError
from transforms.io import files
from transforms.io.scratch import Scratch, Span
from transforms.io.segments import Segment, length
from transforms.store.outcome import StoreError


class Disk(Protocol):
    """Every failure is an OSError."""

    def stage(self, segments: Sequence[Segment], scratch: Scratch) -> list[str]:
        """Does the slow part of joining segments, out of sight."""

    def place(self, staged: list[str], path: str, run: str, durable: bool) -> None:
        """Makes a staged file appear whole at `path`. If `durable`, it survives a power cut."""

    def mirror(self, source: str, path: str, scratch: Scratch) -> None:
        """Makes `path` hold the bytes of a file that never changes, unless it does already."""

    def placed_by(self, path: str) -> str | None:
        """The `run` that placed a file, where that can be told."""

    def read(self, path: str) -> tuple[bytes, str] | None:
        """A small file and its version, or None if there is none."""

    def swap(self, path: str, data: bytes, version: str | None, scratch: Scratch) -> bool:
        """Replaces a file only if it is still at `version`. False may also mean "already done"."""

    def stat(self, path: str) -> tuple[int, int] | None:
        """A file's size and modification time (ns), or None if there is none."""

    def names(self, folder: str, prefix: str = "") -> list[str]:
        """The files and folders directly in a folder, which need not exist."""

    def last_written(self, folder: str) -> float | None:
        """When anything in a folder last changed, in Unix time."""

    def delete(self, paths: Iterable[str]) -> None:
        """Files that are gone already are no error."""


def disk_for(path: str) -> Disk:
    if not files.is_url(path):
        from transforms.store.local import LocalDisk

        return LocalDisk()
    if not files.is_gcs(path):
        raise ConfigError(f"Cannot use {path} as an output. Give a local path or a gs:// one.")
    from transforms.store.bucket import BucketDisk

    return BucketDisk()


def consolidated(segments: list[Segment], scratch: Scratch) -> list[Segment]:
    """A whole file that one task has made, joined now so that the commit has only to move it.

    The task's own spans are deleted. Cloud Storage joins objects itself, so there nothing is done.
    """
    if files.is_url(scratch.folder):
        return segments
    disk = disk_for(scratch.folder)
    (path,) = disk.stage(segments, scratch)
    disk.delete(segment.path for segment in segments if isinstance(segment, Span))
    return [Span(path, 0, sum(map(length, segments)))]


@contextmanager
def explained(verb: str, output: str) -> Iterator[None]:
    """Turns an OSError into one line about the output."""
    try:
        yield
    except OSError as error:
        reason = str(error.strerror or error).rstrip(".")
        if isinstance(error, FileNotFoundError) and error.filename:
            reason += f" ({error.filename})"
        raise StoreError(f"Cannot {verb} {output}: {reason}. Fix that, and run again.") from error
