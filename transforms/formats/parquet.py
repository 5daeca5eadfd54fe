"""Typed tables to a Parquet file."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from transforms.columns import binary
from transforms.formats import json_text, schemas, typed

GROUP_ROWS = 1 << 17
GROUP_FIXED_BYTES = 96 << 20
"""A row group has fewer rows if they would take more than this in memory with every column used."""
GROUP_BYTES = 32 << 20
"""It also ends with the row that takes its text, bytes and list items to this size."""
_DICTIONARY_BYTES = 64 << 10
"""Small, so that a column of distinct numbers soon stops paying for one."""


def write(schema: pa.Schema, tables: Iterable[pa.Table], stream: BinaryIO) -> None:
    """Writes tables from typed.merge, compacted or not. How they are cut changes no byte."""
    with pq.ParquetWriter(
        stream,
        schema,
        compression="snappy",
        store_schema=False,
        dictionary_pagesize_limit=_DICTIONARY_BYTES,
    ) as writer:
        for group in _groups(tables, schema):
            # Pages end where chunks do, so a group has to be one chunk.
            writer.write_table(typed.concat(group, schema), row_group_size=GROUP_ROWS)
            group.clear()


def _groups(tables: Iterable[pa.Table], schema: pa.Schema) -> Iterator[list[pa.Table]]:
    most = min(GROUP_ROWS, GROUP_FIXED_BYTES // _fixed_bytes(schema) + 1)
    group: list[pa.Table] = []
    size = rows = 0
    for table in tables:
        sizes = sum(map(_varying_bytes, table.columns), np.zeros(len(table), np.int64))
        offsets = np.concatenate(([0], np.cumsum(sizes)))
        start = 0
        while start < len(table):
            full = offsets[start] + GROUP_BYTES - size
            stop = min(int(np.searchsorted(offsets, full)), len(table), start + most - rows)
            group.append(table.slice(start, stop - start))
            size, rows, start = size + offsets[stop] - offsets[start], rows + stop - start, stop
            if size >= GROUP_BYTES or rows == most:
                yield group
                group, size, rows = [], 0, 0
    if group:
        yield group


def _fixed_bytes(fields: Iterable[pa.Field]) -> int:
    """The memory that a row takes even where it is null."""
    kinds = (field.type for field in schemas.leaf_fields(fields, in_lists=False))
    return sum(max(kind.bit_width // 8, 1) if pa.types.is_primitive(kind) else 4 for kind in kinds)


def _varying_bytes(column: pa.Array | pa.ChunkedArray) -> np.ndarray | int:
    """About how much more each value takes. It depends on the value alone, and a null has none."""
    array, kind = binary.whole(column), column.type
    if array.null_count == len(array) or pa.types.is_primitive(kind):
        return 0
    if pa.types.is_struct(kind):
        return sum(map(_varying_bytes, array.flatten()), 0)
    if not pa.types.is_nested(kind):
        return pc.binary_length(array).fill_null(0).to_numpy().astype(np.int64)
    items, counts = json_text.list_items(array)
    each = _varying_bytes(items) + _fixed_bytes([kind.field(0)])
    totals = np.concatenate(([0], np.cumsum(np.broadcast_to(each, len(items)))))
    return np.diff(totals[np.cumsum(counts)], prepend=0)
