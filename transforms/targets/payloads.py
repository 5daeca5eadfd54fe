"""What the targets that read protobuf payloads have in common."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms.columns.binary import whole
from transforms.config.reading import SchemaSpec
from transforms.diagnostics.totals import Diagnostics
from transforms.formats import schemas
from transforms.packets.batch import PACKETS, PacketBatch
from transforms.schema.binding import bind
from transforms.schema.select import select_payloads
from transforms.targets.base import PACKET_TIME, Target

ORIGIN = "origin_uuid"


class PayloadTarget(Target):
    """A target whose records are one message type's payloads, still serialised."""

    def __init__(self, schema: SchemaSpec, message: str, verbatim: bool) -> None:
        """`verbatim` keeps each payload's bytes as they came, for the `bin` format."""
        bind(schema).check(message)
        self._schema = schema
        self._message = message
        self._verbatim = verbatim

    def select(self, batch: PacketBatch, diagnostics: Diagnostics) -> pa.Table:
        return envelope(self._packets(batch, diagnostics))

    def schema(self, table: str = "") -> pa.Schema:
        return self._typed_schema

    @cached_property
    def _typed_schema(self) -> pa.Schema:
        return schemas.unify(self._possible_rows(envelope(PACKETS.empty_table())))

    def _possible_rows(self, no_records: pa.Table) -> list[pa.Schema]:
        """The columns of every shape that `typed_rows` could give."""
        return [shape.table.schema for shape in self.rows(no_records, 0).shapes]

    def _packets(self, batch: PacketBatch, diagnostics: Diagnostics) -> pa.Table:
        return select_payloads(batch, self._message, diagnostics, verbatim=self._verbatim)

    def _decode(self, records: pa.Table, *fields: str) -> pa.Table:
        """The named fields of each record's payload, or else all of them."""
        return bind(self._schema).decode(self._message, records["payload"], list(fields) or None)


def envelope(packets: pa.Table) -> pa.Table:
    """Packets as records: their time and origin under the names that rows use, and the payload."""
    columns = packets.select(["timestamp_ms", "origin", "payload"])
    return columns.rename_columns([PACKET_TIME, ORIGIN, "payload"])


def unnest(lists: pa.Array | pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """The items of all lists, and for each the index of its list."""
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    return whole(lists).flatten(), np.repeat(np.arange(len(lengths)), lengths)
