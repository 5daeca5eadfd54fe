"""Where a stretch's first packet ends. Files that are equal up to there hold the same capture."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from transforms.capture.container import Container, Step, Stretch


def openings(
    container: Container, stretches: Sequence[Stretch], steps: Sequence[Step], packets: pa.Table
) -> Iterator[tuple[int, bytes]]:
    """For each stretch that gave packets: its index, and its bytes to the end of the first."""
    offsets = packets["offset"].to_numpy()
    bounds = np.searchsorted(packets["piece"].to_numpy(), np.arange(len(stretches) + 1)).tolist()
    for n, (stretch, step) in enumerate(zip(stretches, steps, strict=True)):
        own = offsets[bounds[n] : bounds[n + 1]] - stretch.offset
        if not len(own):
            continue
        start = max(int(own[0]), 0)  # A fragmented datagram may have begun in an earlier stretch.
        end = int(own.min(where=own > start, initial=step.length))
        if container.has_other_traffic:
            payload = packets["payload"][bounds[n]].as_py()
            if (found := stretch.data.find(payload, start, end)) >= 0:
                end = found + len(payload)
        yield n, stretch.data[:end]
