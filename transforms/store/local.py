"""Outputs on a local or mounted file system."""

from __future__ import annotations

import errno
import fcntl
import filecmp
import hashlib
import os
import shutil
import stat
import uuid
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import BinaryIO, TypeGuard

from transforms.diagnostics.rejects import REJECTS
from transforms.io import access
from transforms.io.scratch import Scratch, Span
from transforms.io.segments import Segment, length
from transforms.store import in_place, page_cache

_RUN_ATTRIBUTE = "user.simhydrate.run"
_LOCK = ".lock"


class LocalDisk:
    """See transforms.store.disks.Disk."""

    def stage(self, segments: Sequence[Segment], scratch: Scratch) -> list[str]:
        segments = [segment for segment in segments if length(segment)]
        if whole := in_place.complete(segments):
            segments = [whole]
        if len(segments) == 1 and (linked := _link(segments[0], scratch)):
            return [linked]
        path, stream = scratch.create()
        access.restrict(path, {s.path for s in segments if _holds_rejects(s)})
        with stream:
            for segment in segments:
                if isinstance(segment, Span):
                    _append(segment, stream)
                    page_cache.release(path, stream.tell())
                else:
                    stream.write(segment)
        return [path]

    def place(self, staged: list[str], path: str, run: str, durable: bool) -> None:
        (source,) = staged
        path = os.path.realpath(path)
        folder = os.path.dirname(path)
        os.makedirs(folder, exist_ok=True)
        with suppress(OSError, AttributeError):
            os.setxattr(source, _RUN_ATTRIBUTE, run.encode())
        with suppress(OSError):
            mode = stat.S_IMODE(os.stat(path).st_mode)
            os.chmod(source, mode & os.stat(source).st_mode if path.endswith(REJECTS) else mode)
        if durable:
            _sync(source)
        os.replace(source, path)
        if durable:
            _sync(folder)

    def mirror(self, source: str, path: str, scratch: Scratch) -> None:
        """A second name costs no space. It is read-only, since an edit would change both."""
        with suppress(FileNotFoundError):
            if os.path.samefile(source, path) or _is_copy(path, source):
                return
        os.makedirs(scratch.folder, exist_ok=True)
        staged = os.path.join(scratch.folder, uuid.uuid4().hex)
        try:
            os.link(source, staged)
        except OSError:  # FAT and many network shares have no links.
            shutil.copy(source, staged)
        with suppress(OSError):
            os.chmod(staged, stat.S_IMODE(os.stat(staged).st_mode) & ~0o222)
        os.replace(staged, path)

    def placed_by(self, path: str) -> str | None:
        with suppress(OSError, AttributeError):
            return os.getxattr(path, _RUN_ATTRIBUTE).decode()
        return None

    def read(self, path: str) -> tuple[bytes, str] | None:
        try:
            with open(path, "rb") as stream:
                data = stream.read()
        except FileNotFoundError:
            return None
        return data, hashlib.sha256(data).hexdigest()

    def swap(self, path: str, data: bytes, version: str | None, scratch: Scratch) -> bool:
        folder = os.path.dirname(path)
        staged = scratch.write([data]).path
        _sync(staged)
        # The kernel drops the lock when its holder dies, so it is never stale.
        with open(os.path.join(folder, _LOCK), "ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            found = self.read(path)
            if (found[1] if found else None) != version:
                return False
            os.replace(staged, path)
        _sync(folder)
        return True

    def stat(self, path: str) -> tuple[int, int] | None:
        try:
            found = os.stat(path)
        except FileNotFoundError:
            return None
        return found.st_size, found.st_mtime_ns

    def names(self, folder: str, prefix: str = "") -> list[str]:
        try:
            return [name for name in os.listdir(folder or ".") if name.startswith(prefix)]
        except (FileNotFoundError, NotADirectoryError):
            return []

    def last_written(self, folder: str) -> float | None:
        try:
            with os.scandir(folder) as entries:
                return max([os.stat(folder).st_mtime, *(e.stat().st_mtime for e in entries)])
        except OSError:
            return None

    def delete(self, paths: Iterable[str]) -> None:
        for path in paths:
            with suppress(FileNotFoundError):
                os.unlink(path)


def _is_copy(path: str, source: str) -> bool:
    """A file with another name is an older artefact's link, whatever it holds."""
    return os.lstat(path).st_nlink == 1 and filecmp.cmp(source, path, shallow=False)


def _holds_rejects(segment: Segment) -> TypeGuard[Span]:
    return isinstance(segment, Span) and segment.path.endswith(REJECTS)


def _is_whole(span: Span, scratch: Scratch) -> bool:
    """Whether it is all of one of this run's scratch files."""
    is_own = os.path.dirname(span.path) == scratch.folder
    return is_own and not span.offset and os.path.getsize(span.path) == span.length


def _link(segment: Segment, scratch: Scratch) -> str | None:
    """A second name for a whole scratch file. The first stays, for a retry."""
    if not (isinstance(segment, Span) and _is_whole(segment, scratch)):
        return None
    path = os.path.join(scratch.folder, uuid.uuid4().hex)
    try:
        os.link(segment.path, path)
    except OSError:  # FAT and many network shares have no links.
        return None
    return path


def _append(span: Span, stream: BinaryIO) -> None:
    """Copies inside the kernel, and through memory from wherever that stops working."""
    stream.flush()
    done = 0
    with suppress(OSError, AttributeError), open(span.path, "rb", buffering=0) as source:
        while count := os.copy_file_range(
            source.fileno(), stream.fileno(), span.length - done, span.offset + done
        ):
            done += count
    if done < span.length:
        stream.writelines(span.slice(done).chunks())


def _sync(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Some shares cannot sync a folder.
            raise
    finally:
        os.close(descriptor)
