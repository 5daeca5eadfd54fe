"""Moves through one file, a stretch at a time, and settles what its container leaves unread."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import BinaryIO

from transforms.capture import kinds
from transforms.capture.container import (
    MAX_RECORD_BYTES,
    MAX_REJECT_BYTES,
    SNIFF_BYTES,
    Container,
    Ending,
    ReadSettings,
    State,
    Step,
    Stretch,
    bounded_reject,
)
from transforms.capture.content import Content
from transforms.core import files
from transforms.core.errors import InputChangedError, SimhydrateError
from transforms.core.fingerprints import Prefix
from transforms.core.sources import Cursor, Source
from transforms.core.tally import Tally

_TOO_SHORT_TO_TELL = 128  # A live file of no known kind may be the start of a header.
_REST_IS_LOST = "A file is damaged partway, and the rest of it is one reject."


@contextmanager
def opened(source: Source, start: Cursor, settings: ReadSettings) -> Iterator[Reader]:
    with files.open_read(source.path) as file:
        yield Reader(file, source, start, settings)


class Reader:
    """`container` is None for a file of no known kind."""

    def __init__(
        self, file: BinaryIO, source: Source, start: Cursor, settings: ReadSettings
    ) -> None:
        self.source = source
        self.settings = settings
        self.closing: State | None = None
        self.container: Container | None
        self.fingerprint, self._head = start.fingerprint, start.head
        if start.state is None or start.head:
            self.content = Content(file, source, 0, zipped=None)
            self.content.fill(SNIFF_BYTES)
            _check_head(self.content.data, start.head, source)
        if start.state is None:
            self.container = kinds.sniff(self.content.data, settings)
            self.state: State = {"container": self.container.name if self.container else ""}
            if self.content.zipped:
                self.state["gzip"] = True
        else:
            file.seek(0)
            self.content = Content(file, source, start.offset, bool(start.state.get("gzip")))
            self.container = _container_named(start.state["container"], source)
            self.state = start.state

    @property
    def cursor(self) -> Cursor:
        offset = self.content.offset
        return Cursor(offset, self.state if offset else None, self.fingerprint, self._head)

    def stretch(self, length: int) -> Stretch:
        """The next `length` bytes, or all that are left."""
        content = self.content
        content.fill(length)
        final = self._is_last(length) and not self.settings.live
        ending = Ending.FINAL if final else Ending.OPEN
        data = content.data[:length]
        return Stretch(self.source, content.offset, data, self.state, ending, Tally(), self.closing)

    def _is_last(self, length: int) -> bool:
        return self.content.at_end and len(self.content.data) <= length

    def is_near_end(self) -> bool:
        """Whether so little is left that one stretch takes it, rather than leave a small rest."""
        return not self.content.zipped and self.content.left() <= 2 * self.settings.batch_bytes

    def grow(self, look: Callable[[Stretch], Step]) -> Step | None:
        """Shows `look` ever longer stretches until it finds a whole record or a fault.

        None, with nothing shown, once a stretch reaches the file's end.
        """
        length = self.settings.batch_bytes * (2 if self.is_near_end() else 1)
        while True:
            stretch = self.stretch(length)
            if self._is_last(length):
                return None
            step = look(stretch)
            if step.length or step.fault:
                return step
            if length >= MAX_RECORD_BYTES:
                fault = f"a record is longer than the limit of {MAX_RECORD_BYTES:,} bytes"
                return step._replace(fault=fault)
            length = min(2 * length, MAX_RECORD_BYTES)

    def rest(self) -> Stretch:
        """The stretch that reaches the file's end, once `grow` has found none before it."""
        return self.stretch(len(self.content.data))

    def walk(self, stretch: Stretch) -> Step:
        assert self.container is not None
        return self.container.walk(stretch, self.settings)

    def advance(self, step: Step) -> None:
        if self.settings.live:
            self.fingerprint = self.fingerprint.extended(self.content.data[: step.length])
        self.content.advance(step.length)
        own = {key: value for key, value in self.state.items() if key in ("container", "gzip")}
        self.state = {**step.state, **own}

    def finish(self, fault: str, tally: Tally) -> int:
        """Rejects what is left, or returns how many bytes wait for a later run.

        The cursor stays before what is rejected, so a file that grows is tried again from there.
        """
        content = self.content
        if self.container is None:
            unfinished = content.at_end and len(content.data) < _TOO_SHORT_TO_TELL
            if not (unfinished and self.settings.live) and (content.data or not content.cut_short):
                fault = kinds.why_unknown(content.data)
            elif not self.settings.live:
                fault = ""
        fault = content.damage or fault
        if not (fault or content.data or content.cut_short):
            return 0
        if not fault and self.settings.live:
            return max(content.left(), int(content.cut_short))
        if fault and content.offset:
            tally.warnings[_REST_IS_LOST] += 1
        reason = fault or self._cut_short()
        if content.zipped and not content.at_end:
            reason += "; the rest was not unzipped"
        content.fill(MAX_REJECT_BYTES)
        kept = content.data[:MAX_REJECT_BYTES]
        length = len(kept) if content.zipped and not content.at_end else content.left()
        tally.rejects.append(bounded_reject(self.source, content.offset, reason, kept, length))
        return 0

    def _cut_short(self) -> str:
        if self.content.cut_short:
            return "the gzip stream is cut short"
        return f"the file is cut short: its last {len(self.content.data):,} bytes are not whole"


def _check_head(data: bytes, head: Prefix | None, source: Source) -> None:
    if head and Prefix().extended(data[: head.length]) != head:
        raise InputChangedError(f"{source.path} was replaced during the run. Run again.")


def _container_named(name: str, source: Source) -> Container:
    try:
        return kinds.containers()[name]
    except KeyError:
        raise SimhydrateError(
            f"{source.path} was begun as {name!r}, which this version cannot read. "
            "Run with --reprocess."
        ) from None
