"""Rows in columns, and the targets that make them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from transforms.core.packets import PacketBatch
from transforms.core.tally import Tally

SPARSE = {b"simhydrate.sparse": b"true"}
"""Metadata of a struct's field that only some variants have: where null, it has no key at all."""

RAW_JSON = {b"simhydrate.json": b"true"}
"""Metadata of a text field that holds JSON, which JSON output embeds as it is."""

NO_FIELDS = {b"simhydrate.no_fields": b"true"}
"""Metadata of a RAW_JSON field whose message has no fields, so that its value is always `{}`."""


def marked(field: pa.Field, mark: dict[bytes, bytes]) -> bool:
    """Whether the field has one of the marks above. It may have several: `SPARSE | RAW_JSON`."""
    return mark.items() <= (field.metadata or {}).items()


@dataclass(frozen=True)
class Shape:
    """The rows that have the same columns, such as those of one PDU type.

    Columns are numbers, booleans, text, binary (written as base64), structs, lists, and maps with
    text keys (written as objects). NaN and infinity are written as null.
    """

    table: pa.Table
    positions: np.ndarray
    """Ascending: where each row stands among the rows of all shapes."""
    name: str = ""
    """Which table the rows go to when an output is split, such as a PDU type's name."""


@dataclass(frozen=True)
class Rows:
    """Rows of several shapes. Their positions together are 0 to len - 1."""

    shapes: list[Shape]
    records: np.ndarray | None = None
    """By position, the record that a row came from. None where each record is one row."""
    warnings: Mapping[str, int] = field(default_factory=dict)
    """What only decoding in full could find, as in a Tally."""

    def __len__(self) -> int:
        return sum(shape.table.num_rows for shape in self.shapes)

    def record_of(self, position: int) -> int:
        return position if self.records is None else int(self.records[position])

    def portions(self, step: int) -> Iterator[Rows]:
        """The shapes of `step` rows at a time, with positions that start from 0 in each."""
        for start in range(0, len(self), step):
            shapes = []
            for shape in self.shapes:
                low, high = np.searchsorted(shape.positions, [start, start + step])
                if low < high:
                    positions = shape.positions[low:high] - start
                    shapes.append(Shape(shape.table[low:high], positions, shape.name))
            yield Rows(shapes)

    def order(self) -> np.ndarray:
        """By position, where a row stands when the shapes are laid end to end."""
        order = np.empty(len(self), np.uint32)
        order[np.concatenate([shape.positions for shape in self.shapes])] = np.arange(len(self))
        return order

    @staticmethod
    def of(table: pa.Table, records: np.ndarray | None = None) -> Rows:
        return Rows([Shape(table, np.arange(table.num_rows))], records)


class Target(ABC):
    """Something that can be hydrated to a table.

    `select` sees each batch once and finds all that is wrong with it. Its records are stored,
    sorted and cut anew, so they should be compact, and `rows` must depend on nothing else.
    """

    key: str
    """Of the array in wrapped JSON."""
    sort_by: tuple[str, ...] = ()
    """Record columns, with no null or NaN. Ties, and no columns at all, keep input order."""
    fixed_columns: bool = False
    """Whether `rows` of no records has one empty shape, whose columns all rows have."""
    slice_bytes: int = 2 << 20
    """How many bytes of records are rendered at a time."""

    @abstractmethod
    def select(self, batch: PacketBatch, tally: Tally) -> pa.Table:
        """The batch's records, in input order. Rejects and other payloads go to `tally`."""

    @abstractmethod
    def rows(self, records: pa.Table, first: int) -> Rows:
        """Decodes records, of which `first` went before these in the artefact."""

    @abstractmethod
    def schema(self, table: str = "") -> pa.Schema:
        """The typed columns of all rows, or of those whose shape has the name `table`.

        It follows from the configuration and the protobuf schema, and needs no data. Only uploads
        bring columns of their own, which the target has after `knowing`.
        """

    def typed_rows(self, records: pa.Table, first: int) -> Rows:
        """Like `rows`, in the form that formats.typed.merge puts under `schema`."""
        return self.rows(records, first)

    def unpack(self, selected: pa.Table) -> Iterator[pa.Table]:
        """What `select` gave, as one or more tables of records, each small enough to sort."""
        yield selected

    def least_row_bytes(self) -> int:
        """About how much memory the rows of even an empty record take, where that may be much."""
        return 1

    def survey(self, records: pa.Table) -> Rows:
        """Like `rows`, but only the columns, list lengths and nulls inside lists must be right.

        A row may be left out if it needs no column that an earlier one did not.
        """
        return self.rows(records, 0)

    def names(self, selected: pa.Table) -> list[str]:
        """What `rows` of any records must know of what `select` gave, such as its columns."""
        return []

    def knowing(self, names: list[str]) -> Target:
        """This target, once all batches have given their `names`, in input order."""
        return self

    def appendices(self, records: pa.Table, first: int) -> dict[str, Rows]:
        """Further arrays of wrapped JSON, by key. The keys do not depend on the records."""
        return {}

    def preamble(self) -> dict[str, str]:
        """What wrapped JSON has before its arrays."""
        return {}

    def payloads(self, records: pa.Table) -> pa.Array:
        """Each record as a serialised message, for the `bin` format."""
        return records["payload"]
