"""Any message as a target: one row a payload."""

from __future__ import annotations

import pyarrow as pa

from transforms.config.nodes import HydrateConfig
from transforms.core.packets import SchemaSpec
from transforms.core.rows import Rows
from transforms.formats import schemas
from transforms.schema.names import snake_case
from transforms.targets.payloads import ORIGIN, PACKET_TIME, PayloadTarget


class MessageTarget(PayloadTarget):
    """The packet's time and origin, then the message's own fields."""

    def __init__(self, config: HydrateConfig, schema: SchemaSpec) -> None:
        super().__init__(config, schema, config.target_proto_type)
        name = snake_case(config.target)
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
