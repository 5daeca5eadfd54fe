"""GazeComponent: one row a headset sample."""

from __future__ import annotations

import pyarrow as pa

from transforms.config.reading import SchemaSpec
from transforms.diagnostics.totals import Diagnostics
from transforms.packets.batch import PacketBatch
from transforms.targets.message import MessageTarget


class GazeTarget(MessageTarget):
    """Has every column whatever the samples hold, so that a CSV's header never changes."""

    fixed_columns = True
    running_totals = ("gazeDecodeFailures",)

    def __init__(self, schema: SchemaSpec, message: str, verbatim: bool) -> None:
        super().__init__(schema, message, verbatim, "GazeComponent")

    def select(self, batch: PacketBatch, diagnostics: Diagnostics) -> pa.Table:
        earlier = len(diagnostics.rejects)
        records = super().select(batch, diagnostics)
        diagnostics.counts["gazeDecodeFailures"] += len(diagnostics.rejects) - earlier
        return records
