"""Checksums by which a file's content is known, whatever its name and however it is compressed.

They are CRCs, since those can be extended as a file grows. Node stores keep them, so the way they
are computed is part of the stored format.
"""

from __future__ import annotations

import zlib
from typing import NamedTuple

import google_crc32c

FIRST_RUNG_BYTES = 16
RUNG_DIGITS = 8
MARK_BYTES = 1 << 20


class Prefix(NamedTuple):
    """The first `length` bytes of some content. `crc` is their CRC-32C, then their CRC-32."""

    length: int = 0
    crc: int = 0

    def extended(self, data: bytes) -> Prefix:
        high = google_crc32c.extend(self.crc >> 32, data)
        return Prefix(self.length + len(data), high << 32 | zlib.crc32(data, self.crc & 0xFFFFFFFF))


class Opening(NamedTuple):
    """How a capture begins. Files that agree in either member hold the same capture."""

    prefix: Prefix
    """The file up to the end of its first packet."""
    packet: int
    """A checksum of that packet's time, origin and payload, however the file spells them."""


class Fingerprint(NamedTuple):
    """A prefix, with enough of its own prefixes to compare it with shorter and longer content."""

    whole: Prefix = Prefix()
    ladder: str = ""
    """In hex, the CRC-32C of the first 16, 32, 64... bytes. If content starts with other content,
    its ladder starts with the other's."""
    marks: tuple[Prefix, ...] = ()
    """At the last two multiples of MARK_BYTES, so that the end can be checked without the rest."""

    def extended(self, data: bytes) -> Fingerprint:
        (whole, ladder, marks), at = self, 0
        while at < len(data):
            rung = FIRST_RUNG_BYTES << len(ladder) // RUNG_DIGITS
            mark = (whole.length // MARK_BYTES + 1) * MARK_BYTES
            stop = at + min(rung, mark) - whole.length
            whole, at = whole.extended(data[at:stop]), stop
            if whole.length == rung:
                ladder += f"{whole.crc >> 32:08x}"
            if whole.length == mark:
                marks = (*marks[-1:], whole)
        return Fingerprint(whole, ladder, marks)
