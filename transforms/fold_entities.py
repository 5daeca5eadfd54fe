"""The domain-tree-entities node."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import partial, reduce
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import GoogleCloudOptions

from transforms.config.nodes import EntitiesConfig
from transforms.core.audience import Output
from transforms.fold.products import Folding, check_config
from transforms.fold.shares import Gathered
from transforms.spread import Opaque, untyped

_PRODUCTS = "products"
_FOLDED = tuple[tuple[str, int], Opaque]


class FoldEntities(beam.PTransform):
    """Folds frames and DIS PDUs into the state and histories of each entity.

    Takes the PacketBatch elements of ReadBundles, and gives the Product elements that WriteArtefact
    takes. `config` is the node's configuration. `output` is the one given to WriteArtefact: an
    incremental fold needs it, and with it temporary files go beside the output.
    """

    def __init__(
        self,
        config: EntitiesConfig | Mapping[str, Any] | None = None,
        *,
        output: Output | None = None,
    ) -> None:
        super().__init__()
        self._config = EntitiesConfig.parse(config)
        self._output = output
        check_config(self._config)

    def expand(self, batches: beam.PCollection) -> beam.PCollection:
        options = batches.pipeline.options.view_as(GoogleCloudOptions)
        folding = Folding(self._config, self._output, options.temp_location)
        stage, plan = (
            untyped(beam.FlatMap(partial(step, folding))).with_outputs(_PRODUCTS, main="rest")
            for step in (_stage, _plan)
        )
        staged = batches | "Stage" >> stage
        planned = staged.rest | "ByCapture" >> _Grouped(str) | "Plan" >> plan
        # Not CombinePerKey, which would merge before the shuffle and so send the bulk through it.
        parts = (
            planned.rest
            | "ByEntities" >> _Grouped(tuple[str, int])
            | "Merge" >> beam.CombineValues(MergeStates()).with_output_types(_FOLDED)
            | "Render" >> untyped(beam.Map(partial(_finish, folding)))
        )
        return (staged[_PRODUCTS], planned[_PRODUCTS], parts) | beam.Flatten()


class MergeStates(beam.CombineFn):
    """The partial states of a bucket of entities to its whole state, in any order and grouping."""

    def create_accumulator(self) -> Gathered:
        return Gathered()

    def add_input(self, gathered: Gathered, share: Any) -> Gathered:
        return gathered.add(share)

    def merge_accumulators(self, accumulators: Iterable[Gathered]) -> Gathered:
        return reduce(Gathered.absorb, accumulators, Gathered())

    def extract_output(self, gathered: Gathered) -> Any:
        return gathered.folded()


@beam.ptransform_fn
def _Grouped(pairs: beam.PCollection, key: Any) -> beam.PCollection:
    return pairs | untyped(beam.Map(lambda pair: pair), tuple[key, Any]) | beam.GroupByKey()


def _stage(folding: Folding, batch: Any) -> Iterator[Any]:
    product, staged = folding.stage(batch)
    yield beam.pvalue.TaggedOutput(_PRODUCTS, product)
    yield batch.head.capture, staged


def _plan(folding: Folding, pair: Any) -> Iterator[Any]:
    capture, staged = pair
    product, buckets = folding.plan(staged)
    yield beam.pvalue.TaggedOutput(_PRODUCTS, product)
    for number, shares in enumerate(buckets):
        yield from (((capture, number), share) for share in shares)


def _finish(folding: Folding, pair: Any) -> Any:
    (_, number), folded = pair
    return folding.finish(number, folded)
