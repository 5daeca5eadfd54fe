"""Encoded audio on its way from batches to scratch files.

A chunk is one Signal PDU's audio. A clip is a radio's consecutive chunks in one batch and one
encoding. Only clips, which are a few spans each, are shuffled.
"""

from __future__ import annotations

import json
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from transforms.audio.encodings import Encoding, Radio
from transforms.io.scratch import Scratch, Span

CHUNK = np.dtype(
    [
        ("time_ms", "<i8"),
        ("offset", "<i8"),  # of the packet in its file
        ("file", "<u4"),  # a key of Signals.files, the same in every batch
        ("order", "<u4"),  # among the batch's chunks
        ("samples", "<u4"),  # at the decoded rate; never 0
        ("size", "<u4"),  # bytes of data, without padding
    ]
)


@dataclass(frozen=True)
class Signals:
    """One batch's audio, sorted by radio and then by input order."""

    chunks: np.ndarray
    data: np.ndarray
    """The chunks' encoded bytes, end to end."""
    clips: list[tuple[Radio, Encoding, int]]
    """With the number of chunks in each."""
    files: dict[int, str]
    tunings: pa.Table
    """From Transmitter PDUs, with the schema tunings.TUNINGS."""


class Clip(NamedTuple):
    radio: Radio
    encoding: Encoding
    batch: tuple[int, ...]
    order: int
    """Of its first chunk. (batch, order) sorts clips into input order."""
    samples: int
    chunks: Span
    data: Span
    files: Span

    def read_chunks(self) -> np.ndarray:
        return np.frombuffer(self.chunks.read(), CHUNK)

    def cut(self, chunks: np.ndarray, bounds: list[int]) -> list[Clip]:
        """The clips between successive bounds, which are indexes into its own `chunks`."""
        samples, sizes = (totals(chunks[name])[bounds].tolist() for name in ("samples", "size"))
        return [
            self._replace(
                order=int(chunks["order"][start]),
                samples=samples[n + 1] - samples[n],
                chunks=self.chunks.slice(start * CHUNK.itemsize, (stop - start) * CHUNK.itemsize),
                data=self.data.slice(sizes[n], sizes[n + 1] - sizes[n]),
            )
            for n, (start, stop) in enumerate(pairwise(bounds))
        ]

    def source(self, chunk: np.void) -> tuple[str, int]:
        """The file that one of its chunks came from, and the packet's offset there."""
        return json.loads(self.files.read())[str(chunk["file"])], int(chunk["offset"])


def totals(counts: np.ndarray) -> np.ndarray:
    """The n + 1 running totals, from 0."""
    sums = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, dtype=np.int64, out=sums[1:])
    return sums


def blocks(counts: np.ndarray, size: int) -> list[slice]:
    """Cuts items into stretches whose counts add up to about `size`."""
    sums = totals(counts)
    starts = np.searchsorted(sums[:-1], np.arange(0, max(sums[-1], 1), size)).tolist()
    return [slice(a, b) for a, b in pairwise([*starts, len(counts)]) if a < b]


def spool(signals: Signals, batch: tuple[int, ...], scratch: Scratch) -> list[Clip]:
    """Writes a batch's audio to one file. Each radio's clips are in input order."""
    if not signals.clips:
        return []
    chunks, data = signals.chunks, signals.data
    file = scratch.write([chunks.view(np.uint8), data, json.dumps(signals.files).encode()])
    radios, encodings, counts = zip(*signals.clips, strict=True)
    everything = Clip(
        radios[0],
        encodings[0],
        batch,
        order=0,
        samples=0,
        chunks=file.slice(0, chunks.nbytes),
        data=file.slice(chunks.nbytes, data.nbytes),
        files=file.slice(chunks.nbytes + data.nbytes),
    )
    clips = everything.cut(chunks, totals(np.array(counts)).tolist())
    return [
        clip._replace(radio=radio, encoding=encoding)
        for clip, radio, encoding in zip(clips, radios, encodings, strict=True)
    ]
