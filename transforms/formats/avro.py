"""Typed tables to an Avro container file.

Rows are encoded a column at a time. fastavro would take a Python dict for each, and Polars writes
neither maps nor unsigned numbers.
"""

from __future__ import annotations

import hashlib
import io
import itertools
import json
import re
from collections.abc import Iterable, Iterator
from types import SimpleNamespace
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
from fastavro.write import Writer

from transforms.columns import binary

BLOCK_BYTES = 1 << 20
"""A block ends with the row that takes it to this size, before compression."""

_NOT_IN_NAMES = re.compile(r"[^A-Za-z0-9_]")
_PRIMITIVES = {
    pa.bool_(): "boolean",
    pa.uint32(): "long",
    pa.int64(): "long",
    pa.uint64(): {"type": "bytes", "logicalType": "decimal", "precision": 20, "scale": 0},
    pa.float32(): "float",
    pa.float64(): "double",
    pa.string(): "string",
    pa.binary(): "bytes",
} | dict.fromkeys([pa.int8(), pa.uint8(), pa.int16(), pa.uint16(), pa.int32()], "int")


def write(schema: pa.Schema, encoded: Iterable[pa.Array], stream: BinaryIO) -> None:
    """Writes rows that avro_rows.encode made under `schema`. How they are cut changes no byte."""
    declared = _record(schema, "Row", set())
    sync = hashlib.sha256(json.dumps(declared).encode()).digest()[:16]
    writer = Writer(stream, declared, "deflate", sync_marker=sync, compression_level=1)
    for count, block in _blocks(map(binary.buffers, encoded)):
        writer.write_block(SimpleNamespace(num_records=count, bytes_=io.BytesIO(block)))


def _blocks(encoded: Iterable[tuple[np.ndarray, np.ndarray]]) -> Iterator[tuple[int, bytearray]]:
    """Rows, as their bytes and offsets, to each block's row count and bytes."""
    count, block = 0, bytearray()
    for data, offsets in encoded:
        start, rows = 0, len(offsets) - 1
        while start < rows:
            full = offsets[start] + BLOCK_BYTES - len(block)
            stop = min(int(np.searchsorted(offsets, full)), rows)
            block += data[offsets[start] : offsets[stop]].data
            count, start = count + stop - start, stop
            if len(block) >= BLOCK_BYTES:
                yield count, block
                count, block = 0, bytearray()
    if count:
        yield count, block


def _record(fields: Iterable[pa.Field], name: str, records: set[str]) -> dict[str, Any]:
    """`records` has the names that other record types have taken."""
    name, fields = _unused(name, records), list(fields)
    taken = {field.name for field in fields if field.name == _legal(field.name)}
    members = []
    for field in fields:
        legal = _legal(field.name)
        member: dict[str, Any] = {"name": field.name}
        if legal != field.name:
            member = {"name": _unused(legal, taken), "doc": field.name}
        kind = _nullable(field.type, f"{name}_{member['name']}", records)
        members.append(member | {"type": kind, "default": None})
    return {"type": "record", "name": name, "fields": members}


def _nullable(kind: pa.DataType, name: str, records: set[str]) -> list[Any]:
    if pa.types.is_struct(kind):
        return ["null", _record(kind, name, records)]
    if pa.types.is_map(kind):
        return ["null", {"type": "map", "values": _nullable(kind.item_type, name, records)}]
    if pa.types.is_list(kind):
        return ["null", {"type": "array", "items": _nullable(kind.value_type, name, records)}]
    return ["null", _PRIMITIVES[kind]]


def _legal(name: str) -> str:
    name = _NOT_IN_NAMES.sub("_", name)
    return name if name and not name[0].isdigit() else f"_{name}"


def _unused(stem: str, taken: set[str]) -> str:
    """`stem`, with a number if it needs one. Adds the result to `taken`."""
    names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
    name = next(name for name in names if name not in taken)
    taken.add(name)
    return name
