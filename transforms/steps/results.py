"""What a node computes, before any writer has rendered it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from transforms.diagnostics.totals import Diagnostics
from transforms.errors import ConfigError, SimhydrateError
from transforms.fold.buckets import WHOLE, Bucket
from transforms.fold.state import State
from transforms.nodes.base import BatchNode, FoldNode
from transforms.packets.batch import BatchId


@dataclass(frozen=True, repr=False)
class Records:
    """One batch's share of a node's result. It has been checked, and is decoded when asked."""

    id: BatchId
    node: BatchNode[Any]
    data: Any
    """What the node selected. None after an error."""
    error: SimhydrateError | None = None

    def __repr__(self) -> str:
        count = f"{len(self.data):,} " if isinstance(self.data, pa.Table) else ""
        return f"Records({count}{self.node.config.subject}; ToRows or ToTables decodes them)"

    def to_table(self) -> pa.Table:
        """The rows, in input order."""
        if self.error:
            raise self.error
        empty = self.node.row_schema().empty_table()
        tables = [timed.table for timed in self.node.tables(self.data, Diagnostics())]
        return pa.concat_tables(tables) if tables else empty


@dataclass(frozen=True, repr=False)
class FoldState:
    """The final state of some of a fold's keys, or of one period of a key with a long history."""

    id: BatchId
    node: FoldNode[Any]
    state: State | None
    """None after an error."""
    bucket: Bucket = WHOLE
    error: SimhydrateError | None = None

    def __repr__(self) -> str:
        count = len(self.state.bounds()) - 1 if self.state else 0
        return f"FoldState({count:,} {next(iter(self.node.nouns))}; ToRows or ToTables gives them)"

    @property
    def data(self) -> tuple[State, Bucket] | None:
        """For the writer's `stage`."""
        return None if self.state is None else (self.state, self.bucket)

    def to_table(self) -> pa.Table:
        """A row for each key."""
        if self.error:
            raise self.error
        if self.bucket.is_period:
            raise ConfigError(
                "This element holds one period of a long history, and so no whole row. "
                "ToTables and ToRows join the periods."
            )
        assert self.state is not None
        return self.node.table(self.state)
