"""Beam's local runner, with each stage's elements shared among a crew of processes.

Beam still fuses the graph, shuffles, and runs each stage in its own harness. Its own worker
processes take two seconds to start, listen on every interface, and hang the job if one dies.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import chain
from types import MethodType
from typing import Any

import apache_beam as beam
from apache_beam.portability.api import beam_fn_api_pb2 as api
from apache_beam.runners.portability.fn_api_runner import FnApiRunner, execution
from apache_beam.runners.worker import bundle_processor, data_plane
from apache_beam.transforms import core

from transforms.core.crew import Crew

SUPPORTED = beam.__version__.split(".")[:2] in (["2", "76"], ["2", "77"], ["2", "78"])
"""This module uses Beam's internals, so it is used only with the releases that it was tried on."""

Output = tuple[str, bytes]
"""A stage's sink, and elements for it as Beam encodes them."""


def remember_signatures() -> None:
    """Beam inspects each method of each DoFn six times, which is half of building a graph.

    This changes Beam for the whole process, so only a command may call it.
    """
    inspect_once = core.get_function_args_defaults
    known: dict[Any, Any] = {}

    def arguments(method: Any) -> Any:
        if not isinstance(method, MethodType):
            return inspect_once(method)
        if method.__func__ not in known:
            known[method.__func__] = inspect_once(method)
        return tuple(map(list, known[method.__func__]))

    core.get_function_args_defaults = arguments


class CrewRunner(FnApiRunner):
    """For graphs with no splittable DoFn or bundle finalizer. It collects no metrics."""

    def __init__(self, crew: Crew) -> None:
        super().__init__()
        self._crew = crew

    def _get_bundle_manager(self, context: Any) -> Any:
        if context.stage.is_stateful() or any(context.stage.side_inputs()):
            return super()._get_bundle_manager(context)  # State stays in this process.
        return _Stage(context, self._crew)


class _Stage:
    """Stands in for Beam's BundleManager."""

    def __init__(self, context: Any, crew: Crew) -> None:
        self._context, self._crew = context, crew

    def process_bundle(self, inputs: Any, sinks: Any, *_: Any, dry_run: bool = False) -> Any:
        items = [(source, data) for source, buffer in inputs.items() for data in _cut(buffer)]
        work = partial(_process, self._context.process_bundle_descriptor.SerializeToString())
        outputs = self._crew.share(work, items)
        for sink, data in () if dry_run else chain.from_iterable(outputs):
            self._context.get_buffer(sinks[sink], sink).append(data)
        return api.InstructionResponse(), []


def _cut(buffer: Any) -> Iterator[bytes]:
    """After a shuffle, each key's group alone and in order of arrival."""
    keys = len(buffer._table) if isinstance(buffer, execution.GroupingBuffer) else 0
    return filter(None, chain.from_iterable(buffer.partition(keys)) if keys else buffer or ())


def _process(descriptor: bytes, items: Iterator[tuple[str, bytes]]) -> list[Output]:
    """One bundle, which takes elements for as long as there are any."""
    if (first := next(items, None)) is None:
        return []
    channel = _Channel(chain([first], items))
    processor = bundle_processor.BundleProcessor(
        frozenset(),
        api.ProcessBundleDescriptor.FromString(descriptor),
        None,
        data_plane.InMemoryDataChannelFactory(channel),
    )
    processor.state_sampler = _NoSampler()
    processor.process_bundle("bundle")
    processor.shutdown()
    return channel.outputs


class _Channel:
    """Stands in for Beam's DataChannel."""

    def __init__(self, items: Iterator[tuple[str, bytes]]) -> None:
        self._items = items
        self.outputs: list[Output] = []

    def input_elements(self, *_: Any) -> Iterator[Any]:
        return (api.Elements.Data(transform_id=source, data=data) for source, data in self._items)

    def output_stream(self, _instruction: str, sink: str) -> Any:
        return data_plane.ClosableOutputStream(lambda data: self.outputs.append((sink, data)))


class _NoSampler:
    """Beam's own times the steps, and each bundle then waits up to 0.2 s for it to wake and end."""

    def start(self) -> None:
        pass

    def stop_if_still_running(self) -> None:
        pass
