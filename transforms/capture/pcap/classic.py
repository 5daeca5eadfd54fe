"""The pcap format: a file header, then a 16-byte header before each frame."""

from __future__ import annotations

import struct

import numpy as np

from transforms.capture.chain import MIN_GUESS_BYTES, NO_PLACES, Chain, find_pairs
from transforms.capture.container import ReadSettings, Stretch
from transforms.capture.pcap.frames import Frames, Records
from transforms.capture.pcap.network import locate
from transforms.capture.pcap.traffic import NetworkCapture
from transforms.core.binary import gather

MAX_FRAME_BYTES = 1 << 20
_FILE_HEADER, _RECORD_HEADER = 24, 16
_SLACK = 32  # Some writers leave a link header or a tag out of a frame's original length.
_LONGEST_TRAILER = 64  # Ethernet's padding and checksum, after the IP packet
# The byte order, and how many of a time's fractions make a millisecond.
_MAGIC = {
    b"\xd4\xc3\xb2\xa1": ("<", 10**3),
    b"\xa1\xb2\xc3\xd4": (">", 10**3),
    b"\x4d\x3c\xb2\xa1": ("<", 10**6),
    b"\xa1\xb2\x3c\x4d": (">", 10**6),
}
_FIELDS = ("seconds", "fraction", "captured", "original")
_HEADERS = {order: np.dtype([(name, order + "u4") for name in _FIELDS]) for order in "<>"}
_LENGTHS = {order: struct.Struct(order + "8xII").unpack_from for order in "<>"}


class Pcap(NetworkCapture):
    name = "pcap"
    has_other_traffic = True

    def sniff(self, head: bytes, settings: ReadSettings) -> bool:
        return head[:4] in _MAGIC

    def records(self, stretch: Stretch) -> Records:
        return _Records(stretch)


def _is_sound(captured: int, original: int) -> bool:
    return 0 < captured <= original + _SLACK and captured <= MAX_FRAME_BYTES


class _Records(Records):
    """State, from the latest file header (joined files have several): "order", "per_ms", "link"."""

    def __init__(self, stretch: Stretch) -> None:
        super().__init__(stretch)
        self._chains: dict[str, Chain] = {}

    def run(self, at: int) -> tuple[Frames, int]:
        order = self.state.get("order")
        if order is None:
            return Frames(), at
        if order not in self._chains:
            self._chains[order] = self._chain(at, order)
        records, at = self._chains[order].follow(at)
        headers = gather(self.data, records, _HEADERS[order])
        time = headers["seconds"] * np.int64(1000) + headers["fraction"] // self.state["per_ms"]
        starts, links = records + _RECORD_HEADER, np.full(len(records), self.state["link"])
        return Frames(records, starts, starts + headers["captured"], time, links), at

    def _chain(self, at: int, order: str) -> Chain:
        data, size, lengths = self.stretch.data, len(self.data), _LENGTHS[order]

        def measure(at: int) -> int:
            if at + _RECORD_HEADER > size:
                return 0
            captured, original = lengths(data, at)
            end = at + _RECORD_HEADER + captured
            return end if end <= size and _is_sound(captured, original) else 0

        return Chain(measure, *self._guess(at, order))

    def _guess(self, at: int, order: str) -> tuple[np.ndarray, np.ndarray]:
        """The top two bytes of the seconds stay the same for 18 hours."""
        if len(self.data) - at < MIN_GUESS_BYTES:
            return NO_PLACES, NO_PLACES
        top = 2 if order == "<" else 0
        pair = self.stretch.data[at + top : at + top + 2]
        starts = find_pairs(self.data[top:-_RECORD_HEADER], pair, 2 * _RECORD_HEADER)
        headers = gather(self.data, starts, _HEADERS[order])
        captured = headers["captured"].astype(np.int64)
        ends = starts + _RECORD_HEADER + captured
        good = (captured > 0) & (captured <= headers["original"]) & (captured <= MAX_FRAME_BYTES)
        good &= ends <= len(self.data)
        return starts[good], ends[good]

    def other(self, at: int) -> int | None:
        header = self.stretch.data[at : at + _FILE_HEADER]
        if header[:4] in _MAGIC:
            if len(header) < _FILE_HEADER:
                return at
            order, per_ms = _MAGIC[header[:4]]
            link = struct.unpack_from(order + "I", header, 20)[0] & 0xFFFF  # The rest are flags.
            self.state.update(order=order, per_ms=per_ms, link=link)
            return at + _FILE_HEADER
        if len(header) < _RECORD_HEADER or "order" not in self.state:
            return at
        return at if _is_sound(*_LENGTHS[self.state["order"]](header)) else None

    def next_record(self, start: int, stop: int) -> int | None:
        """A record has no mark of its own, so this looks for lengths that an IP header confirms."""
        places = np.arange(start, min(stop, len(self.data) - _RECORD_HEADER + 1))
        headers = gather(self.data, places, _HEADERS[self.state["order"]])
        captured, original = headers["captured"], headers["original"]
        good = (captured > 0) & (captured <= original) & (original <= MAX_FRAME_BYTES)
        good &= headers["fraction"] < 1000 * self.state["per_ms"]
        starts = places[good] + _RECORD_HEADER
        ends = np.minimum(starts + captured[good], len(self.data))
        ip = locate(self.data, starts, ends, np.full(len(starts), self.state["link"]))
        trailer = starts + original[good] - ip.end
        sure = (ip.version > 0) & (trailer >= 0) & (trailer <= _LONGEST_TRAILER)
        sure &= gather(self.data, np.where(sure, ip.header + 2, 0), ">u4") > 0
        return int(starts[sure][0]) - _RECORD_HEADER if sure.any() else None

    def is_whole(self, at: int) -> bool:
        captured, _ = _LENGTHS[self.state["order"]](self.stretch.data, at)
        return at + _RECORD_HEADER + captured <= len(self.data)
