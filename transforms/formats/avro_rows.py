"""Columns to Avro's binary encoding, in which every value is a union of null and its type."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms.columns import binary
from transforms.columns.rows import Rows
from transforms.formats import json_text, typed

Part: TypeAlias = bytes | pa.Array
"""What every row has next, or what each has."""

_NULL, _PRESENT = b"\x00", b"\x02"  # the union's branches 0 and 1
_END_OF_ITEMS = b"\x00"
_UINT64_HEAD = b"\x12\x00"  # a decimal of nine bytes, whose first keeps the sign positive


def encode(rows: Rows, schema: pa.Schema) -> pa.Array:
    """Each row's bytes, in position order.

    A shape is encoded by itself, since the fields that it lacks are then one run of constants.
    """
    tables = (typed.concat([shape.table], schema) for shape in rows.shapes)
    encoded = [_join(_members(map(binary.whole, t.columns)), len(t)) for t in tables]
    return pa.concat_arrays(encoded).take(rows.order()) if len(encoded) > 1 else encoded[0]


def longs(values: np.ndarray) -> pa.Array:
    """Zig-zag varints."""
    wide = values.astype(np.int64, copy=False)
    zigzag = ((wide << 1) ^ (wide >> 63)).view(np.uint64)
    return _fixed(zigzag, "u1") if zigzag.max(initial=0) < 0x80 else binary.varints(zigzag)


def _members(columns: Iterable[pa.Array]) -> Iterator[Part]:
    for column in columns:
        yield from _nullable(column)


def _nullable(array: pa.Array) -> Iterator[Part]:
    if array.null_count == len(array):
        yield _NULL
    elif not array.null_count:
        yield _PRESENT
        yield from _values(array)
    else:
        present = array.drop_null()
        encoded = _join([_PRESENT, *_values(present)], len(present))
        choices = pa.concat_arrays([pa.array([_NULL], pa.large_binary()), encoded])
        valid = array.is_valid().to_numpy(zero_copy_only=False)
        yield choices.take(np.cumsum(valid) * valid)


def _values(array: pa.Array) -> Iterable[Part]:
    """Of an array with no nulls."""
    kind = array.type
    if pa.types.is_struct(kind):
        return _members(array.flatten())
    if pa.types.is_nested(kind):
        return _collection(array)
    if kind in (pa.string(), pa.binary()):
        return [longs(pc.binary_length(array).to_numpy()), array]
    numbers = array.to_numpy(zero_copy_only=False)
    if kind == pa.uint64():
        return [_UINT64_HEAD, _fixed(numbers, ">u8")]
    if pa.types.is_integer(kind):
        return [longs(numbers)]
    return [_fixed(numbers, numbers.dtype.newbyteorder("<"))]


def _collection(array: pa.Array) -> list[Part]:
    """One block of items and an empty one. With no items, the first is the empty one."""
    items, counts = json_text.list_items(array)
    if not len(items):
        return [_END_OF_ITEMS]
    if pa.types.is_map(array.type):
        keys, values = items.flatten()
        encoded = _join([*_values(keys), *_nullable(values)], len(items))
    else:
        encoded = _join(_nullable(items), len(items))
    data, offsets = binary.buffers(encoded)
    bodies = binary.from_offsets(data, offsets[np.concatenate(([0], np.cumsum(counts)))])
    ends = binary.from_offsets(
        _END_OF_ITEMS * len(counts), np.concatenate(([0], np.cumsum(counts > 0)))
    )
    return [longs(counts), bodies, ends]


def _fixed(values: np.ndarray, dtype: str | np.dtype) -> pa.Array:
    packed = np.ascontiguousarray(values, dtype)
    return binary.from_offsets(packed.view(np.uint8), np.arange(len(packed) + 1) * packed.itemsize)


def _join(parts: Iterable[Part], length: int) -> pa.Array:
    merged: list[Part] = []
    for constant, group in groupby(parts, lambda part: isinstance(part, bytes)):
        run = list(group)
        merged += [b"".join(run)] if constant else run
    if all(isinstance(part, bytes) for part in merged):
        return pa.repeat(pa.scalar(b"".join(merged), pa.large_binary()), length)
    return binary.concat(*merged)
