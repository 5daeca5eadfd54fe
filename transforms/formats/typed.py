"""Rows of many shapes under one typed schema.

A schema has a place for all that could occur, and most rows use little of it. The columns that no
row uses share one buffer of nulls, so they cost neither time nor memory.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from transforms.columns import binary
from transforms.columns.rows import RAW_JSON, Rows, marked
from transforms.formats import json_text

Sources = dict[int, tuple[pa.Field, pa.Array]]
"""One column's values, by the number of each table that has any."""


def merge(rows: Rows, schema: pa.Schema) -> pa.Table:
    """The rows in position order, under their target's schema."""
    tables = [shape.table for shape in rows.shapes]
    return _Merge([shape.positions for shape in rows.shapes]).table(tables, schema)


def concat(tables: Sequence[pa.Table], schema: pa.Schema) -> pa.Table:
    """The tables end to end in one chunk, under a schema that has a place for all their values."""
    ends = np.cumsum([len(table) for table in tables])
    positions = [np.arange(end - len(table), end) for table, end in zip(tables, ends, strict=True)]
    return _Merge(positions).table(tables, schema)


def compact(table: pa.Table) -> pa.Table:
    """The table less the fields that are null throughout, which `concat` puts back."""
    return pa.Table.from_struct_array(_compact(binary.whole(table.to_struct_array())))


def _compact(array: pa.Array) -> pa.Array:
    if not pa.types.is_struct(array.type):
        return array
    members = [(field, array.field(n)) for n, field in enumerate(array.type)]
    # A struct needs one field, to have a length.
    used = [pair for pair in members if pair[1].null_count < len(array)] or members[:1]
    columns = [_compact(values) for _, values in used]
    fields = [field.with_type(c.type) for (field, _), c in zip(used, columns, strict=True)]
    mask = array.is_null() if array.null_count else None
    return pa.StructArray.from_arrays(columns, fields=fields, mask=mask)


class _Merge:
    """Puts each table's rows at its positions, one column at a time."""

    def __init__(self, positions: Sequence[np.ndarray]) -> None:
        self._positions = positions
        self._length = sum(map(len, positions))
        self._indexes: dict[tuple[int, ...], pa.Array | None] = {}

    def table(self, tables: Sequence[pa.Table], schema: pa.Schema) -> pa.Table:
        members = {
            n: list(zip(table.schema, map(binary.whole, table.columns), strict=True))
            for n, table in enumerate(tables)
        }
        columns = self._members(members, pa.nulls(self._length, pa.struct(schema)))
        return pa.Table.from_arrays(columns, schema=schema)

    def struct(self, sources: Sources, blank: pa.StructArray) -> pa.StructArray:
        """`blank` has the wanted type and length, and is all null."""
        members = {n: list(zip(a.type, a.flatten(), strict=True)) for n, (_, a) in sources.items()}
        absent = self._placed({n: array.is_null() for n, (_, array) in sources.items()})
        absent = absent.fill_null(True)
        mask = absent if absent.true_count else None
        return pa.StructArray.from_arrays(self._members(members, blank), type=blank.type, mask=mask)

    def _members(
        self, members: dict[int, list[tuple[pa.Field, pa.Array]]], blank: pa.StructArray
    ) -> list[pa.Array]:
        named: dict[str, Sources] = {}
        for number, own in members.items():
            for field, values in own:
                if values.null_count < len(values):
                    named.setdefault(field.name, {})[number] = field, values
        columns = [
            self._column(named.pop(field.name, {}), field, blank.field(n))
            for n, field in enumerate(blank.type)
        ]
        if named:
            raise AssertionError(f"the schema has no place for {sorted(named)}")
        return columns

    def _column(self, sources: Sources, wanted: pa.Field, blank: pa.Array) -> pa.Array:
        if not sources:
            return blank
        if pa.types.is_struct(wanted.type):
            return self.struct(sources, blank)
        return self._placed({n: _conform(a, given, wanted) for n, (given, a) in sources.items()})

    def _placed(self, arrays: dict[int, pa.Array]) -> pa.Array:
        """The values at their tables' positions, and null at those of the other tables."""
        numbers, parts = tuple(arrays), list(arrays.values())
        if numbers not in self._indexes:
            self._indexes[numbers] = self._index(numbers)
        values = parts[0] if len(parts) == 1 else pa.concat_arrays(parts)
        index = self._indexes[numbers]
        return values if index is None else pc.take(values, index, boundscheck=False)

    def _index(self, numbers: tuple[int, ...]) -> pa.Array | None:
        """None where these tables, end to end, are already all the rows in order."""
        taken = np.concatenate([self._positions[n] for n in numbers])
        if len(taken) == self._length and (taken[1:] > taken[:-1]).all():
            return None
        places = np.full(self._length, -1, np.int32)
        places[taken] = np.arange(len(taken))
        return pa.array(places, mask=places < 0)


def _conform(array: pa.Array, given: pa.Field, wanted: pa.Field) -> pa.Array:
    kind = wanted.type
    if array.null_count == len(array):
        return pa.nulls(len(array), kind)
    if marked(wanted, RAW_JSON) and not marked(given, RAW_JSON):
        text = json_text.values(array)
        return pc.if_else(pc.equal(text, "null"), None, text).cast(kind)
    if pa.types.is_floating(kind):
        return _finite(array, kind)
    if not pa.types.is_nested(kind):
        return array if array.type == kind else array.cast(kind)
    if pa.types.is_struct(kind):
        alone = _Merge([np.arange(len(array))])
        return alone.struct({0: (given, array)}, pa.nulls(len(array), kind))
    return _collection(array, kind, array.is_null() if array.null_count else None)


def _collection(array: pa.Array, kind: pa.DataType, mask: pa.Array | None) -> pa.Array:
    items, counts = json_text.list_items(array)
    offsets = pa.array(np.concatenate(([0], np.cumsum(counts))), pa.int32())
    if not pa.types.is_map(kind):
        items = _conform(items, array.type.value_field, kind.value_field)
        return pa.ListArray.from_arrays(offsets, items, type=kind, mask=mask)
    keys, values = items.flatten()
    values = _conform(values, array.type.item_field, kind.item_field)
    return pa.MapArray.from_arrays(offsets, keys.cast(pa.string()), values, type=kind, mask=mask)


def _finite(array: pa.Array, kind: pa.DataType) -> pa.Array:
    """Numbers as JSON has them: NaN and infinity are null, and a float32 0.1 widens to 0.1."""
    if array.type == pa.float32() and kind == pa.float64():
        array = pl.Series(array).cast(pl.String).cast(pl.Float64).to_arrow()
    array = array.cast(kind)
    finite = pc.is_finite(array)
    return array if pc.all(finite).as_py() else pc.if_else(finite, array, None)
