"""Cuts up a batch that one large record has filled with many packets, such as a nested bundle."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms.capture.container import BATCH_BYTES
from transforms.diagnostics.totals import Diagnostics
from transforms.packets.sources import ConsumedRange

Batch = tuple[tuple[ConsumedRange, ...], pa.Table, dict[int, Diagnostics]]

_MOST_BYTES = 2 * BATCH_BYTES


def portions(batch: Batch) -> Iterator[Batch]:
    """Only the last has the diagnostics, and pieces that move their files' cursors."""
    pieces, packets, diagnostics = batch
    start = 0
    if packets["payload"].nbytes > _MOST_BYTES:
        ends = np.cumsum(pc.binary_length(packets["payload"]).to_numpy())
        starts = [0, *(np.flatnonzero(np.diff(ends // BATCH_BYTES)) + 1).tolist()]
        early = tuple(p._replace(end=p.start, last=False, pending=0, opening=None) for p in pieces)
        for first, stop in pairwise(starts):
            yield early, packets[first:stop], {}
        start = starts[-1]
    yield pieces, packets[start:], diagnostics
