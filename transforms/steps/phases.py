"""A node's run as two phases that can be shared out, each followed by a step that needs all of it.

prepare (each element read) -> divide -> work (each task) -> finish

A loop can drive these, and so can a stream, which has no GroupByKey to tell it that all is there.
What passes between them is small and picklable, and may come in any order.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Any

from transforms.fold.shares import BucketAccumulator
from transforms.nodes.base import BatchNode, CaptureNode, FoldNode
from transforms.packets.batch import PacketBatch
from transforms.steps.folding import Folding, SortedRun
from transforms.steps.reports import NodeReport, Reader, ReadReport
from transforms.steps.selecting import select
from transforms.steps.writing import Writing
from transforms.store.outcome import Outcome


@dataclass(frozen=True)
class Phases:
    """Those of a BatchNode."""

    writing: Writing

    def prepare(self, element: PacketBatch | ReadReport) -> list[Any]:
        node, output = self.writing.node, self.writing.output
        if isinstance(element, ReadReport):
            return self._stored([Reader(node.config, output).share_of(element)])
        return self._stored(self._compute(element))

    def _compute(self, batch: PacketBatch) -> Iterable[Any]:
        assert isinstance(self.writing.node, BatchNode)
        return select(batch, self.writing.node, self.writing.output)

    def _stored(self, elements: Iterable[Any]) -> list[Any]:
        """With the bulk of each in a temporary file."""
        steps: dict[type, Any] = {NodeReport: self.writing.spool, SortedRun: lambda run: run}
        return [steps.get(type(element), self.writing.stage)(element) for element in elements]

    def divide(self, prepared: list[Any]) -> list[Any]:
        """One task or more."""
        return list(self.writing.plan(prepared))

    def work(self, task: Any) -> list[Any]:
        return [self.writing.render(task)]

    def finish(self, done: list[Any]) -> Outcome:
        return self.writing.commit(done)


@dataclass(frozen=True)
class _FoldPhases(Phases):
    """A task is the shares of one bucket of keys. The first is the reports so far."""

    folding: Folding

    def _compute(self, batch: PacketBatch) -> Iterable[Any]:
        return self.folding.sort(batch)

    def divide(self, prepared: list[Any]) -> list[Any]:
        report, buckets = self.folding.plan(prepared)
        return [[report, *(item for item in prepared if isinstance(item, NodeReport))], *buckets]

    def work(self, task: Any) -> list[Any]:
        if isinstance(task[0], NodeReport):
            return task
        bucket = reduce(BucketAccumulator.add, task, BucketAccumulator())
        return self._stored(self.folding.finish(bucket))

    def finish(self, done: list[Any]) -> Outcome:
        return self.writing.commit(map(self.writing.render, self.writing.plan(done)))


def phases_of(node: CaptureNode[Any], output: str) -> Phases:
    if isinstance(node, FoldNode):
        return _FoldPhases(Writing(node, output), Folding(node, output))
    return Phases(Writing(node, output))
