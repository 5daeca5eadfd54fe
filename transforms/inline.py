"""One node run in this thread with no runner: the same steps as on Beam, in a loop."""

from __future__ import annotations

from collections.abc import Iterator

from transforms.capture.container import ReadSettings
from transforms.core.packets import PacketBatch
from transforms.nodes import reading
from transforms.nodes.inputs import Capture
from transforms.nodes.phases import phases_of
from transforms.store.outcome import Outcome


def run_node(capture: Capture, settings: ReadSettings) -> Outcome:
    """Runs the capture's one consumer. A failure is the outcome's error."""
    ((output, consumer),) = capture.consumers.items()
    phases = phases_of(consumer.config, output)
    tasks = phases.divide(map(phases.prepare, batches(capture, settings)))
    return phases.finish(map(phases.work, tasks))


def batches(capture: Capture, settings: ReadSettings) -> Iterator[PacketBatch]:
    for split in reading.splits_of(capture, settings):
        yield from reading.read(split)
