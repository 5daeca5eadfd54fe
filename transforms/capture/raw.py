"""DIS PDUs back to back, timed by their own timestamps."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from transforms.capture.chain import MIN_GUESS_BYTES, NO_PLACES, Chain, find_pairs
from transforms.capture.container import Container, Ending, ReadSettings, Step, Stretch
from transforms.capture.datagrams import (
    NEWEST_VERSION,
    NO_CLOCK,
    OLDEST_VERSION,
    PDU_HEADER_BYTES,
    are_dis,
    dis_packets,
    start_ns,
)
from transforms.columns.binary import from_ranges, gather

_HOUR_BITS = 31  # A timestamp's top 31 bits count through the hour.
_HOUR_MS = 3_600_000
_MAX_PDU_BYTES = 0xFFFF
_NOT_ZERO = re.compile(rb"[^\0]")
_STANDARD_HEADER = rb"(?=%b[\x01-\x48][\x01-\x0d].{8})"


class RawPdus(Container):
    """State: "index" of the next PDU, the file's first two bytes as "lead", and the last PDU's
    timestamp as sent ("stamp") and as unwrapped from the first ("ticks")."""

    name = "raw"

    def sniff(self, head: bytes, settings: ReadSettings) -> bool:
        # No protobuf message starts with a byte below 8, but a delimited one's length may.
        if len(head) < PDU_HEADER_BYTES or head[0] > NEWEST_VERSION or settings.options.delimited:
            return False
        data, size = np.frombuffer(head, np.uint8), np.array([len(head)])
        return bool(are_dis(data, np.zeros(1, np.int64), size, size)[0])

    def walk(self, stretch: Stretch, settings: ReadSettings) -> Step:
        return _Pdus(stretch).step

    def decode(
        self, stretches: Sequence[Stretch], settings: ReadSettings
    ) -> tuple[pa.Table, list[Step]]:
        found = [_Pdus(stretch) for stretch in stretches]
        anchor = start_ns(settings)
        columns = []
        for n, (stretch, pdus) in enumerate(zip(stretches, found, strict=True)):
            count, index = len(pdus.starts), stretch.state.get("index", 0)
            if anchor is None and count and not index:
                stretch.diagnostics.warnings[NO_CLOCK] += 1
            time = (anchor or 0) // 10**6 + _to_ms(pdus.ticks)
            offset = stretch.offset + pdus.starts
            columns.append((np.full(count, n), offset, index + np.arange(count), time))
        payload = pa.concat_arrays([from_ranges(p.data, p.starts, p.lengths) for p in found])
        piece, offset, indexes, time = map(np.concatenate, zip(*columns, strict=True))
        return dis_packets(piece, offset, indexes, time, payload), [pdus.step for pdus in found]


def _to_ms(ticks: np.ndarray) -> np.ndarray:
    hours, rest = np.divmod(ticks, 1 << _HOUR_BITS)
    return hours * _HOUR_MS + ((rest * _HOUR_MS + (1 << _HOUR_BITS - 1)) >> _HOUR_BITS)


class _Pdus:
    """The whole PDUs of a stretch."""

    def __init__(self, stretch: Stretch) -> None:
        self.stretch = stretch
        self.data = np.frombuffer(stretch.data, np.uint8)
        self.lead = bytes(stretch.state.get("lead") or stretch.data[:2])
        self.starts, length = self._find()
        lengths = gather(self.data, self.starts + 8, ">u2").astype(np.int64)
        self.lengths = np.where(lengths == 0, length - self.starts, lengths)
        stamps = gather(self.data, self.starts + 4, ">u4").astype(np.int64) >> 1
        self.ticks = self._unwrap(stamps)
        state = stretch.state
        if len(stamps):
            index = state.get("index", 0) + len(stamps)
            clock = {"stamp": int(stamps[-1]), "ticks": int(self.ticks[-1])}
            state = {"index": index, "lead": list(self.lead), **clock}
        self.step = Step(length, state)

    def _unwrap(self, stamps: np.ndarray) -> np.ndarray:
        """Each step is taken the short way round the hour, since senders' clocks disagree."""
        state, half = self.stretch.state, 1 << _HOUR_BITS - 1
        steps = np.diff(stamps, prepend=state.get("stamp", stamps[:1]))
        return state.get("ticks", 0) + np.cumsum((steps + half) % (2 * half) - half)

    def _find(self) -> tuple[np.ndarray, int]:
        stretch, chain = self.stretch, Chain(self._measure, *self._guess())
        runs, at = [], 0
        while True:
            starts, at = chain.follow(at)
            runs.append(starts)
            byte = _NOT_ZERO.search(stretch.data, at)
            if byte is None:
                return np.concatenate(runs), len(stretch.data)
            if byte.start() > at:
                at = byte.start()
                continue
            resumed = None if self._is_unfinished(at) else self._after_damage(at)
            if resumed is None:
                return np.concatenate(runs), at
            stretch.reject(at, resumed, self._what_is_wrong(at))
            at = resumed

    def _guess(self) -> tuple[np.ndarray, np.ndarray]:
        if len(self.data) < MIN_GUESS_BYTES or not self._is_version(self.lead[0]):
            return NO_PLACES, NO_PLACES
        starts = find_pairs(self.data[:-PDU_HEADER_BYTES], self.lead, PDU_HEADER_BYTES)
        ends = starts + gather(self.data, starts + 8, ">u2")
        good = (ends - starts >= PDU_HEADER_BYTES) & (ends < len(self.data))
        good &= self.data[np.minimum(ends, len(self.data) - 1)] == self.lead[0]
        return starts[good], ends[good]

    def _is_version(self, byte: int) -> bool:
        return OLDEST_VERSION <= byte <= NEWEST_VERSION or byte == self.lead[0] > 0

    def _measure(self, at: int) -> int:
        data = self.stretch.data
        if at + PDU_HEADER_BYTES > len(data) or not self._is_version(data[at]):
            return 0
        length = data[at + 8] << 8 | data[at + 9]
        if length == 0 and self._may_be_lone(at) and self.stretch.ending is Ending.FINAL:
            return len(data)
        return at + length if PDU_HEADER_BYTES <= length <= len(data) - at else 0

    def _may_be_lone(self, at: int) -> bool:
        """A length of 0 means the rest of the datagram, which only a file of one can tell."""
        return self.stretch.offset + at == 0 and len(self.data) <= _MAX_PDU_BYTES

    def _is_unfinished(self, at: int) -> bool:
        """Whether more bytes could still make this a PDU."""
        header = self.stretch.data[at : at + PDU_HEADER_BYTES]
        if not self._is_version(header[0]):
            return False
        length = int.from_bytes(header[8:10])
        if len(header) < PDU_HEADER_BYTES or length >= PDU_HEADER_BYTES:
            return True
        return length == 0 and self._may_be_lone(at) and self.stretch.ending is Ending.OPEN

    def _after_damage(self, at: int) -> int | None:
        """Where the next standard PDU of the file's version and exercise starts, or the end.

        None if more bytes are needed to tell.
        """
        data = self.stretch.data
        header = re.compile(_STANDARD_HEADER % re.escape(self.lead), re.DOTALL)
        for match in header.finditer(data, at + 1):
            if self._measure(match.start()):
                return match.start()
            if self._is_unfinished(match.start()):
                break
        return len(data) if self.stretch.ending is Ending.FINAL else None

    def _what_is_wrong(self, at: int) -> str:
        data = self.stretch.data
        if not self._is_version(data[at]):
            return f"not a PDU: its version would be {data[at]}"
        length = int.from_bytes(data[at + 8 : at + 10])
        return f"the PDU declares {length} bytes, so there is no telling where it ends"
