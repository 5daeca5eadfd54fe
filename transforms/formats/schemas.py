"""The one Arrow schema that holds rows of many shapes, for the typed formats."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from transforms.columns.rows import RAW_JSON, SPARSE, marked

_EXACT_IN_DOUBLE_BITS = 53


def unify(schemas: Iterable[Iterable[pa.Field]]) -> pa.Schema:
    """The schema that holds the rows of all, with fields matched by name at every depth.

    Numbers widen. A field whose types have none in common that is exact becomes JSON text.
    """
    return pa.schema(_unify_members(schemas))


def leaf_fields(fields: Iterable[pa.Field], in_lists: bool = True) -> Iterator[pa.Field]:
    """The fields that hold no others, at every depth. Without `in_lists`, a list or map is one."""
    for field in fields:
        kind = field.type
        if pa.types.is_struct(kind) or (in_lists and pa.types.is_nested(kind)):
            yield from leaf_fields(map(kind.field, range(kind.num_fields)), in_lists)
        else:
            yield field


def _unify_members(groups: Iterable[Iterable[pa.Field]]) -> list[pa.Field]:
    named: dict[str, list[pa.Field]] = {}
    for group in groups:
        for field in group:
            named.setdefault(field.name, []).append(field)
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
    if all(map(_is_binary, kinds)):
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


def _is_binary(kind: pa.DataType) -> bool:
    return kind in (pa.binary(), pa.large_binary()) or pa.types.is_fixed_size_binary(kind)


def _is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType) and (
        not pa.types.is_map(kind)
    )
