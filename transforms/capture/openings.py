"""Finds each stretch's first packet, by which a file is known as one capture and not another."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from transforms.capture.container import Container, Step, Stretch
from transforms.packets.fingerprints import Prefix


def openings(
    container: Container, stretches: Sequence[Stretch], steps: Sequence[Step], packets: pa.Table
) -> Iterator[tuple[int, bytes, int]]:
    """For each stretch with a packet: its index, its bytes to that one's end, and its checksum."""
    offsets = packets["offset"].to_numpy()
    columns = [packets[name] for name in ("timestamp_ms", "origin", "payload")]
    bounds = np.searchsorted(packets["piece"].to_numpy(), np.arange(len(stretches) + 1)).tolist()
    for n, (stretch, step) in enumerate(zip(stretches, steps, strict=True)):
        own = offsets[bounds[n] : bounds[n + 1]] - stretch.offset
        if not len(own):
            continue
        start = max(int(own[0]), 0)  # A fragmented datagram may have begun in an earlier stretch.
        end = int(own.min(where=own > start, initial=step.length))
        time, origin, payload = (column[bounds[n]].as_py() for column in columns)
        if container.has_other_traffic and (found := stretch.data.find(payload, start, end)) >= 0:
            end = found + len(payload)
        checksum = Prefix().extended(ascii((time, origin)).encode()).extended(payload).crc
        yield n, stretch.data[:end], checksum
