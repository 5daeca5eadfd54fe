"""Writes the Avro archive of packets.

Think of all rows encoded end to end. Block n has those that start in its BLOCK_BYTES of that
stream, so the bytes do not depend on how the input was cut, and blocks are made side by side.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms.capture.protobuf import archive_format as avro
from transforms.columns import binary
from transforms.config.reading import SchemaSpec
from transforms.diagnostics.totals import Diagnostics
from transforms.formats.avro_rows import longs
from transforms.io.scratch import Span
from transforms.packets.batch import PacketBatch
from transforms.store.context import Draft, OutputContext

BLOCK_BYTES = 64 << 10
"""Before compression. Damage to the file costs the packets of one block."""

TASK_BYTES = 128 * BLOCK_BYTES


def archive_data(batch: PacketBatch, diagnostics: Diagnostics) -> pa.Table:
    """Every packet of the batch, whatever its type, and unchecked."""
    diagnostics.counts["archived"] += len(batch.packets)
    return batch.packets.select(list(avro.COLUMNS.values()))


@dataclass(frozen=True)
class EncodedBatch:
    """One batch's encoded rows."""

    rows: Span
    offsets: Span
    """n + 1 of them, from 0, as little-endian 64-bit numbers."""


@dataclass(frozen=True)
class BlockTask:
    """The rows that start in TASK_BYTES of the stream."""

    batches: tuple[tuple[int, EncodedBatch], ...]
    """Each after where it starts, counted from the task's own start."""


class ArchiveWriter:
    """See transforms.store.context.Writer."""

    def __init__(self, schema: SchemaSpec, context: OutputContext) -> None:
        self._scratch = context.scratch
        self._site = avro.site_digest(schema)

    def stage(
        self, data: pa.Table, number: tuple[int, ...], diagnostics: Diagnostics
    ) -> EncodedBatch | None:
        if not len(data):
            return None
        rows, offsets = binary.buffers(_encoded(data))
        span = self._scratch.write([rows[: offsets[-1]], offsets.astype("<i8")])
        return EncodedBatch(span.slice(0, int(offsets[-1])), span.slice(int(offsets[-1])))

    def plan(self, notes: list[EncodedBatch], diagnostics: Diagnostics) -> Iterator[BlockTask]:
        starts = [0, *accumulate(note.rows.length for note in notes)]
        for low in range(0, starts[-1], TASK_BYTES):
            first = bisect_right(starts, low) - 1
            stop = min(bisect_left(starts, low + TASK_BYTES), len(notes))
            yield BlockTask(tuple((starts[n] - low, notes[n]) for n in range(first, stop)))

    def render(self, task: BlockTask, diagnostics: Diagnostics) -> Span:
        shares = [_share(*batch) for batch in task.batches]
        rows = memoryview(b"".join(data for data, _ in shares))
        starts = np.concatenate([own for _, own in shares])
        firsts = np.flatnonzero(np.diff(starts // BLOCK_BYTES, prepend=-1)).tolist()
        bounds = np.append(starts - starts[:1], len(rows))
        return self._scratch.write(
            piece
            for first, stop in pairwise([*firsts, len(starts)])
            for piece in avro.deflated_block(stop - first, rows[bounds[first] : bounds[stop]])
        )

    def assemble(self, parts: list[Span], diagnostics: Diagnostics) -> Draft:
        metadata = {avro.VERSION_KEY: str(avro.VERSION)}
        if self._site:
            metadata[avro.SITE_KEY] = self._site
        return Draft(".avro", {"": [avro.header(metadata), *(p for p in parts if p.length)]})


def _encoded(packets: pa.Table) -> pa.Array:
    times, bundle_times, *texts = packets.columns
    present = binary.concat(b"\x02", longs(bundle_times.fill_null(0).to_numpy()))
    optional = pc.if_else(bundle_times.is_valid(), present, pa.scalar(b"\x00", pa.large_binary()))
    sized = (part for text in texts for part in (longs(pc.binary_length(text).to_numpy()), text))
    return binary.concat(longs(times.to_numpy()), optional, *sized)


def _share(base: int, staged: EncodedBatch) -> tuple[bytes, np.ndarray]:
    """A batch's rows that belong to a task, and where each starts in the task's stretch."""
    offsets = np.frombuffer(staged.offsets.read(), "<i8")
    first, stop = np.searchsorted(offsets[:-1], [-base, TASK_BYTES - base])
    rows = staged.rows.slice(int(offsets[first]), int(offsets[stop] - offsets[first]))
    return rows.read(), offsets[first:stop] + base
