"""Typed tables as Python named tuples, in the few types that every Beam SDK and sink can take."""

from __future__ import annotations

import keyword
from collections import namedtuple
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import accumulate, pairwise, repeat
from typing import Any, NamedTuple, Optional

import polars as pl
import pyarrow as pa

from transforms.columns import binary
from transforms.formats import json_text

_SCALARS = {
    pa.types.is_boolean: bool,
    pa.types.is_integer: int,
    pa.types.is_floating: float,
    pa.types.is_string: str,
    pa.types.is_binary: bytes,
}


@lru_cache(maxsize=4096)
def row_type(kind: pa.StructType) -> Any:
    """The NamedTuple for a struct, in which every field is optional."""
    fields = zip(_names(kind), (Optional[_hint(field.type)] for field in kind), strict=True)  # noqa: UP045
    made = NamedTuple("Row", list(fields))  # type: ignore[misc]
    made.__reduce__ = _reduce  # type: ignore[method-assign,assignment]
    return made


def _hint(kind: pa.DataType) -> Any:
    if pa.types.is_struct(kind):
        return row_type(kind)
    if pa.types.is_map(kind):
        return Mapping[str, Optional[_hint(kind.item_type)]]  # type: ignore[misc]  # noqa: UP045
    if pa.types.is_list(kind):
        return Sequence[Optional[_hint(kind.value_type)]]  # type: ignore[misc]  # noqa: UP045
    return next(hint for test, hint in _SCALARS.items() if test(kind))


def _names(kind: pa.StructType) -> list[str]:
    """A name that Python cannot take, such as `class` or `_id`, becomes `class_` or `id_`."""
    taken, names = {field.name for field in kind}, []
    for field in kind:
        name = field.name
        if keyword.iskeyword(name) or name.startswith("_") or not name.isidentifier():
            name = "".join(c if f"a{c}".isidentifier() else "_" for c in name).lstrip("_")
            name = (name if name.isidentifier() else f"f{name}") + "_"
            while name in taken:
                name += "_"
            taken.add(name)
        names.append(name)
    return names


def _reduce(row: Any) -> tuple[Any, ...]:
    """The class has no name to be imported by, and its annotations are too many to pickle."""
    return _unpickled, (row._fields, tuple(row))


def _unpickled(names: tuple[str, ...], values: tuple[Any, ...]) -> Any:
    return _plain_type(names)._make(values)


@cache
def _plain_type(names: tuple[str, ...]) -> Any:
    made = namedtuple("Row", names)  # type: ignore[misc]
    made.__reduce__ = _reduce  # type: ignore[method-assign,assignment]
    return made


def named_rows(table: pa.Table) -> list[Any]:
    """A `row_type` for each row of a table from formats.typed."""
    return list(_values(binary.whole(table.to_struct_array())))


def _values(array: pa.Array) -> Iterable[Any]:
    """Column by column, so that the many which are null throughout cost next to nothing."""
    kind = array.type
    if array.null_count == len(array):
        return repeat(None, len(array))
    if not pa.types.is_nested(kind):
        return _scalars(array)
    if array.null_count:
        present = iter(_values(array.drop_null()))
        return [next(present) if valid else None for valid in array.is_valid().to_pylist()]
    if pa.types.is_struct(kind):
        return map(row_type(kind)._make, zip(*map(_values, array.flatten()), strict=True))
    items, counts = json_text.list_items(array)
    ranges = pairwise(accumulate(counts.tolist(), initial=0))
    if pa.types.is_map(kind):
        pairs = list(zip(*map(_values, items.flatten()), strict=True))
        return [dict(pairs[start:stop]) for start, stop in ranges]
    values = list(_values(items))
    return [values[start:stop] for start, stop in ranges]


def _scalars(array: pa.Array) -> list[Any]:
    if array.type == pa.float32():  # by way of its text, so that 0.1 stays 0.1
        return pl.Series(array).cast(pl.String).cast(pl.Float64).to_list()
    if array.type == pa.uint64():  # Beam has no wider integer, so the bits are kept.
        array = array.view(pa.int64())
    return pl.Series(array).to_list()
