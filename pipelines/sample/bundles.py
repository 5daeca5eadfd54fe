"""Writes packets as DataPacketBundle files, each a stretch of one origin's time."""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from pipelines.sample import wire
from pipelines.sample.exercise import START_UNIX_MS, Exercise, Packets
from pipelines.sample.pdu import DATAGRAM
from transforms.columns import binary

NAME_PATTERN = r"sample-\d{5,}\.pb"

_LATE_EVERY = 5  # chunks
_LATENESS = 1.5  # of a chunk's length, so that it follows its successor


class _Chunks:
    """The cut into files. Origins share a lane only if there are fewer chunks than origins."""

    def __init__(self, exercise: Exercise) -> None:
        options = exercise.options
        self._duration_ms = exercise.duration_ms
        self._lanes = min(options.chunks, options.origins)
        number = np.arange(options.chunks)
        turn, lane = np.divmod(number, self._lanes)
        self._in_lane = np.bincount(lane)
        length_ms = exercise.duration_ms / self._in_lane[lane]
        self.end_ms = np.ceil((turn + 1) * length_ms).astype(np.int64)
        late = (turn + 2 * lane) % _LATE_EVERY == 0
        arrival = (turn + _LATENESS * late * (not options.in_order)) * length_ms
        places = np.argsort(np.argsort(arrival, kind="stable"))
        digits = max(5, len(str(options.chunks)))
        self.names = [f"sample-{place + 1:0{digits}}.pb" for place in places.tolist()]

    def of(self, time_ms: np.ndarray, origin: np.ndarray) -> np.ndarray:
        lane = origin % self._lanes
        return time_ms * self._in_lane[lane] // self._duration_ms * self._lanes + lane


def write_bundles(folder: str, exercise: Exercise, windows: Iterable[list[Packets]]) -> list[str]:
    """Fills an empty folder, and returns the files' names in order."""
    chunks = _Chunks(exercise)
    random = np.random.default_rng(exercise.options.seed)
    uuids = pa.array(str(uuid.UUID(bytes=random.bytes(16), version=4)) for _ in exercise.origins)

    def append(fields: pa.Array, numbers: np.ndarray) -> None:
        data, offsets = binary.buffers(fields)
        for number, start, end in zip(numbers, offsets[:-1], offsets[1:], strict=True):
            with open(os.path.join(folder, chunks.names[number]), "ab") as stream:
                stream.write(data[start:end].data)

    for window in windows:
        time_ms = np.concatenate([packets.time_ms for packets in window])
        chunk = chunks.of(time_ms, np.concatenate([packets.origin for packets in window]))
        fields = pa.concat_arrays([_envelopes(packets, uuids) for packets in window])
        order, present = np.argsort(time_ms, kind="stable"), np.unique(chunk)
        append(wire.repeated(fields.take(order), chunk[order], present), present)
    append(wire.integer(5, START_UNIX_MS + chunks.end_ms), np.arange(len(chunks.names)))
    return sorted(chunks.names)


def _envelopes(packets: Packets, uuids: pa.Array) -> pa.Array:
    """Each packet as an item of DataPacketBundle.packets."""
    message = wire.nested(1, packets.payload) if packets.type == DATAGRAM else packets.payload
    type_url = wire.constant(1, f"type.googleapis.com/capture.v1.{packets.type}")
    return wire.nested(
        4,
        wire.integer(1, START_UNIX_MS + packets.time_ms),
        wire.nested(2, uuids).take(packets.origin),
        wire.nested(3, type_url, wire.nested(2, message)),
    )
