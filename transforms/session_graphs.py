"""The whole graphs of several nodes: a template over one capture or many, and a stream."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import apache_beam as beam

from transforms.config.commands import Live
from transforms.config.nodes import FilterConfig
from transforms.config.reading import ReadOptions
from transforms.config.template import Node, Template
from transforms.core.audience import Output
from transforms.graphs import Graph, RunNode, check, just
from transforms.nodes.inputs import Capture
from transforms.nodes.sessions import store_of
from transforms.read_bundles import ReadCaptures
from transforms.spread import Spread, untyped


class RunTemplate(beam.PTransform):
    """Captures to the (capture, Outcome) pairs of every node. The input is read once."""

    def __init__(
        self, template: Template, root: str, options: ReadOptions, many: bool, live: bool = False
    ) -> None:
        super().__init__()
        self._template, self._root, self._many, self._live = template, root, many, live
        self._read = ReadCaptures(options)
        check((node.config for node in template.nodes), options)

    def expand(self, captures: beam.PCollection) -> beam.PCollection:
        batches = captures | self._read
        ends: dict[str, beam.PCollection] = {}
        for node in self._template.nodes:
            output: Output = partial(store_of, self._root, node.name)
            if isinstance(node.config, FilterConfig):
                step = beam.Map(_filter, node.config, output, self._live)
                ends[node.name] = ends[node.parents[0]] | f"Node {node.name}" >> untyped(step)
                continue
            if not self._many:
                output = store_of(self._root, node.name, "")
            ends[node.name] = batches | f"Node {node.name}" >> RunNode(node.config, output)
        return tuple(ends.values()) | beam.Flatten()


def session_graph(capture: Capture, template: Template, root: str, options: ReadOptions) -> Graph:
    run = RunTemplate(template, root, options, many=False, live=capture.live)
    return lambda pipeline: pipeline | just(capture) | run


def stream_graph(
    capture: Capture, options: ReadOptions, live: Live, filters: Sequence[Node] = (), root: str = ""
) -> Graph:
    """`filters` are a session's json-filter nodes, parents first, whose stores are in `root`."""
    from transforms.stream import RunRounds, Signals

    check((consumer.config for consumer in capture.consumers.values()), options)
    check((node.config for node in filters), options)
    rounds = RunRounds(capture, options, notified=live.subscription is not None)
    follow = untyped(beam.FlatMap(_with_filters, filters, root))
    return lambda p: p | Signals(live.interval, live.subscription) | rounds | "Filter" >> follow


def backfill_graph(
    find: Callable[[], Iterable[Capture]], template: Template, root: str, options: ReadOptions
) -> Graph:
    """`find` runs on a worker, so the graph is the same for any number of captures."""
    run = RunTemplate(template, root, options, many=True)
    found = untyped(beam.FlatMap(lambda _: find()))
    return lambda p: p | beam.Impulse() | "FindCaptures" >> found | Spread() | run


def _filter(pair: Any, config: Any, output: Any, live: Any) -> Any:
    from transforms.nodes import json_filter

    capture, parent = pair
    return capture, json_filter.run(parent, config, output(capture), live)


def _with_filters(pair: Any, filters: Any, root: Any) -> Iterator[Any]:
    yield pair
    for node in filters:
        if store_of(root, node.parents[0], "") == pair[1].output:
            filtered = _filter(pair, node.config, partial(store_of, root, node.name), True)
            yield from _with_filters(filtered, filters, root)
