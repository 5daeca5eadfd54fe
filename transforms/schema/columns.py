"""Raw columns, as a view gives them, to the columns of rows."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from google.protobuf.descriptor import Descriptor, FieldDescriptor

from transforms.columns import binary
from transforms.columns.rows import NO_FIELDS, RAW_JSON, SPARSE
from transforms.schema import arrays, reflection, scalars
from transforms.schema.arrays import Column
from transforms.schema.json_text import Messages, to_json


def sparse(column: Column) -> Column:
    return Column(column.values, {**(column.metadata or {}), **SPARSE})


def of_fields(
    fields: Iterable[FieldDescriptor], raw: pa.StructArray, messages: Messages
) -> dict[str, Column]:
    return {field.name: of_field(field, raw.field(field.name), messages) for field in fields}


def of_field(field: FieldDescriptor, raw: pa.Array, messages: Messages) -> Column:
    if reflection.is_map(field):
        return Column(_map(field.message_type, raw, messages))
    if field.is_repeated:
        offsets, items = arrays.items(raw)
        return Column(arrays.lists_of(offsets, of_values(field, items, messages)))
    column = of_values(field, raw, messages)
    return sparse(column) if reflection.in_oneof(field) else column


def of_values(field: FieldDescriptor, raw: pa.Array, messages: Messages) -> Column:
    """Single values of the field's type, even if the field repeats."""
    if field.message_type is not None:
        return of_messages(field.message_type, raw, messages)
    if field.enum_type is not None:
        name = partial(scalars.enum_name, field.enum_type)
        return Column(arrays.map_distinct(raw, name, pa.string()))
    return Column(scalars.text(raw) if field.type == field.TYPE_STRING else raw)


def of_messages(message: Descriptor, raw: pa.Array, messages: Messages) -> Column:
    if message.full_name == reflection.ANY and pa.types.is_struct(raw.type):
        url = binary.delimited(pc.struct_field(raw, "type_url").fill_null(""), b"\x0a")
        packed = binary.concat(url, binary.delimited(raw.field("value"), b"\x12"))
        raw = pc.if_else(raw.is_valid(), packed, None)
    if not pa.types.is_struct(raw.type):
        as_json = partial(to_json, message, messages=messages)
        marks = RAW_JSON if message.fields else RAW_JSON | NO_FIELDS
        return Column(arrays.map_distinct(raw, as_json, pa.string()), marks)
    if reflection.is_wrapper(message):
        return Column(pc.struct_field(raw, "value"))
    if message.full_name == reflection.TIMESTAMP:
        values = scalars.timestamp_text(*seconds_and_nanos(raw))
    elif message.full_name == reflection.DURATION:
        values = pa.array(scalars.duration_seconds(*seconds_and_nanos(raw)))
    else:
        return Column(arrays.struct_of(of_fields(message.fields, raw, messages), raw))
    return Column(pc.if_else(raw.is_valid(), values, None))


def seconds_and_nanos(raw: pa.StructArray) -> tuple[np.ndarray, np.ndarray]:
    seconds, nanos = (raw.field(name).fill_null(0).to_numpy() for name in ("seconds", "nanos"))
    return seconds, nanos.astype(np.int64)


def sorted_entries(raw: pa.Array) -> tuple[np.ndarray, pa.StructArray]:
    """The offsets and entries of maps, each in key order: protobuf keeps no order of its own."""
    offsets, entries = arrays.items(raw)
    keys = pa.table({"map": arrays.owners(offsets), "key": entries.field("key")})
    order = pc.sort_indices(keys, [("map", "ascending"), ("key", "ascending")])
    return offsets, entries.take(order)


def _map(entry: Descriptor, raw: pa.Array, messages: Messages) -> pa.MapArray:
    offsets, entries = sorted_entries(raw)
    values = of_values(entry.fields_by_name["value"], entries.field("value"), messages)
    keys = scalars.text(entries.field("key"))
    kind = pa.map_(pa.string(), values.field("value"))
    return pa.MapArray.from_arrays(pa.array(offsets, pa.int32()), keys, values.values, type=kind)
