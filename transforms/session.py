"""The transforms that run whole nodes, from captures to outcomes."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

import apache_beam as beam

from transforms.capture.container import ReadSettings
from transforms.compute import Compute
from transforms.config.nodes import NodeConfig
from transforms.plumbing import ByCapture
from transforms.read import ReadCaptures
from transforms.steps import deriving
from transforms.steps.reports import Output
from transforms.steps.sessions import derived_spec, store_of
from transforms.steps.template import Template, TemplateNode
from transforms.store.outcome import Outcome
from transforms.write import Publish


class RunNode(beam.PTransform):
    """PacketBatches to one node's Outcome for each capture.

    Args:
      config: the node's configuration.
      output: a path, or a function from a capture's name to its path.
    """

    def __init__(self, config: NodeConfig, output: Output) -> None:
        super().__init__()
        self._config, self._output = config, output

    def expand(self, batches: beam.PCollection) -> beam.PCollection:
        return batches | Compute(self._config, self._output, written=True) | Publish(self._output)


class RunTemplate(beam.PTransform):
    """Captures to the Outcomes of all of a template's nodes. The input is read once.

    Args:
      template: the nodes.
      root: the folder of their stores.
      settings: how to read.
      live: whether this is a round of --watch.
    """

    def __init__(
        self, template: Template, root: str, settings: ReadSettings, live: bool = False
    ) -> None:
        super().__init__()
        self._template, self._root, self._settings, self._live = template, root, settings, live

    def expand(self, captures: beam.PCollection) -> beam.PCollection:
        batches = captures | ReadCaptures(self._settings)
        ends: dict[str, beam.PCollection] = {}
        for node in self._template.nodes:
            if node.is_derived:
                inputs = tuple(ends[parent] for parent in dict.fromkeys(node.parents))
                step: beam.PTransform = Derive(node, self._root, self._live)
            else:
                inputs, step = (
                    batches,
                    RunNode(node.config, partial(store_of, self._root, node.name)),
                )
            ends[node.name] = inputs | f"Node {node.name}" >> step
        return tuple(ends.values()) | beam.Flatten()


class Derive(beam.PTransform):
    """A tuple with each parent's Outcomes to those of a DerivedNode. See RunTemplate."""

    def __init__(self, node: TemplateNode, root: str, live: bool) -> None:
        super().__init__()
        self._run = partial(_derive, node, root, live)

    def expand(self, parents: tuple[beam.PCollection, ...]) -> beam.PCollection:
        groups = parents | ByCapture(Outcome)
        return groups | "Derive" >> beam.Map(self._run).with_output_types(Outcome)


def _derive(node: TemplateNode, root: str, live: bool, group: Iterable[Any]) -> Outcome:
    parents = sorted(group, key=lambda outcome: outcome.output)
    capture = parents[0].capture
    output = store_of(root, node.name, capture)
    return deriving.run(derived_spec(node, root, capture), output, parents, live)
