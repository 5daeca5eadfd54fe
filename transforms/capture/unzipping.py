"""A gzip stream's bytes, and how it ended: whole, cut short or damaged."""

from __future__ import annotations

import zlib
from typing import Any, BinaryIO, NamedTuple

from transforms.capture.container import MAX_REJECT_BYTES
from transforms.errors import LimitError
from transforms.packets.sources import Source

GZIP_MAGIC = b"\x1f\x8b\x08"
MAX_UNZIPPED_BYTES = 1 << 30
MAX_GZIP_RATIO = 200
"""A file may pass MAX_UNZIPPED_BYTES if it grows no more than this. Captures grow 3 to 30 times."""

# Fixed, so that damage to a gzip stream costs the same bytes however the file is read.
_ZIPPED_STEP = 1 << 16
_UNZIPPED_STEP = 1 << 20
_LENGTH_SLACK = 1024  # Read as data, a member's last bytes give no more than a few matches of 258.


class Garbage(NamedTuple):
    """What follows the last whole member and is not gzip."""

    start: bytes = b""
    length: int = 0


class Unzipper:
    """Unlike gzip.GzipFile, it gives what came before a cut or damage, and stops at a size."""

    def __init__(self, file: BinaryIO, source: Source, skip: int) -> None:
        self.cut_short = False
        self.shortened = False
        self.damage = ""
        self.garbage = Garbage()
        self._file = file
        self._source = source
        self._unread = source.size
        self._skip = skip
        self._total = self._member_start = 0
        self._member = zlib.decompressobj(wbits=31)
        self._zipped = self._ready = b""
        self._last_read = self._last_given = b""
        self._done = False

    def read(self, length: int) -> bytes:
        parts = []
        while length and not self.is_spent():
            parts.append(self._ready[:length])
            self._ready = self._ready[length:]
            length -= len(parts[-1])
        return b"".join(parts)

    def is_spent(self) -> bool:
        while not (self._ready or self._done):
            data = self._step()
            self._ready = data[self._skip :]
            self._skip = max(self._skip - len(data), 0)
        return not self._ready

    def _take(self, length: int) -> bytes:
        data = self._file.read(min(length, self._unread))
        self.shortened |= self._unread > 0 and not data
        self._unread -= len(data)
        self._last_read = (self._last_read + data[-4:])[-4:]
        return data

    def _step(self) -> bytes:
        self._zipped = self._zipped or self._take(_ZIPPED_STEP)
        starved = not self._zipped
        if self._member.eof:
            self._done = starved
            if not self._begin_member():
                return b""
        data = self._inflate()
        self._total += len(data)
        self._last_given = (self._last_given + data[-4:])[-4:]
        if starved and not data and not self._member.eof:
            self._done = True
            if self._ran_over_its_end():
                self.damage = "its last block runs into its checksum"
            self.cut_short = not self.damage
        self._check_limit()
        return data

    def _begin_member(self) -> bool:
        self._zipped = self._zipped.lstrip(b"\0")  # Tape archives pad with zeros.
        if not self._zipped:
            return False
        if len(self._zipped) < len(GZIP_MAGIC):
            self._zipped += self._take(_ZIPPED_STEP)
        # With one byte of three wrong, it is a damaged member and no garbage.
        alike = sum(a == b for a, b in zip(self._zipped, GZIP_MAGIC, strict=False))
        if alike < min(len(self._zipped), 2):
            kept = self._zipped + self._take(MAX_REJECT_BYTES - len(self._zipped))
            self.garbage, self._done = Garbage(kept, len(kept) + self._unread), True
            return False
        self._member, self._member_start = zlib.decompressobj(wbits=31), self._total
        return True

    def _inflate(self) -> bytes:
        before = self._member.copy()
        try:
            data = self._member.decompress(self._zipped, _UNZIPPED_STEP)
        except zlib.error as error:
            self._done = True
            self.damage = str(error).rpartition(": ")[2]
            return _salvage(before, self._zipped)
        self._zipped = (
            self._member.unused_data if self._member.eof else self._member.unconsumed_tail
        )
        return data

    def _ran_over_its_end(self) -> bool:
        """Whether a member that seems cut short ends in its own length, as only a whole one does.

        Damage can hide the mark that ends the data, and then zlib never checks the CRC.
        """
        length, stated = self._total - self._member_start, int.from_bytes(self._last_read, "little")
        stored = self._last_read == self._last_given  # Those are a capture's bytes, as they are.
        near = (length - stated + _LENGTH_SLACK) % (1 << 32) <= 2 * _LENGTH_SLACK
        return near and not stored and length > _LENGTH_SLACK

    def _check_limit(self) -> None:
        limit = max(MAX_UNZIPPED_BYTES, MAX_GZIP_RATIO * self._source.size)
        if self._total > limit:
            raise LimitError(
                f"{self._source.path} unzips to more than {limit:,} bytes, the limit for a gzip "
                "file of its size. If that is intended, gunzip it first."
            )


def _salvage(member: Any, zipped: bytes) -> bytes:
    """What unzips before the damage. zlib drops the output of a call that fails."""
    parts = []
    try:
        for at in range(len(zipped)):
            parts.append(member.decompress(zipped[at : at + 1]))
    except zlib.error:
        pass
    return b"".join(parts)
