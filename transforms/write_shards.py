"""Joins each shard's parts through Beam's file sink, so that the commit only has to move them."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, BinaryIO

import apache_beam as beam
from apache_beam.io import fileio
from apache_beam.options.value_provider import StaticValueProvider

from transforms.core import progress
from transforms.core.scratch import Span
from transforms.core.tally import Tally
from transforms.nodes.writing import Parcel, Receipt
from transforms.spread import untyped
from transforms.store.publish import scratch_for
from transforms.store.runs import new_run


class WriteShards(beam.PTransform):
    """Rendered (capture, Parcel) pairs to the same, with each shard as one file."""

    def __init__(self, output: str) -> None:
        super().__init__()
        self._folder = scratch_for(output, new_run()).folder

    def expand(self, parts: beam.PCollection) -> beam.PCollection:
        progress.listener.scratch(self._folder)
        written = (
            parts
            | "Shards" >> untyped(beam.FlatMap(_shards))
            | fileio.WriteToFiles(
                self._folder,
                temp_directory=StaticValueProvider(str, os.path.join(self._folder, "unfinished")),
                destination=lambda shard: shard[0],
                sink=lambda _: _SegmentSink(),
                file_naming=lambda *arguments: f"shard{arguments[-1]}",
            )
        )
        relink = beam.Map(_relinked, self._folder, beam.pvalue.AsList(written))
        return parts | "Relink" >> relink.with_output_types(tuple[str, Any])


class _SegmentSink(fileio.FileSink):
    def open(self, stream: BinaryIO) -> None:
        self._stream = stream

    def write(self, shard: Any) -> None:
        for segment in shard[1]:
            for chunk in segment.chunks() if isinstance(segment, Span) else [segment]:
                self._stream.write(chunk)

    def flush(self) -> None:
        self._stream.flush()


def _shards(pair: Any) -> Iterator[Any]:
    parcel: Parcel = pair[1]
    yield from parcel.content[0].shards.items() if parcel.content else ()


def _relinked(pair: Any, folder: str, _written: Any) -> Any:
    """The side input makes this wait until the sink has finished."""
    capture, parcel = pair
    if not parcel.content:
        return pair
    part = parcel.content[0]
    shards = {
        name: [Span(os.path.join(folder, f"shard{name}"), 0, sum(map(_length, segments)))]
        for name, segments in part.shards.items()
    }
    receipt = replace(parcel.receipt or Receipt(Tally()), leftovers={folder})
    return capture, replace(parcel, content=(replace(part, shards=shards),), receipt=receipt)


def _length(segment: bytes | Span) -> int:
    return segment.length if isinstance(segment, Span) else len(segment)
