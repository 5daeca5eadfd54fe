"""Writing a node's result on Beam."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

import apache_beam as beam

from transforms.core.audience import Output
from transforms.core.files import is_gcs
from transforms.nodes import writing
from transforms.spread import Opaque, Spread, untyped
from transforms.store.outcome import Outcome
from transforms.store.publish import check_name


class Publish(beam.PTransform):
    """Products to one (capture, Outcome) pair for each capture, failed or not."""

    def __init__(self, output: Output, *, sharded: bool = False) -> None:
        super().__init__()
        self._output, self._sharded = output, sharded

    def expand(self, products: beam.PCollection) -> beam.PCollection:
        stage = beam.FlatMap(writing.stage, self._output)
        parts = (
            products
            | "Stage" >> untyped(stage, tuple[tuple[str, str], Opaque])
            | "ByGroup" >> beam.GroupByKey()
            | "Plan" >> untyped(beam.FlatMap(_plan))
            | Spread()
            | "Render" >> untyped(beam.Map(_render), tuple[str, Opaque])
        )
        # Cloud Storage joins a shard's parts itself, at the commit.
        if self._sharded and isinstance(self._output, str) and not is_gcs(self._output):
            from transforms.write_shards import WriteShards

            parts |= WriteShards(self._output)
        return (
            parts
            | "ByCapture" >> beam.GroupByKey()
            | "Commit" >> untyped(beam.Map(_commit), tuple[str, Any])
        )


class WriteArtefact(beam.PTransform):
    """Publishes a node's result, or fails the pipeline and publishes nothing.

    The one element that comes out is an Outcome.

    Args:
      output: one file, whose ending sets the format, or else a node store.
    """

    def __init__(self, output: str | os.PathLike[str]) -> None:
        super().__init__()
        self._output = os.fspath(output)
        check_name(self._output)

    def expand(self, products: beam.PCollection) -> beam.PCollection:
        return products | Publish(self._output) | "Check" >> untyped(beam.Map(_succeeded), Any)


def _plan(pair: Any) -> Iterator[Any]:
    (_, group), parcels = pair
    return writing.plan(group, parcels)


def _render(parcel: Any) -> Any:
    return parcel.ticket.capture, writing.render(parcel)


def _commit(pair: Any) -> Any:
    return pair[0], writing.commit(pair[1])


def _succeeded(pair: Any) -> Any:
    outcome: Outcome = pair[1]
    if outcome.error:
        raise outcome.error
    return outcome
