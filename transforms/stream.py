"""The streaming graph: an unbounded series of rounds, each a run over what is new.

A round's shares are counted back in, and never grouped by window. A runner drops what is late for a
window, which would then publish without those rows. A count can only wait.
"""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import apache_beam as beam
from apache_beam.coders import PickleCoder
from apache_beam.transforms.periodicsequence import PeriodicImpulse
from apache_beam.transforms.userstate import BagStateSpec, ReadModifyWriteStateSpec

from transforms.config.reading import ReadOptions
from transforms.nodes import reading
from transforms.nodes.inputs import Capture
from transforms.nodes.phases import Phases, phases_of
from transforms.nodes.rounds import Gate, at_tick
from transforms.spread import untyped

TICK, NOTICE = "tick", "notice"
_GATE = beam.DoFn.StateParam(ReadModifyWriteStateSpec("gate", PickleCoder()))
_COUNT = beam.DoFn.StateParam(ReadModifyWriteStateSpec("count", PickleCoder()))
_HELD = beam.DoFn.StateParam(BagStateSpec("held", PickleCoder()))


class Share(NamedTuple):
    """One of the `total` pieces of a round's phase."""

    round: float
    number: int
    total: int
    item: Any


class Signals(beam.PTransform):
    """A TICK at each interval, and a NOTICE for each Pub/Sub message."""

    def __init__(self, interval: float, subscription: str | None) -> None:
        super().__init__()
        self._interval, self._subscription = interval, subscription

    def expand(self, begin: beam.pvalue.PBegin) -> beam.PCollection:
        clock = PeriodicImpulse(time.time(), fire_interval=self._interval)
        ticks = begin | clock | "Tick" >> beam.Map(lambda _: TICK).with_output_types(str)
        if self._subscription is None:
            return ticks
        messages = begin | beam.io.ReadFromPubSub(subscription=self._subscription)
        notices = messages | "Notice" >> beam.Map(lambda _: NOTICE).with_output_types(str)
        return (ticks, notices) | beam.Flatten()


class RunRounds(beam.PTransform):
    """Signals to (capture, Outcome) pairs, one for each node in each round.

    With `notified`, the input is listed only after a NOTICE. A notice says no more than that it is
    time to look, so it may be lost, late or repeated.
    """

    def __init__(self, capture: Capture, options: ReadOptions, notified: bool) -> None:
        super().__init__()
        self._dispatch = _Dispatch(capture, options, notified)
        self._nodes = {out: phases_of(c.config, out) for out, c in capture.consumers.items()}

    def expand(self, signals: beam.PCollection) -> beam.PCollection:
        nodes, keyed = self._nodes, tuple[str, Any]
        return (
            signals
            | "OneKey" >> untyped(beam.Map(lambda signal: ("", signal)), keyed)
            | "Dispatch" >> untyped(beam.ParDo(self._dispatch))
            | "SpreadSplits" >> beam.Reshuffle()
            | "Prepare" >> untyped(beam.FlatMap(_prepare, nodes), keyed)
            | "AllPrepared" >> untyped(beam.ParDo(Gather()))
            | "Divide" >> untyped(beam.FlatMap(_divide, nodes))
            | "SpreadTasks" >> beam.Reshuffle()
            | "Work" >> untyped(beam.Map(_work, nodes), keyed)
            | "AllDone" >> untyped(beam.ParDo(Gather()))
            | "Commit" >> untyped(beam.Map(_finish, nodes), keyed)
        )


class _Dispatch(beam.DoFn):
    def __init__(self, capture: Capture, options: ReadOptions, notified: bool) -> None:
        super().__init__()
        self._capture, self._notified = capture, notified
        self._settings = reading.settings_for(options)

    def process(
        self, pair: Any, now: Any = beam.DoFn.TimestampParam, state: Any = _GATE
    ) -> Iterator[Any]:
        gate: Gate = state.read() or Gate()
        starts = False
        if pair[1] == NOTICE or not self._notified:
            gate = gate._replace(news=True)
        if pair[1] == TICK:
            gate, starts = at_tick(gate, float(now), self._capture, self._settings)
        state.write(gate)
        if starts:
            yield from _shares(float(now), list(reading.splits_of(self._capture, self._settings)))


class Gather(beam.DoFn):
    """(key, Share) pairs to (key, round, items) once a round is whole.

    It holds one round for each key. That is the horizon: a later round makes it forget an earlier
    one, whose input the later has too. A share that comes twice counts once.
    """

    def process(self, pair: Any, count: Any = _COUNT, held: Any = _HELD) -> Iterator[Any]:
        key, share = pair
        current, seen = count.read() or (share.round, 0)
        if share.round > current:
            current, seen = share.round, 0
            held.clear()
        if share.round < current or seen >> share.number & 1:
            return
        seen |= 1 << share.number
        count.write((current, seen))
        held.add(share.item)
        if seen.bit_count() == share.total:
            yield key, current, list(held.read())
            held.clear()


def _shares(round: float, items: list[Any]) -> Iterator[Share]:
    return (Share(round, number, len(items), item) for number, item in enumerate(items))


def _prepare(share: Any, nodes: Any) -> Iterator[Any]:
    prepared: Mapping[str, list[Any]] = {output: [] for output in nodes}
    for batch in reading.read(share.item):
        for output, own in prepared.items():
            own.append(nodes[output].prepare(batch))
    yield from ((output, share._replace(item=own)) for output, own in prepared.items())


def _divide(gathered: Any, nodes: Any) -> Iterator[Any]:
    output, round, lists = gathered
    phases: Phases = nodes[output]
    tasks = phases.divide(item for items in lists for item in items)
    yield from ((output, share) for share in _shares(round, tasks))


def _work(pair: Any, nodes: Any) -> Any:
    output, share = pair
    return output, share._replace(item=nodes[output].work(share.item))


def _finish(gathered: Any, nodes: Any) -> Any:
    output, _, done = gathered
    return "", nodes[output].finish(done)
