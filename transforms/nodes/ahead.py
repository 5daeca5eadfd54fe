"""A capture's first steps, which cannot be shared out, taken while a command imports Beam."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from transforms.capture.container import ReadSettings
from transforms.config.reading import ReadOptions
from transforms.core import progress
from transforms.core.forks import Errand
from transforms.nodes import reading
from transforms.nodes.inputs import Capture
from transforms.nodes.reading import Work
from transforms.store.runs import new_run


class _Expected(progress.Listener):
    amount = 0

    def expect(self, phase: str, amount: int) -> None:
        self.amount += amount


def look(capture: Capture, options: ReadOptions) -> tuple[list[Work], int]:
    """What `reading.begin` gives, and how much there is to read. It writes nothing."""
    with progress.listening(expected := _Expected()):
        works = list(reading.begin(capture, reading.settings_for(options)))
    if len(works) == 2:  # The empty batch and one group. Several are scanned side by side, later.
        works = [split for work in works for split in reading.scan(work)]
    return works, expected.amount


def begin(errand: Errand, capture: Capture, settings: ReadSettings) -> Iterator[Work]:
    """Like `reading.begin`, from an errand that has done `look`."""
    if (found := errand.result()) is None:
        yield from reading.begin(capture, settings)  # It will meet the fault, and report it.
        return
    works, amount = found
    progress.listener.expect(progress.READING, amount)
    run = new_run()  # A run counts as dead once the process in its name has ended.
    yield from (replace(work, head=replace(work.head, run=run)) for work in works)
