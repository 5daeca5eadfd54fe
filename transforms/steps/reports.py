"""What travels beside the data: what was read, what was rejected, and what each output holds.

A pipeline may drop or regroup the data. Reports take a path of their own, which it never sees.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from transforms.config.nodes import NodeConfig
from transforms.diagnostics.totals import Diagnostics
from transforms.errors import SimhydrateError
from transforms.io.scratch import Span
from transforms.packets.batch import BatchId
from transforms.packets.sources import ConsumedRange
from transforms.store.context import StoreSnapshot
from transforms.store.ledger import Update

Output = str | Callable[[str], str]
"""A path, or a function from a capture's name to its path."""


def path_of(output: Output, capture: str) -> str:
    return output if isinstance(output, str) else output(capture)


@dataclass
class OutputStart:
    """What the reader found when it compared one output with the input."""

    snapshot: StoreSnapshot | None = None
    declined: SimhydrateError | str | None = None
    """Why the output cannot be made, or need not be."""
    updates: Sequence[Update] = ()
    diagnostics: Diagnostics = field(default_factory=Diagnostics)


class ReadReport(NamedTuple):
    """Of one batch. A capture also has an opening report, which has `starts` and no pieces."""

    id: BatchId
    pieces: tuple[ConsumedRange, ...]
    by_piece: Mapping[int, Diagnostics]
    """The key -1 concerns the whole capture."""
    starts: Mapping[str, OutputStart] = {}

    @property
    def diagnostics(self) -> Diagnostics:
        return added(own for _, own in sorted(self.by_piece.items()))


class NodeReport(NamedTuple):
    """What one step of one node has to tell the commit."""

    id: BatchId
    diagnostics: Diagnostics
    pieces: tuple[ConsumedRange, ...] = ()
    starts: Mapping[str, OutputStart] = {}
    places: Mapping[str, int] = {}
    """The order in their batch of the files that have rejects."""
    keep: Mapping[str, Span] = {}
    """State for the node store to keep, which comes back as PreviousOutput.kept."""
    of_reading: bool = False


class Reader(NamedTuple):
    """One node among all those that share a reading."""

    config: NodeConfig
    output: Output | None = None

    def wants(self, id: BatchId) -> Callable[[ConsumedRange], bool]:
        """False for what `inputMode` leaves out, and for what the output has consumed already."""
        path = None if self.output is None else path_of(self.output, id.capture)
        latest = self.config.input_mode == "latest"
        return lambda piece: (
            (piece.source.latest or not latest)
            and (path is None or piece.wanted_by is None or path in piece.wanted_by)
        )

    def share_of(self, report: ReadReport) -> NodeReport:
        """The part of a report that concerns this node."""
        wanted = self.wants(report.id)
        numbers = [n for n, piece in enumerate(report.pieces) if wanted(piece)]
        total = added(report.by_piece[n] for n in (-1, *numbers) if n in report.by_piece)
        pieces = [report.pieces[n] for n in numbers]
        recorded = tuple(filter(self._is_recorded, pieces))
        places = places_of(total, pieces)
        return NodeReport(report.id, total, recorded, report.starts, places, of_reading=True)

    def _is_recorded(self, piece: ConsumedRange) -> bool:
        """Whether the commit must know of it. There may be one for each of a million files."""
        return self.config.incremental or bool(piece.pending) or piece.wanted_by is None


def added(each: Iterable[Diagnostics]) -> Diagnostics:
    total = Diagnostics()
    for diagnostics in each:
        total.add(diagnostics)
    return total


def places_of(diagnostics: Diagnostics, pieces: Sequence[ConsumedRange]) -> dict[str, int]:
    """For NodeReport.places."""
    sources = {reject.source for reject in diagnostics.rejects}
    paths = (piece.source.path for piece in pieces) if sources else ()
    return {path: n for n, path in enumerate(paths) if path in sources}
