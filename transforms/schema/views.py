"""Payloads to raw Arrow columns, through a plainer message with the same wire form.

In a view, enums are int32, maps are lists of entries, and well-known types are ordinary messages.
A message that has no fixed columns (it is recursive, empty or free-form) stays as its bytes.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import Any

import ptars
import pyarrow as pa
from google.protobuf import descriptor_pb2, descriptor_pool
from google.protobuf.descriptor import Descriptor, FieldDescriptor

from transforms.columns import binary
from transforms.errors import ConfigError
from transforms.schema.reflection import is_map, is_standard

MAX_DEPTH = 12
MAX_FIELDS = 5000
"""A view is made shallower until it has no more: messages that refer to each other multiply."""

_FREE_FORM = "google/protobuf/struct.proto"


def read(
    message: Descriptor,
    payloads: pa.Array | pa.ChunkedArray,
    fields: Iterable[str] | None = None,
    depth: int = MAX_DEPTH,
) -> pa.StructArray:
    """A struct for each payload, of the named fields or all. Payloads must have been checked.

    Messages more than `depth` levels down stay as bytes. A null payload gives a null.
    """
    payloads = binary.whole(payloads)
    wanted = message.fields_by_name if fields is None else set(fields)
    names = tuple(field.name for field in message.fields if field.name in wanted)
    if not names:
        return pa.repeat(pa.scalar({}, pa.struct([])), len(payloads))
    batch = _handler(message, names, depth).array_to_record_batch(_narrow(payloads))
    mask = payloads.is_null() if payloads.null_count else None
    return pa.StructArray.from_arrays(batch.columns, batch.schema.names, mask=mask)


def _narrow(payloads: pa.Array) -> pa.Array:
    """With the 32-bit offsets that ptars needs."""
    return payloads.cast(pa.binary()) if len(payloads) else pa.array([], pa.binary())


@cache
def _handler(message: Descriptor, names: tuple[str, ...], depth: int) -> Any:
    fields = [message.fields_by_name[name] for name in names]
    while depth and _exceeds(fields, (message,), depth):
        depth -= 1
    file = descriptor_pb2.FileDescriptorProto(name="view.proto", syntax="proto3")
    root = _add_message(file, fields, (message,), depth)
    built = descriptor_pool.DescriptorPool().AddSerializedFile(file.SerializeToString())
    return ptars.HandlerPool([built]).get_for_message(built.message_types_by_name[root])


def has_columns(message: Descriptor) -> bool:
    if not message.fields or message.file.name == _FREE_FORM:
        return False
    return all(field.type != field.TYPE_GROUP for field in message.fields)


def _opens(field: FieldDescriptor, parents: tuple[Descriptor, ...], depth: int) -> bool:
    """Whether the field's message gets columns of its own."""
    inner = field.message_type
    if inner is None or is_map(field):
        return inner is not None
    if inner in parents or not has_columns(inner):
        return False
    return len(parents) <= depth or (is_standard(inner) and len(inner.fields) <= 2)


def _exceeds(
    fields: Iterable[FieldDescriptor], parents: tuple[Descriptor, ...], depth: int
) -> bool:
    stack = [(field, parents) for field in fields]
    for _ in range(MAX_FIELDS):
        if not stack:
            return False
        field, above = stack.pop()
        if _opens(field, above, depth):
            stack += [(f, (*above, field.message_type)) for f in field.message_type.fields]
    return True


def _add_message(
    file: Any, fields: Iterable[FieldDescriptor], parents: tuple[Descriptor, ...], depth: int
) -> str:
    view = file.message_type.add(name=f"View{len(file.message_type)}")
    for field in fields:
        copy = view.field.add(
            name=field.name,
            json_name=f"f{field.number}",
            number=field.number,
            type=_plain_type(field),
            label=field.LABEL_REPEATED if field.is_repeated else field.LABEL_OPTIONAL,
        )
        if _opens(field, parents, depth):
            inner = field.message_type
            copy.type = field.TYPE_MESSAGE
            copy.type_name = "." + _add_message(file, inner.fields, (*parents, inner), depth)
        elif field.has_presence:
            copy.proto3_optional = True
            copy.oneof_index = len(view.oneof_decl)
            view.oneof_decl.add(name=f"_{field.number}")
    return view.name


def _plain_type(field: FieldDescriptor) -> int:
    if field.type == field.TYPE_GROUP:
        raise ConfigError(
            f"{field.full_name} is a proto2 group, which cannot be a column. "
            "Remove it from the schema to read the other fields."
        )
    if field.type == field.TYPE_ENUM:
        return field.TYPE_INT32
    if field.type == field.TYPE_MESSAGE:
        return field.TYPE_BYTES
    if field.type == field.TYPE_STRING and not _checks_text(field.file):
        return field.TYPE_BYTES
    return field.type


@cache
def _checks_text(file: Any) -> bool:
    """Whether `protobuf` is sure to refuse a string that is not UTF-8."""
    return descriptor_pb2.FileDescriptorProto.FromString(file.serialized_pb).syntax == "proto3"
