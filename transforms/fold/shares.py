"""What is grouped by bucket of entities, and how a bucket's shares are combined."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from transforms.core.faults import caught
from transforms.core.packets import BatchHead
from transforms.core.tally import Tally
from transforms.core.tapes import Tape
from transforms.fold.buckets import Bucket, cut
from transforms.fold.runs import Run, Stretch, read_stretch
from transforms.fold.state import Partial, State, merge


class Task(NamedTuple):
    head: BatchHead
    bucket: Bucket
    keep: bool
    """Whether the bucket's state is to be written for the node store."""
    tape: Tape | None


Share = Task | Stretch
"""A bucket has one task, and a stretch of each run that reaches into it."""


def shares_of(
    runs: Sequence[Run], head: BatchHead, keep: bool, begin: Callable[[], Tape | None]
) -> Iterator[list[Share]]:
    """Each bucket's shares, in output order. `begin` is asked where their texts can be joined."""
    buckets = cut(runs)
    tape = begin() if len(buckets) > 1 and not any(bucket.window for bucket in buckets) else None
    for bucket in buckets:
        stretches = [found for run in runs if (found := run.stretch(bucket.low, bucket.high))]
        if stretches:
            yield [Task(head, bucket, keep, tape), *stretches]


class Folded(NamedTuple):
    task: Task
    state: State | None
    """None if the bucket is empty, or if a run could not be read."""
    tally: Tally


@dataclass
class Gathered:
    """The shares of one bucket that have been read so far, in any order."""

    task: Task | None = None
    partials: list[Partial] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)

    def add(self, share: Share) -> Gathered:
        if isinstance(share, Task):
            self.task = share
        else:
            with caught(self.tally, share.file.path):
                self.partials.append(read_stretch(share))
        return self

    def absorb(self, other: Gathered) -> Gathered:
        self.task = self.task or other.task
        self.partials += other.partials
        self.tally.add(other.tally)
        return self

    def folded(self) -> Folded:
        """All partials are merged in one step, which sorts each row once."""
        assert self.task is not None
        if self.tally.errors:
            return Folded(self.task, None, self.tally)
        state = merge(self.partials).between(self.task.bucket.low, self.task.bucket.high)
        return Folded(self.task, state if state.latest or state.history else None, self.tally)
