"""The whole graph of one node, from inputs to outcomes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import apache_beam as beam

from transforms.config.nodes import EntitiesConfig, NodeConfig
from transforms.config.reading import ReadOptions
from transforms.core.audience import Output
from transforms.core.forks import Errand
from transforms.hydrate_protobuf import DecodeBatches
from transforms.nodes import kinds, reading
from transforms.nodes.inputs import Capture
from transforms.read_bundles import ReadCaptures
from transforms.spread import untyped
from transforms.write_artefact import Publish

Graph = Callable[[beam.Pipeline], beam.PCollection]
"""Builds a graph that ends in (capture, Outcome) pairs."""


class RunNode(beam.PTransform):
    """Batches to one node's (capture, Outcome) pairs."""

    def __init__(self, config: NodeConfig, output: Output) -> None:
        super().__init__()
        self._config, self._output = config, output

    def expand(self, batches: beam.PCollection) -> beam.PCollection:
        sharded = bool(getattr(self._config, "num_shards", None))
        node = _transform(self._config)(self._config, output=self._output)
        return batches | node | Publish(self._output, sharded=sharded)


def node_graph(capture: Capture, options: ReadOptions, errand: Errand | None = None) -> Graph:
    """For a capture with one consumer."""
    ((output, consumer),) = capture.consumers.items()
    check([consumer.config], options)
    read = ReadCaptures(options, errand)
    return lambda p: p | just(capture) | read | RunNode(consumer.config, output)


def just(capture: Capture) -> beam.PTransform:
    return beam.Impulse() | "Capture" >> untyped(beam.Map(lambda _: capture))


def check(configs: Iterable[NodeConfig], options: ReadOptions) -> None:
    schema = reading.settings_for(options).schema
    for config in configs:
        kinds.check(config, schema)


def _transform(config: NodeConfig) -> Any:
    if isinstance(config, EntitiesConfig):
        from transforms.fold_entities import FoldEntities

        return FoldEntities
    return DecodeBatches
