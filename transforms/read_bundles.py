"""Reading captures on Beam."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import apache_beam as beam

from transforms.config.checks import settle
from transforms.config.nodes import NodeConfig
from transforms.config.reading import ReadOptions
from transforms.core.files import Path, paths_of
from transforms.core.forks import Errand
from transforms.nodes import ahead, reading
from transforms.nodes.inputs import Capture, Consumer
from transforms.spread import Spread, untyped


class ReadCaptures(beam.PTransform):
    """Captures to their PacketBatches. Files are listed, cut and read on workers."""

    def __init__(self, options: ReadOptions, errand: Errand | None = None) -> None:
        """`errand` is for a local run over one capture. See transforms.nodes.ahead."""
        super().__init__()
        begin = partial(ahead.begin, errand) if errand else reading.begin
        self._begin = partial(begin, settings=reading.settings_for(options))

    def expand(self, captures: beam.PCollection) -> beam.PCollection:
        return (
            captures
            | "List" >> untyped(beam.FlatMap(self._begin))
            | "SpreadFiles" >> Spread()
            | "Scan" >> untyped(beam.FlatMap(reading.scan))
            | "SpreadSplits" >> Spread()
            | "Read" >> untyped(beam.FlatMap(reading.read))
        )


class ReadBundles(beam.PTransform):
    """Reads one capture, for HydrateProtobuf and FoldEntities. The elements are opaque batches.

    Args:
      inputs: files, folders or globs, each optionally NAME=PATH, in input order.
      outputs: by path, the configuration of each incremental node store that this reading feeds.
        What a store has consumed is then not read again.
      **options: the reading options, such as root_type, descriptor_set or dis_ports.
    """

    def __init__(
        self,
        inputs: Path | Sequence[Path],
        *,
        outputs: Mapping[str, NodeConfig] | None = None,
        **options: Any,
    ) -> None:
        super().__init__()
        stores = {os.fspath(path): config for path, config in (outputs or {}).items()}
        consumers = {path: Consumer(settle(config, path)) for path, config in stores.items()}
        self._capture = Capture(paths_of(inputs), consumers)
        self._read = ReadCaptures(ReadOptions.parse(options))

    def expand(self, begin: beam.pvalue.PBegin) -> beam.PCollection:
        return begin | untyped(beam.Create([self._capture], reshuffle=False)) | self._read
