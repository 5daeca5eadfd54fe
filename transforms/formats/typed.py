"""Rows of many shapes to one typed table, for Avro and Parquet."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from transforms.core import binary
from transforms.core.rows import RAW_JSON, SPARSE, Rows, marked
from transforms.formats import json_text

_EXACT_IN_DOUBLE_BITS = 53


def unify(schemas: Sequence[pa.Schema]) -> pa.Schema:
    """The schema that holds the rows of all, with fields matched by name at every depth.

    Numbers widen. A field whose types have none in common that is exact becomes JSON text.
    """
    return pa.schema(_unify_members(schemas))


def merge(rows: Rows, schema: pa.Schema) -> pa.Table:
    """The rows in position order, under a schema that `unify` made from theirs."""
    shapes = [shape for shape in rows.shapes if len(shape.table)]
    if not shapes:
        return schema.empty_table()
    order = np.empty(len(rows), np.int64)
    order[np.concatenate([shape.positions for shape in shapes])] = np.arange(len(rows))
    columns = []
    for field in schema:
        parts = [_column(shape.table, field) for shape in shapes]
        columns.append(parts[0] if len(parts) == 1 else pa.concat_arrays(parts).take(order))
    return pa.Table.from_arrays(columns, schema=schema)


def _unify_members(groups: Iterable[Iterable[pa.Field]]) -> list[pa.Field]:
    named: dict[str, list[pa.Field]] = {}
    for group in groups:
        for field in group:
            named.setdefault(field.name, []).append(field)
    # Which sparse fields a batch has depends on how the input was cut, so their order must not.
    sparse = sorted(n for n, fields in named.items() if all(marked(f, SPARSE) for f in fields))
    dense = [name for name in named if name not in sparse]
    return [_unify(name, named[name]) for name in dense + sparse]


def _unify(name: str, fields: list[pa.Field]) -> pa.Field:
    kinds = [field.type for field in fields if not pa.types.is_null(field.type)]
    kind = None if any(marked(field, RAW_JSON) for field in fields) else _common_type(kinds)
    return pa.field(name, pa.string(), metadata=RAW_JSON) if kind is None else pa.field(name, kind)


def _common_type(kinds: list[pa.DataType]) -> pa.DataType | None:
    if all(map(_is_text, kinds)):
        return pa.string()
    if all(map(json_text.is_binary, kinds)):
        return pa.binary()
    if all(map(pa.types.is_boolean, kinds)):
        return pa.bool_()
    if all(pa.types.is_integer(kind) or pa.types.is_floating(kind) for kind in kinds):
        return _common_number(kinds)
    if all(map(pa.types.is_struct, kinds)):
        members = _unify_members(kinds)
        return pa.struct(members) if members else None  # Parquet has no group without fields.
    if all(map(pa.types.is_map, kinds)):
        return pa.map_(pa.string(), _unify("value", [kind.item_field for kind in kinds]))
    if all(map(_is_list, kinds)):
        return pa.list_(_unify("item", [kind.value_field for kind in kinds]))
    return None


def _common_number(kinds: list[pa.DataType]) -> pa.DataType | None:
    widest = np.result_type(*(pa.array([], kind).to_numpy().dtype for kind in kinds))
    integer_bits = max((k.bit_width for k in kinds if pa.types.is_integer(k)), default=0)
    exact = widest.kind != "f" or integer_bits <= _EXACT_IN_DOUBLE_BITS
    return pa.from_numpy_dtype(widest) if exact else None


def _is_text(kind: pa.DataType) -> bool:
    if pa.types.is_dictionary(kind):
        return _is_text(kind.value_type)
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType) and (
        not pa.types.is_map(kind)
    )


def _column(table: pa.Table, wanted: pa.Field) -> pa.Array:
    place = table.schema.get_field_index(wanted.name)
    if place < 0:
        return pa.nulls(len(table), wanted.type)
    return _conform(binary.whole(table.column(place)), table.field(place), wanted)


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
        return array.cast(kind)
    mask = array.is_null() if array.null_count else None
    if pa.types.is_struct(kind):
        members = pa.Table.from_arrays(array.flatten(), schema=pa.schema(list(array.type)))
        columns = [_column(members, field) for field in kind]
        return pa.StructArray.from_arrays(columns, fields=list(kind), mask=mask)
    return _collection(array, kind, mask)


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
