"""Components and events: values of many types, held in a oneof, in Any or in plain fields."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from google.protobuf.descriptor import Descriptor, FieldDescriptor

from transforms.schema import arrays, columns, fields, parsing, reflection, views
from transforms.schema.arrays import Column
from transforms.schema.names import Names, snake_case
from transforms.schema.reflection import ANY, OURS


@dataclass(frozen=True)
class Found:
    """Values that came from one field, in order, and the holder of each."""

    holders: np.ndarray
    types: list[Typed]
    """The values that none of these has are of an unknown type."""


class Typed(NamedTuple):
    name: str
    places: np.ndarray
    column: Column
    alias: str = ""
    """For a value from an Any: its name if another type has taken `name`."""


def is_member(field: FieldDescriptor) -> bool:
    """Whether a holder's field can be a component or an event."""
    return reflection.in_oneof(field) or fields.kind(fields.element_field(field)) == "message"


class Variants:
    """The members of a site's message, as the oneof of our `Component` or `EntityEvent`."""

    def __init__(self, names: Names, ours: str, members: Iterable[FieldDescriptor]) -> None:
        self._names = names
        self._members = list(members)
        self._our_fields = {
            field.message_type.name: field.name for field in OURS[ours].fields if is_member(field)
        }
        # By a member's name: our name for its type, and our message that it is read as.
        self._types: dict[str, str] = {}
        self._as: dict[str, str] = {}
        for message, name in self._our_fields.items():
            if member := self._member_for(ours, name, message):
                self._types[member.name], self._as[member.name] = name, message

    def _member_for(self, ours: str, name: str, message: str) -> FieldDescriptor | None:
        """By the field map or its name, or else as the only member of the right message."""
        if not self._members:
            return None
        if path := self._names.path(ours, name, self._members[0].containing_type):
            return path[0] if path[0] in self._members else None
        if self._names.renamed(f"{ours}.{name}"):
            return None
        typed = [
            member
            for member in self._members
            if member.message_type and self._names.our_name(member.message_type) == message
        ]
        return typed[0] if len(typed) == 1 else None

    def message_for(self, ours: str) -> Descriptor | None:
        """The site's message that is read as one of ours, such as HealthData."""
        for member in self._members:
            if self._as.get(member.name) == ours:
                return fields.element_field(member).message_type
        return self._names.message(ours) if self.holds_any() else None

    def split(self, holders: pa.StructArray) -> tuple[np.ndarray, pa.StructArray]:
        """One struct for each value in the holders, with one field set, and each holder's offset.

        A value of an unknown type has no field set.
        """
        return _interleave(list(self._find(holders)), len(holders))

    def each(self, holders: pa.StructArray) -> tuple[np.ndarray | None, pa.StructArray]:
        """Like `split`, but an empty holder is a value of an unknown type.

        The offsets are None where each holder is one value.
        """
        oneofs = {member.containing_oneof for member in self._members}
        packed = any(reflection.holds(member, ANY) for member in self._members)
        if len(oneofs) <= 1 and None not in oneofs and not packed:
            return None, arrays.struct_of(self._oneof(holders), holders)
        found = list(self._find(holders))
        empty = np.ones(len(holders), bool)
        for values in found:
            empty[values.holders] = False
        return _interleave([*found, Found(np.flatnonzero(empty), [])], len(holders))

    def unpack(self, anys: pa.StructArray) -> pa.StructArray:
        """One struct for each Any."""
        return _interleave([Found(np.arange(len(anys)), list(self._unpack(anys)))], len(anys))[1]

    def _oneof(self, holders: pa.StructArray) -> dict[str, Column]:
        return {
            self._types.get(m.name, m.name): columns.sparse(self._column(m, holders.field(m.name)))
            for m in self._members
        }

    def _find(self, holders: pa.StructArray) -> Iterator[Found]:
        for member in self._members:
            offsets, raw = fields.elements(member, holders.field(member.name))
            owners = arrays.owners(offsets)
            if reflection.holds(fields.element_field(member), ANY):
                yield Found(owners, list(self._unpack(raw)))
            else:
                name = self._types.get(member.name, member.name)
                yield Found(owners, [Typed(name, np.arange(len(raw)), self._column(member, raw))])

    def _column(self, member: FieldDescriptor, raw: pa.Array) -> Column:
        field = fields.element_field(member)
        if member.name in self._as and fields.kind(field) == "message":
            return self.renamed(self._as[member.name], field.message_type, raw)
        return columns.of_values(field, raw, self._names.messages)

    def _unpack(self, anys: pa.StructArray) -> Iterator[Typed]:
        """The values whose type the schema has, and which parse as that type."""
        types = type_names(anys.field("type_url"))
        for full_name in sorted(set(pc.unique(types).to_pylist()) & self._names.messages.keys()):
            message = self._names.messages[full_name]
            places = pc.indices_nonzero(pc.equal(types, full_name)).to_numpy()
            payloads = parsing.checked(message, anys.field("value").take(places))
            yield self.packed(message, places[arrays.valid(payloads)], payloads.drop_null())

    def packed(self, message: Descriptor, places: np.ndarray, payloads: pa.Array) -> Typed:
        """Checked payloads of one message, taken out of their Anys."""
        raw = views.read(message, payloads) if views.has_columns(message) else payloads
        ours = self._names.our_name(message)
        if ours and ours in self._our_fields:
            name, column = self._our_fields[ours], self.renamed(ours, message, raw)
        else:
            name = self._type_of(message)
            column = columns.of_messages(message, raw, self._names.messages)
        return Typed(name, places, column, f"{name}_{snake_case(message.full_name)}")

    def holds_any(self) -> bool:
        """Whether a value may be of any message of the schema."""
        return any(reflection.holds(fields.element_field(m), ANY) for m in self._members)

    def is_ours(self, message: Descriptor) -> bool:
        """Whether the message is read as one of our components or events."""
        return self._names.our_name(message) in self._our_fields

    def _type_of(self, message: Descriptor) -> str:
        """Its name in snake case, with its package if another message has that name too."""
        twins = sum(other.name == message.name for other in self._names.messages.values())
        return snake_case(message.name if twins == 1 else message.full_name)

    def renamed(self, ours: str, message: Descriptor, raw: pa.Array) -> Column:
        """A site's message with our fields first, under our names, and then its others."""
        if not pa.types.is_struct(raw.type):
            return columns.of_messages(message, raw, self._names.messages)
        named, used = {}, set()
        for field in OURS[ours].fields:
            if path := self._names.path(ours, field.name, message):
                values = fields.follow(path, raw)
                named[field.name] = columns.of_field(path[-1], values, self._names.messages)
                used.add(path[0].name if len(path) == 1 else "")
        others = (f for f in message.fields if f.name not in used and f.name not in named)
        return Column(
            arrays.struct_of(named | columns.of_fields(others, raw, self._names.messages), raw)
        )


def type_names(urls: pa.Array) -> pa.Array:
    """The full name of the message in each Any."""
    return arrays.map_distinct(urls, lambda url: url.rpartition("/")[2], pa.string())


def _interleave(found: list[Found], length: int) -> tuple[np.ndarray, pa.StructArray]:
    """All values in the order of their holders, and where each holder's begin."""
    holders = np.concatenate([np.zeros(0, np.int64), *(values.holders for values in found)])
    ranks = np.empty(len(holders), np.int64)
    ranks[np.argsort(holders, kind="stable")] = np.arange(len(holders))
    placed = []
    for values in found:
        placed += [typed._replace(places=ranks[typed.places]) for typed in values.types]
        ranks = ranks[len(values.holders) :]
    members: dict[str, Column] = {}
    # Declared members are there whatever the data, and go first so that their names are too.
    for name, places, column, alias in sorted(placed, key=lambda typed: bool(typed.alias)):
        spread = arrays.spread(column.values, places, len(holders))
        if name in members and members[name].values.type != spread.type:
            name = alias or f"{name}_{len(members)}"
        if name in members:
            spread = pc.coalesce(members[name].values, spread)
        members[name] = columns.sparse(Column(spread, column.metadata))
    offsets = arrays.offsets_of(np.bincount(holders, minlength=length))
    return offsets, arrays.struct_of(members, pa.array(holders))
