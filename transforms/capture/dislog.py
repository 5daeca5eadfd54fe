"""Open-DIS logs: `#` comments, and one datagram a line after an 8-byte offset in nanoseconds."""

from __future__ import annotations

import binascii
import codecs
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

import pyarrow as pa

from transforms.capture.container import Container, Ending, ReadSettings, Step, Stretch
from transforms.capture.datagrams import (
    NEWEST_VERSION,
    NO_CLOCK,
    PDU_HEADER_BYTES,
    dis_packets,
    start_ns,
)

MAX_LINE_BYTES = 1 << 20  # The largest datagram, in decimal with spaces, takes 400 kB.
_TIME_BYTES = 8
_SNIFFED_LINES = 8
_LINE = re.compile(rb"[^\r\n]+")
_START = re.compile(rb"#\s*Start\s*,\s*ENCODING_", re.IGNORECASE)
_START_TIME = re.compile(rb"(?<!\d)\d{8}_\d{6}(?!\d)")
# Java prints bytes signed, and other writers unsigned.
_BYTES = {b"%d" % value: value & 0xFF for value in range(-128, 256)}


class Dislog(Container):
    """State: "index" of the next datagram, and "start_ns" from the latest header."""

    name = "dislog"

    def sniff(self, head: bytes, settings: ReadSettings) -> bool:
        tried = 0
        for match in _LINE.finditer(head):
            line = _trimmed(match[0])
            if _START.match(line):
                return True
            if line and not line.startswith(b"#"):
                if _is_datagram(line):
                    return True
                tried += 1
                if tried == _SNIFFED_LINES or not line.isascii():
                    break
        return False

    def walk(self, stretch: Stretch, settings: ReadSettings) -> Step:
        log = _Log(stretch)
        for _ in log.lines():
            pass
        return log.step()

    def decode(
        self, stretches: Sequence[Stretch], settings: ReadSettings
    ) -> tuple[pa.Table, list[Step]]:
        logs = [_Log(stretch) for stretch in stretches]
        anchor = start_ns(settings)
        rows = [(n, *row) for n, log in enumerate(logs) for row in log.datagrams(anchor)]
        piece, offset, index, time, payload = zip(*rows, strict=True) if rows else [()] * 5
        packets = dis_packets(piece, offset, index, time, pa.array(payload, pa.large_binary()))
        return packets, [log.step() for log in logs]


class _Log:
    def __init__(self, stretch: Stretch) -> None:
        self.stretch = stretch
        self.index: int = stretch.state.get("index", 0)
        self.start_ns: int | None = stretch.state.get("start_ns")
        data = stretch.data
        whole = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        self.length = whole if stretch.ending is Ending.OPEN else len(data)

    def step(self) -> Step:
        return Step(self.length, {"index": self.index, "start_ns": self.start_ns})

    def lines(self) -> Iterator[tuple[re.Match[bytes], bytes]]:
        """Each line of data. While it is looked at, `index` and `start_ns` are its own."""
        for match in _LINE.finditer(self.stretch.data, 0, self.length):
            line = _trimmed(match[0])
            if _START.match(line):
                self.start_ns = _header_time(line)
            elif line and not line.startswith(b"#"):
                yield match, line
                self.index += 1

    def datagrams(self, anchor: int | None) -> Iterator[tuple[int, int, int, bytes]]:
        """The offset, index, time and bytes of each."""
        for match, line in self.lines():
            start = self.start_ns if anchor is None else anchor
            if start is None and self.index == 0:
                self.stretch.diagnostics.warnings[NO_CLOCK] += 1
            try:
                record = _parse(line)
            except ValueError as error:
                self.stretch.reject(*match.span(), str(error))
                continue
            time_ns = (start or 0) + int.from_bytes(record[:_TIME_BYTES], signed=True)
            offset = self.stretch.offset + match.start()
            yield offset, self.index, time_ns // 10**6, record[_TIME_BYTES:]


def _trimmed(line: bytes) -> bytes:
    return line.removeprefix(codecs.BOM_UTF8).strip(b" \t\x1a")


def _header_time(line: bytes) -> int | None:
    for text in _START_TIME.findall(line):
        try:
            start = datetime.strptime(text.decode(), "%Y%m%d_%H%M%S").replace(tzinfo=UTC)
        except ValueError:
            continue
        return int(start.timestamp()) * 10**9
    return None


def _parse(line: bytes) -> bytes:
    """A line's time and datagram. The header can name the wrong encoding, so the line decides."""
    if len(line) > MAX_LINE_BYTES:
        raise ValueError(f"the line is longer than the limit of {MAX_LINE_BYTES:,} bytes")
    fields = line.partition(b"#")[0].translate(None, b"[] \t").removesuffix(b",").split(b",")
    try:
        if len(fields) > 2:
            record = bytes(map(_BYTES.__getitem__, fields))
        else:
            parts = [binascii.a2b_base64(field, strict_mode=True) for field in fields]
            if len(parts) == 2 and len(parts[0]) != _TIME_BYTES:
                raise ValueError(f"the line's time has {len(parts[0])} bytes, not {_TIME_BYTES}")
            record = b"".join(parts)
    except KeyError as error:
        value = error.args[0][:20].decode(errors="replace")
        raise ValueError(f"the line has {value!r} where a byte, -128 to 255, should be") from None
    except binascii.Error:
        raise ValueError("the line is neither decimal bytes nor whole base64") from None
    if len(record) <= _TIME_BYTES:
        raise ValueError("the line is too short for a time and a datagram")
    if line.count(b"[") != line.count(b"]"):
        raise ValueError("the line is cut short: a bracket is not closed")
    return record


def _is_datagram(line: bytes) -> bool:
    try:
        datagram = _parse(line)[_TIME_BYTES:]
    except ValueError:
        return False
    length = int.from_bytes(datagram[8:10])
    sized = length == 0 or PDU_HEADER_BYTES <= length <= len(datagram)
    return sized and len(datagram) >= PDU_HEADER_BYTES and 1 <= datagram[0] <= NEWEST_VERSION
