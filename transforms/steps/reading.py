"""From a capture's inputs to its batches: list, scan for record boundaries, and read."""

from __future__ import annotations

import pickle
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from transforms.capture import splits
from transforms.capture.container import ReadSettings
from transforms.config.reading import ReadOptions
from transforms.diagnostics import progress
from transforms.diagnostics.faults import caught
from transforms.diagnostics.totals import Diagnostics
from transforms.packets.batch import BatchId, PacketBatch
from transforms.schema.descriptors import load_spec
from transforms.steps.inputs import Capture
from transforms.steps.needs import Needs, assess, everything
from transforms.steps.reports import ReadReport
from transforms.store.runs import new_run


class ReadTask(NamedTuple):
    """Something to scan or to read. A capture's first holds only its opening report."""

    id: BatchId
    live: bool
    item: ReadReport | tuple[splits.ReadRequest, ...] | splits.Split | bytes
    """Bytes are a pickled Split of many files, which two shuffles would otherwise take apart."""


def settings_for(options: ReadOptions) -> ReadSettings:
    """Reads the descriptor set, if there is one, so that it travels with the job."""
    return ReadSettings(options, load_spec(options))


def begin(capture: Capture, settings: ReadSettings, reader: int = 0) -> Iterator[ReadTask]:
    """Lists the inputs, and gives the groups of files that are to be scanned.

    `reader` orders this reading among the others of its pipeline.
    """
    live = capture.live or any(spec.config.incremental for spec in capture.outputs.values())
    settings, diagnostics, needs = replace(settings, live=live), Diagnostics(), Needs()
    requests: Sequence[splits.ReadRequest] = []
    with caught(diagnostics, ", ".join(capture.inputs)):
        needs = assess(capture, settings)
        requests = needs.requests() if capture.outputs else everything(capture, settings)
    id = BatchId(capture.name, new_run(), (reader,))
    yield ReadTask(id, live, ReadReport(id, (), {-1: diagnostics}, needs.starts))
    unread = (max(request.source.size - request.start.offset, 0) for request in requests)
    progress.listener.expect(progress.READING, sum(unread))
    for number, group in enumerate(splits.group_requests(requests, settings.batch_bytes)):
        item = group if len(group) == 1 else pickle.dumps(splits.unscanned(group))
        yield ReadTask(id.child(number), live, item)


def scan(task: ReadTask, settings: ReadSettings) -> Iterator[ReadTask]:
    """Cuts a group of files into splits, unless that has been done."""
    if isinstance(task.item, ReadReport | splits.Split | bytes):
        yield task
        return
    for split in splits.scan(task.item, replace(settings, live=task.live)):
        yield task._replace(item=split)


def splits_of(capture: Capture, settings: ReadSettings) -> Iterator[ReadTask]:
    """Lists and scans in one place."""
    for group in begin(capture, settings):
        yield from scan(group, settings)


def read(task: ReadTask, settings: ReadSettings) -> Iterator[PacketBatch | ReadReport]:
    """A split's batches, each after its report."""
    if isinstance(task.item, ReadReport):
        yield task.item
        return
    split = pickle.loads(task.item) if isinstance(task.item, bytes) else task.item
    assert isinstance(split, splits.Split)
    for batch, diagnostics in splits.read(split, task.id, replace(settings, live=task.live)):
        yield ReadReport(batch.id, batch.pieces, diagnostics)
        yield batch
        size = sum(piece.end.offset - piece.start.offset for piece in batch.pieces)
        progress.listener.advance(progress.READING, size)
