"""Protobuf fields, a column at a time. Each function gives one field's bytes for every row."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms.columns import binary

_VARINT, _FIXED64, _DELIMITED, _FIXED32 = 0, 1, 2, 5
_EMPTY = pa.scalar(b"", pa.large_binary())


def _tag(field: int, wire_type: int) -> bytes:
    """Our field numbers are all under 16, and so take one byte."""
    return bytes([field << 3 | wire_type])


def records(rows: np.ndarray) -> pa.Array:
    """The bytes of each item of an array."""
    return binary.from_offsets(rows.view(np.uint8), np.arange(len(rows) + 1) * rows.itemsize)


def where(present: np.ndarray, column: pa.Array) -> pa.Array:
    """The column, with nothing in the other rows."""
    return column if present.all() else pc.if_else(pa.array(present), column, _EMPTY)


def integer(field: int, values: np.ndarray, optional: bool = False) -> pa.Array:
    column = binary.concat(_tag(field, _VARINT), binary.varints(values))
    return column if optional else where(values != 0, column)


def signed(field: int, values: np.ndarray) -> pa.Array:
    """An optional sint64."""
    whole = values.astype(np.int64)
    return integer(field, whole << 1 ^ whole >> 63, optional=True)


def _fixed(tag: bytes, kind: str, values: np.ndarray, optional: bool) -> pa.Array:
    rows = np.empty(len(values), [("tag", "S1"), ("value", kind)])
    rows["tag"], rows["value"] = tag, values
    return records(rows) if optional else where(rows["value"] != 0, records(rows))


def double(field: int, values: np.ndarray, optional: bool = False) -> pa.Array:
    return _fixed(_tag(field, _FIXED64), "<f8", values, optional)


def single(field: int, values: np.ndarray, optional: bool = False) -> pa.Array:
    return _fixed(_tag(field, _FIXED32), "<f4", values, optional)


def nested(field: int, *parts: bytes | pa.Array) -> pa.Array:
    """Text, bytes, or a message made of the given fields."""
    return binary.delimited(binary.concat(*parts), _tag(field, _DELIMITED))


def constant(field: int, text: str) -> bytes:
    """Text of under 128 bytes that is the same in every row."""
    data = text.encode()
    return _tag(field, _DELIMITED) + bytes([len(data)]) + data


def repeated(items: pa.Array, owner: np.ndarray, owners: np.ndarray) -> pa.Array:
    """For each of the sorted `owners`, its items end to end."""
    order = np.argsort(owner, kind="stable")
    data, offsets = binary.buffers(items.take(order))
    bounds = np.append(np.searchsorted(owner[order], owners), len(owner))
    return binary.from_offsets(data, offsets[bounds])
