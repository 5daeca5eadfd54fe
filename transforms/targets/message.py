"""Any message as a target: one row a payload."""

from __future__ import annotations

import pyarrow as pa

from transforms.columns.rows import Rows
from transforms.config.reading import SchemaSpec
from transforms.formats import schemas
from transforms.schema.names import snake_case
from transforms.targets.base import PACKET_TIME
from transforms.targets.payloads import ORIGIN, PayloadTarget


class MessageTarget(PayloadTarget):
    """The packet's time and origin, then the message's own fields."""

    def __init__(self, schema: SchemaSpec, message: str, verbatim: bool, short_name: str) -> None:
        super().__init__(schema, message, verbatim)
        name = snake_case(short_name)
        self.key = "open_dis_pdu" if name == "pdu" else name

    def least_row_bytes(self) -> int:
        return sum(len(f.name) + 8 for f in schemas.leaf_fields(self.schema(), in_lists=False))

    def rows(self, records: pa.Table, first: int) -> Rows:
        table = records.select([PACKET_TIME, ORIGIN])
        message = self._decode(records)
        for field, column in zip(message.schema, message.columns, strict=True):
            name = field.name
            if name in (PACKET_TIME, ORIGIN):
                while name in message.column_names:
                    name = f"message_{name}"
            table = table.append_column(field.with_name(name), column)
        return Rows.of(table)
