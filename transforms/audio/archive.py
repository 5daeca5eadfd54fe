"""A deterministic ZIP, put together from members that were packed side by side.

`zipfile` cannot take a member that is already packed, and zlib's output differs between builds.
So members are deflated here, in the plainest way: speech, which hardly compresses, is stored, and
silence, which is most of a radio's track, shrinks to under 1%.
"""

from __future__ import annotations

import hashlib
import struct
import zlib
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from transforms.io.scratch import Scratch, Span
from transforms.io.segments import Segment

_BLOCK = 16_384
_MAX_32, _MAX_16 = 0xFFFF_FFFF, 0xFFFF
_VERSION, _VERSION_64, _UNIX = 20, 45, 3 << 8
_UTF8_NAME, _DEFLATE = 0x800, 8
_MIDNIGHT, _FIRST_DAY = 0, 0x21  # 1980-01-01
_READABLE_FILE = 0o100644 << 16


class Member(NamedTuple):
    packed: Span
    size: int
    crc: int
    md5: str


def pack(buffers: Iterable[Any], scratch: Scratch) -> Member:
    """Deflates a file. The result depends on where its buffers end, as well as on their bytes."""
    md5, crc, size = hashlib.md5(usedforsecurity=False), 0, 0

    def deflated() -> Iterator[bytes]:
        nonlocal crc, size
        for buffer in buffers:
            data = np.frombuffer(buffer, np.uint8)
            md5.update(data.data)
            crc, size = zlib.crc32(data.data, crc), size + len(data)
            yield b"".join(_blocks(data))
        yield _stored_header(0, last=True)

    return Member(scratch.write(deflated()), size, crc, md5.hexdigest())


def _blocks(data: np.ndarray) -> Iterator[Any]:
    whole = data[: len(data) - len(data) % _BLOCK].reshape(-1, _BLOCK)
    flat = [*(whole.min(axis=1) == whole.max(axis=1)).tolist(), False]
    for start in range(0, len(data), _BLOCK):
        block = data[start : start + _BLOCK]
        if flat[start // _BLOCK] and block[0] in (0, 0x80):
            yield _silent_block(int(block[0]))
        else:
            yield _stored_header(len(block))
            yield block.data


def _stored_header(size: int, last: bool = False) -> bytes:
    return struct.pack("<BHH", last, size, size ^ _MAX_16)


@cache
def _silent_block(byte: int) -> bytes:
    """One byte _BLOCK times in the fixed codes of RFC 1951, section 3.2.6: 1 + 63 * 258 + 129."""
    fixed_block, literal, end, stored_block = "010", f"{0x30 + byte:08b}", "0000000", "000"
    copy_258, copy_129, from_last_byte = "11000101", "11000000" + "0111", "00000"
    copies = (copy_258 + from_last_byte) * 63 + copy_129 + from_last_byte
    # An empty stored block brings the stream back to a byte boundary.
    bits = [int(bit) for bit in fixed_block + literal + copies + end + stored_block]
    return np.packbits(bits, bitorder="little").tobytes() + _stored_header(0)[1:]


def zip_segments(members: Iterable[tuple[str, Member]]) -> list[Segment]:
    """The archive of members under their paths, in the order given."""
    segments: list[Segment] = []
    directory, offset = [], 0
    for path, member in members:
        local, central = _headers(path.encode(), member, offset)
        segments += [local, member.packed]
        directory.append(central)
        offset += len(local) + member.packed.length
    listing = b"".join(directory)
    return [*segments, listing + _ending(len(directory), len(listing), offset)]


def _headers(name: bytes, member: Member, offset: int) -> tuple[bytes, bytes]:
    """A member's local and central headers. Zip64 fields appear only where a number needs them."""
    sizes = member.size, member.packed.length
    big = [*sizes] if max(sizes) >= _MAX_32 else []
    far = [offset] if offset >= _MAX_32 else []
    size, packed = (_MAX_32, _MAX_32) if big else sizes
    version = _VERSION_64 if big or far else _VERSION
    how = version, _UTF8_NAME, _DEFLATE, _MIDNIGHT, _FIRST_DAY
    common = struct.pack("<5H3IH", *how, member.crc, packed, size, len(name))
    extra = _zip64(big)
    local = b"PK\3\4" + common + struct.pack("<H", len(extra)) + name + extra
    extra = _zip64(big + far)
    rest = struct.pack("<4H2I", len(extra), 0, 0, 0, _READABLE_FILE, min(offset, _MAX_32))
    return local, b"PK\1\2" + struct.pack("<H", _UNIX | version) + common + rest + name + extra


def _zip64(numbers: list[int]) -> bytes:
    return struct.pack(f"<HH{len(numbers)}Q", 1, 8 * len(numbers), *numbers) if numbers else b""


def _ending(count: int, size: int, offset: int) -> bytes:
    few = min(count, _MAX_16)
    end = struct.pack("<4s4H2IH", b"PK\5\6", 0, 0, few, few, size, min(offset, _MAX_32), 0)
    if count < _MAX_16 and offset < _MAX_32:
        return end
    versions = _UNIX | _VERSION_64, _VERSION_64
    record = struct.pack("<4sQ2H2I4Q", b"PK\6\6", 44, *versions, 0, 0, count, count, size, offset)
    return record + struct.pack("<4sIQI", b"PK\6\7", 0, offset + size, 1) + end
