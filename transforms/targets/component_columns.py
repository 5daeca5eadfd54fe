"""The typed form of component_data: one struct with the fields of every type of component."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import pyarrow as pa

from transforms.columns.rows import NO_FIELDS, RAW_JSON, marked
from transforms.formats import json_text, schemas
from transforms.schema.possible import UNLIKELY
from transforms.schema.reflection import OURS
from transforms.targets.variants import Variant

AS_JSON = pa.field("as_json", pa.string(), metadata=RAW_JSON)
"""Holds the whole of a component whose type has no columns of its own."""


class ComponentColumns:
    """Decides, from the possible members of a component alone, which types get columns."""

    def __init__(self, members: Iterable[pa.Field], open_ended: bool) -> None:
        """With `open_ended`, the members are all that an Any could hold, and most never occur.

        Such a type must not turn a column of our own components into text, as a clash would.
        """
        self._members = [field for field in members if not marked(field, NO_FIELDS)]
        typed = [f for f in self._members if not marked(f, RAW_JSON) and not marked(f, UNLIKELY)]
        ours = [f for f in typed if open_ended and f.name in OURS["Component"].fields_by_name]
        self._typed = {f.name: f for f in typed if f in ours or not _clashes(f, ours)}

    def possible(self) -> list[Variant]:
        """Variants with no items, whose columns together hold those of any that was `fitted`."""
        fields = list(self._typed.values())
        if len(fields) < len(self._members):
            fields.append(pa.field("", pa.string(), metadata=RAW_JSON))
        return [self.fitted(Variant.of_no_items(field)) for field in fields]

    def fitted(self, variant: Variant) -> Variant:
        """The variant, as JSON text if its type has no columns."""
        field, values = variant.field, variant.values
        if field is None or field.name in self._typed or marked(field, NO_FIELDS):
            return variant
        text = (values if marked(field, RAW_JSON) else json_text.values(values)).cast(pa.string())
        if not self._typed:
            return replace(variant, field=AS_JSON.with_name(field.name), values=text)
        wrapped = pa.StructArray.from_arrays([text], fields=[AS_JSON])
        return replace(variant, field=pa.field(field.name, wrapped.type), values=wrapped)


def _clashes(member: pa.Field, others: list[pa.Field]) -> bool:
    """Whether sharing columns with `member` would turn one of the others' into JSON text."""
    before = schemas.unify(map(_columns, others))
    after = schemas.unify([before, _columns(member)])
    return any(marked(after.field(f.name), RAW_JSON) != marked(f, RAW_JSON) for f in before)


def _columns(member: pa.Field) -> list[pa.Field]:
    return list(member.type) if pa.types.is_struct(member.type) else [member.with_name("value")]
