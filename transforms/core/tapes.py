"""Parts written straight to their places in one file, so that nothing is left to join.

A part's place is known once those before it have been measured, so its task waits for theirs. That
suits only a runner that starts tasks in order, on one machine, and once each.
"""

from __future__ import annotations

import os
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO

from transforms.core import files
from transforms.core.job import Segment
from transforms.core.scratch import Scratch, Span

PATIENCE_SECONDS = 5.0
"""A task that has waited this long writes a file of its own, and so do all after it."""

_ENDING = ".tape"
_GIVEN_UP = -1
_CACHED_BYTES, _RELEASED_BYTES = 32 << 20, 128 << 20
_RELEASING = threading.Lock()
# A bucket mounted as a folder would upload the whole file again for each part.
_LOCAL_DISKS = ("ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "overlay", "tmpfs")


@dataclass(frozen=True)
class Tape:
    """Beside the file is a list of where each part starts, which grows as they are measured."""

    path: str
    reread: bool
    """Whether this job will read the parts again, so that they should stay in memory."""

    def claim(self, number: int, size: int) -> int | None:
        """Where the part starts. None if it has to go elsewhere."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        with open(f"{self.path}.starts", "r+b", buffering=0) as starts:
            while not (start := _get(starts, number)) and time.monotonic() < deadline:
                time.sleep(0.0003)
            _put(starts, number + 1, start + size if start > 0 else _GIVEN_UP)
        return start - 1 if start > 0 else None


def _get(starts: BinaryIO, number: int) -> int:
    """One more than the part's start, since 0 is what a list that is too short gives."""
    return int.from_bytes(os.pread(starts.fileno(), 8, 8 * number), signed=True)


def _put(starts: BinaryIO, number: int, value: int) -> None:
    os.pwrite(starts.fileno(), value.to_bytes(8, signed=True), 8 * number)


def begin(scratch: Scratch, lead: int, reread: bool) -> Tape | None:
    """A tape with room for `lead` bytes before the first part. None where it would not do."""
    if not scratch.disposable or files.is_url(scratch.folder) or not _is_local(scratch.folder):
        return None
    path = os.path.join(scratch.folder, uuid.uuid4().hex + _ENDING)
    with files.create(path), files.create(f"{path}.starts") as starts:
        _put(starts, 0, lead + 1)
    return Tape(path, reread)


def _is_local(folder: str) -> bool:
    with suppress(OSError), open("/proc/self/mountinfo", errors="replace") as mounts:
        device = os.stat(folder).st_dev
        number = f"{os.major(device)}:{os.minor(device)}"
        kinds = (line.split(" - ")[1].split()[0] for line in mounts if line.split()[2] == number)
        return next(kinds, "") in _LOCAL_DISKS
    return False


@dataclass
class Turn:
    """One task's chance to add a part to a tape. Leaving its block passes the turn on, unused."""

    scratch: Scratch
    tape: Tape | None = None
    number: int = 0

    def __enter__(self) -> Turn:
        return self

    def __exit__(self, *_: object) -> None:
        if self.tape:
            self.tape.claim(self.number, 0)

    def write(self, size: int, write: Callable[[BinaryIO], object]) -> Span:
        """All that `write` puts in a stream, which is `size` bytes. A second part gets a file."""
        tape, self.tape = self.tape, None
        if tape is None or (start := tape.claim(self.number, size)) is None:
            return self.scratch.write_with(write)
        with open(tape.path, "r+b") as stream:
            stream.seek(start)
            write(stream)
            if stream.tell() != start + size:
                raise AssertionError(f"a part of {size} bytes took {stream.tell() - start}")
        if not tape.reread and start > _CACHED_BYTES and _RELEASING.acquire(blocking=False):
            threading.Thread(target=_release, args=(tape.path, start + size), daemon=True).start()
        return Span(tape.path, start, size)

    def write_bytes(self, data: bytes | memoryview) -> Span:
        return self.write(len(data), lambda stream: stream.write(data))


def _release(path: str, end: int) -> None:
    """Starts the last parts on their way to the disk, and frees the memory of those that are there.

    The next parts then reuse it, which on a virtual machine is five times as fast as new memory.
    A slow disk holds up only this thread.
    """
    try:
        with suppress(OSError), open(path, "rb", buffering=0) as file:
            start = max(end - _RELEASED_BYTES, _CACHED_BYTES)
            os.posix_fadvise(file.fileno(), start, end - start, os.POSIX_FADV_DONTNEED)
    finally:
        _RELEASING.release()


def complete(segments: Sequence[Segment]) -> tuple[str, Sequence[Segment]] | None:
    """Makes a tape hold the first segments and no more. Gives its path, and the other segments.

    None, with nothing changed, unless all of them that are on a tape are in their places.
    """
    taped = [(n, s) for n, s in enumerate(segments) if isinstance(s, Span) and _is_tape(s)]
    if not taped:
        return None
    first, path = taped[0][0], taped[0][1].path
    lead = b"".join(segment for segment in segments[:first] if isinstance(segment, bytes))
    end = len(lead)
    for place, (n, span) in enumerate(taped, sum(isinstance(s, bytes) for s in segments[:first])):
        if (n, span.path, span.offset) != (place, path, end):
            return None
        end += span.length
    with open(path, "r+b") as stream:
        stream.write(lead)
        stream.truncate(end)
    return path, segments[first + len(taped) :]


def _is_tape(span: Span) -> bool:
    return span.path.endswith(_ENDING)
