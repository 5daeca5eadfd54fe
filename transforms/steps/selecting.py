"""A BatchNode's one step before its writer."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from transforms.diagnostics.faults import caught
from transforms.diagnostics.totals import Diagnostics
from transforms.nodes.base import BatchNode
from transforms.packets.batch import PacketBatch, name_of_input
from transforms.steps.reports import NodeReport, Output, Reader, places_of
from transforms.steps.results import Records


def select(
    batch: PacketBatch, node: BatchNode[Any], output: Output | None
) -> Iterator[Records | NodeReport]:
    """A batch's records and its report. Nothing, if the batch was read only for other nodes."""
    batch = batch.only(Reader(node.config, output).wants(batch.id))
    if not batch.pieces:
        return
    diagnostics, data = Diagnostics(), None
    if not batch.error:
        with caught(diagnostics, name_of_input(batch.pieces)):
            data = node.select(batch, diagnostics)
    yield NodeReport(batch.id, diagnostics, places=places_of(diagnostics, batch.pieces))
    error = batch.error or next(iter(diagnostics.errors), None)
    yield Records(batch.id, node, None if error else data, error)
