"""Joins IP fragments. Those still waiting travel in the cursor, so a cut never parts them."""

from __future__ import annotations

import base64
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

TIMEOUT_MS = 30_000  # Linux's own. An IPv4 sender reuses its 16-bit ids.
MAX_WAITING_BYTES = 8 << 20  # Twice what Linux holds for all senders together.
MAX_WAITING_FRAGMENTS = 16_384
MAX_DATAGRAM_BYTES = 0xFFFF
_MAX_FRAGMENTS = 256  # of one datagram: 65,535 bytes over a link that carries 256 at a time


@dataclass(slots=True)
class Datagram:
    """`offset` and `time_ms` are those of the fragment that came first."""

    offset: int
    time_ms: int
    size: int | None = None
    """Known once the last fragment is there."""
    parts: dict[int, bytes] = field(default_factory=dict)
    held: int = 0

    def start(self) -> bytes:
        """The bytes up to the first gap."""
        joined = b""
        for position in sorted(self.parts):
            if position > len(joined):
                break
            joined += self.parts[position][len(joined) - position :]
        return joined

    def received(self) -> bytes:
        return b"".join(self.parts[position] for position in sorted(self.parts))


class Reassembly:
    def __init__(self, saved: list[Any]) -> None:
        self.abandoned: list[Datagram] = []
        self._waiting: OrderedDict[bytes, Datagram] = OrderedDict()
        self._bytes = self._fragments = 0
        for key, offset, time_ms, size, texts in saved:
            parts = {position: base64.b64decode(text) for position, text in texts}
            held = sum(map(len, parts.values()))
            self._waiting[bytes.fromhex(key)] = Datagram(offset, time_ms, size, parts, held)
            self._bytes, self._fragments = self._bytes + held, self._fragments + len(parts)

    def saved(self) -> list[Any]:
        """What is waiting, as JSON."""
        return [
            [key.hex(), d.offset, d.time_ms, d.size, list(_as_text(d.parts))]
            for key, d in self._waiting.items()
        ]

    def waiting(self) -> list[Datagram]:
        return list(self._waiting.values())

    def add(
        self, key: bytes, offset: int, time_ms: int, position: int, data: bytes, size: int | None
    ) -> bytes | None:
        """The whole datagram, if this fragment completes it. Only the last one has a `size`."""
        datagram = self._datagram_for(key, offset, time_ms, position, data)
        if position not in datagram.parts:
            datagram.parts[position] = data
            datagram.held += len(data)
            self._bytes, self._fragments = self._bytes + len(data), self._fragments + 1
        if size is not None:
            datagram.size = size
        if datagram.size is not None and datagram.held >= datagram.size:
            whole = datagram.start()
            if len(whole) >= datagram.size:
                self._remove(key)
                return whole[: datagram.size]
        if datagram.held > 2 * MAX_DATAGRAM_BYTES or len(datagram.parts) > _MAX_FRAGMENTS:
            self._abandon(key)
        while self._bytes > MAX_WAITING_BYTES or self._fragments > MAX_WAITING_FRAGMENTS:
            self._abandon(next(iter(self._waiting)))
        return None

    def _datagram_for(
        self, key: bytes, offset: int, time_ms: int, position: int, data: bytes
    ) -> Datagram:
        known = self._waiting.get(key)
        if known is not None:
            # Other bytes in the same place belong to a new datagram that has the same id.
            in_time = abs(time_ms - known.time_ms) <= TIMEOUT_MS
            if in_time and known.parts.get(position, data) == data:
                return known
            self._abandon(key)
        while self._waiting:
            oldest, first = next(iter(self._waiting.items()))
            if time_ms - first.time_ms <= TIMEOUT_MS:
                break
            self._abandon(oldest)
        self._waiting[key] = Datagram(offset, time_ms)
        return self._waiting[key]

    def _abandon(self, key: bytes) -> None:
        self.abandoned.append(self._remove(key))

    def _remove(self, key: bytes) -> Datagram:
        datagram = self._waiting.pop(key)
        self._bytes -= datagram.held
        self._fragments -= len(datagram.parts)
        return datagram


def _as_text(parts: dict[int, bytes]) -> Iterator[list[Any]]:
    return ([position, base64.b64encode(data).decode()] for position, data in parts.items())
