"""Parts written straight to their places in one local file, so that nothing is left to join.

A part's place is known once the one before it is written. That suits threads which take their tasks
in order, as the local runner's do. Anywhere else, and on a retry, a part gets a file of its own.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import BinaryIO

from transforms.io import files
from transforms.io.scratch import Scratch, Span
from transforms.io.segments import Segment, chunks
from transforms.store import page_cache

MIN_PARTS = 4
PATIENCE_SECONDS = 1.0
"""How long a part waits for an earlier one whose task has not even begun."""

_ENDING = ".joined"
# A bucket mounted as a folder would upload the whole file again for each part.
_LOCAL_DISKS = ("ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "overlay", "tmpfs")


@dataclass
class _JoinedFile:
    path: str
    end: int
    reread: bool
    begun: set[int] = field(default_factory=set)
    ended: set[int] = field(default_factory=set)
    due: int = 0
    """The part that comes next."""
    given_up: bool = False
    changed: threading.Condition = field(default_factory=threading.Condition)

    def wait_for(self, number: int) -> bool:
        """Whether it is now this part's turn."""
        with self.changed:
            while self.due < number and not self.given_up:
                if not self.changed.wait(PATIENCE_SECONDS) and self.due not in self.begun:
                    self.given_up = True
            return self.due == number and not self.given_up

    def leave(self, number: int) -> None:
        with self.changed:
            self.ended.add(number)
            while self.due in self.ended:
                self.due += 1
            self.changed.notify_all()


_OPEN: dict[str, _JoinedFile] = {}
"""By scratch folder, those that this process began."""


def begin(scratch: Scratch, parts: int, lead: int, reread: bool) -> None:
    """Leaves room for `lead` bytes before the first part. `reread` keeps the parts in memory."""
    for folder in [folder for folder in list(_OPEN) if not os.path.isdir(folder)]:
        _OPEN.pop(folder, None)
    if parts >= MIN_PARTS and not files.is_url(scratch.folder) and _is_local(scratch.folder):
        path, stream = scratch.create(_ENDING)
        stream.close()
        _OPEN[scratch.folder] = _JoinedFile(path, lead, reread)


def _is_local(folder: str) -> bool:
    with suppress(OSError), open("/proc/self/mountinfo", errors="replace") as mounts:
        device = os.stat(folder).st_dev
        number = f"{os.major(device)}:{os.minor(device)}"
        kinds = (line.split(" - ")[1].split()[0] for line in mounts if line.split()[2] == number)
        return next(kinds, "") in _LOCAL_DISKS
    return False


@contextmanager
def scratch_of_part(scratch: Scratch, number: int) -> Iterator[Scratch]:
    """Temporary space for one task, in which the first thing written may go to its final place."""
    if (joined := _OPEN.get(scratch.folder)) is None:
        yield scratch
        return
    with joined.changed:
        is_retry = number in joined.begun
        joined.begun.add(number)
    if is_retry:
        yield scratch
        return
    try:
        yield _PartScratch(scratch.folder, scratch.private, joined, number)
    finally:
        joined.leave(number)


@dataclass(frozen=True)
class _PartScratch(Scratch):
    joined: _JoinedFile | None = None
    number: int = 0

    def write_with(self, write: Callable[[BinaryIO], object]) -> Span:
        joined = self.joined
        if joined is None or not joined.wait_for(self.number):
            return super().write_with(write)
        with open(joined.path, "r+b") as stream:
            start = stream.seek(joined.end)
            write(stream)
            joined.end = end = stream.tell()
        joined.leave(self.number)
        if not joined.reread:
            page_cache.release(joined.path, end)
        return Span(joined.path, start, end - start)


def complete(segments: Sequence[Segment]) -> Span | None:
    """The segments as one whole file, if all of them that are in a joined file are in place.

    Doing it again changes no byte, so it is safe even once that file has been published.
    """
    placed = [(n, s) for n, s in enumerate(segments) if isinstance(s, Span) and _is_placed(s)]
    if not placed or not all(isinstance(s, bytes) for s in segments[: placed[0][0]]):
        return None
    first, path = placed[0][0], placed[0][1].path
    lead = b"".join(chunks(segments[:first]))
    end = len(lead)
    for expected, (n, span) in enumerate(placed, first):
        if (n, span.path, span.offset) != (expected, path, end):
            return None
        end += span.length
    with open(path, "r+b") as stream:
        stream.write(lead)
        stream.seek(end)
        stream.writelines(chunks(segments[first + len(placed) :]))
        return Span(path, 0, stream.truncate())


def _is_placed(span: Span) -> bool:
    return span.path.endswith(_ENDING)
