"""Cuts observations by time and by key, for a fold whose states go through the shuffle."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa

from transforms.fold.state import Partial, State

SHARDS = 8
"""How many workers can share one window."""


def by_interval(table: pa.Table, length_us: int, offset_us: int) -> Iterator[tuple[int, pa.Table]]:
    """The observations of each interval that has any, after its start in Unix microseconds."""
    most = (1 << 62) // 1000
    numbers = (table["time_ms"].to_numpy().clip(-most, most) * 1000 - offset_us) // length_us
    order = np.argsort(numbers, kind="stable")
    found, starts = np.unique(numbers[order], return_index=True)
    for number, (start, stop) in zip(found.tolist(), pairwise([*starts, len(order)]), strict=True):
        yield number * length_us + offset_us, table.take(order[start:stop])


def by_key(state: State) -> Iterator[tuple[int, Partial]]:
    """Each shard that has any of the state's keys. A key's shard depends on the key alone."""
    shards = np.array([zlib.crc32(key) % SHARDS for key in state.keys.to_pylist()])
    for shard in np.unique(shards).tolist():
        parts = (rows.where(shards[rows.entity] == shard) for rows in (state.latest, state.history))
        yield shard, Partial(*(rows.table for rows in parts))
