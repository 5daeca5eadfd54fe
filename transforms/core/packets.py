"""The element that every container is read into."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from transforms.core.errors import SimhydrateError
from transforms.core.job import Base
from transforms.core.sources import Piece
from transforms.core.tally import Reject, Tally

UNKNOWN_ORIGIN = "unknown"

DIS = "DIS"
"""The `type` of a packet whose payload is a bare DIS datagram, whatever wrapped it."""

PACKETS = pa.schema(
    [
        ("piece", pa.int32()),  # index into the batch's pieces
        ("offset", pa.int64()),  # of the enclosing top-level record, for rejects
        ("index", pa.int64()),  # counts the file's packets, from 0
        ("timestamp_ms", pa.int64()),
        ("bundle_timestamp_ms", pa.int64()),  # null where no bundle gives one
        ("origin", pa.string()),
        ("type", pa.string()),  # DIS, or a protobuf message's full name
        ("payload", pa.large_binary()),
    ]
)


@dataclass(frozen=True)
class SchemaSpec:
    """A protobuf schema as it travels to workers. The default is our own, capture.v1."""

    descriptor_set: bytes | None = None
    field_map: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class BatchHead:
    """Where a batch came from. It is small, and outlives the batch's data."""

    capture: str = ""
    number: tuple[int, ...] = ()
    """Sorts a capture's batches into input order. Each capture has one empty batch numbered ()."""
    pieces: tuple[Piece, ...] = ()
    schema: SchemaSpec = SchemaSpec()
    bases: Mapping[str, Base] = field(default_factory=dict)
    """By output: the stored state that this run builds on."""
    run: str = ""
    """Unique to the run, for naming its temporary files."""
    declined: Mapping[str, SimhydrateError | str] = field(default_factory=dict)
    """By output: the error that rules out writing it, or the reason why there is no need."""
    ledger_updates: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """By output, and only in the empty batch: what its store is to record of the listed files."""
    tallies: Mapping[str, Tally] = field(default_factory=dict)
    """The same for what there is to say about them."""


@dataclass(frozen=True)
class PacketBatch:
    """A few megabytes of packets in input order, with envelopes opened and nesting undone."""

    head: BatchHead
    packets: pa.Table
    """Has the schema PACKETS."""
    tallies: Mapping[int, Tally] = field(default_factory=dict)
    """By piece, what reading had to report. Key -1 concerns the whole capture."""

    def tally(self) -> Tally:
        """A new tally with all that reading reported."""
        total = Tally()
        for _, tally in sorted(self.tallies.items()):
            total.add(tally)
        return total

    def only(self, wanted: Callable[[Piece], bool]) -> PacketBatch:
        """The batch without the pieces that are not wanted."""
        keep = np.fromiter(map(wanted, self.head.pieces), bool, len(self.head.pieces))
        if keep.all():
            return self
        renumbered = (np.cumsum(keep) - 1).astype(np.int32)
        piece = self.packets["piece"].to_numpy()
        packets = self.packets.set_column(0, "piece", pa.array(renumbered[piece]))
        pieces = tuple(p for p, kept in zip(self.head.pieces, keep, strict=True) if kept)
        tallies = {
            n if n < 0 else int(renumbered[n]): tally
            for n, tally in self.tallies.items()
            if n < 0 or keep[n]
        }
        return PacketBatch(replace(self.head, pieces=pieces), packets.filter(keep[piece]), tallies)

    def rejects(self, packets: pa.Table, reasons: Iterable[str]) -> list[Reject]:
        """One reject for each row of `packets`, which has this batch's piece, offset, payload."""
        columns = (packets[name].to_pylist() for name in ("piece", "offset", "payload"))
        return [
            Reject(self.head.pieces[piece].source.path, offset, reason, payload)
            for piece, offset, payload, reason in zip(*columns, reasons, strict=True)
        ]
