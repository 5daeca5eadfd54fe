"""From a capture's inputs to its batches: what is there, who still needs it, and reading it."""

from __future__ import annotations

import pickle
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np

from transforms.capture import splits
from transforms.capture.container import ReadSettings
from transforms.capture.listing import list_sources, parse_input
from transforms.config.nodes import NodeConfig
from transforms.config.outputs import is_store
from transforms.config.reading import ReadOptions
from transforms.core import progress
from transforms.core.errors import SimhydrateError
from transforms.core.faults import caught
from transforms.core.job import Base
from transforms.core.packets import PACKETS, BatchHead, PacketBatch
from transforms.core.sources import Cursor, Source, natural_key
from transforms.core.tally import Tally
from transforms.schema.descriptors import load_spec
from transforms.store.resume import resume
from transforms.store.runs import new_run

CURRENT = "it is current"
OUT_OF_RANGE = "it has no packet in the time range"


@dataclass(frozen=True)
class Consumer:
    """A node that a capture is read for."""

    config: NodeConfig
    parents: frozenset[str] | None = None
    """The names of the inputs that it takes. None is all."""


@dataclass(frozen=True)
class Capture:
    """One exercise's inputs, and the outputs that are to be made of them."""

    inputs: tuple[str, ...]
    consumers: Mapping[str, Consumer] = field(default_factory=dict)
    """By output. With none, all of the input is read for whoever listens."""
    name: str = ""
    skip_current: bool = False
    since: datetime | None = None
    until: datetime | None = None
    live: bool = False
    """Files may be growing, or not there yet."""
    refusal: SimhydrateError | None = None
    """What is already known to be wrong with it."""


@dataclass(frozen=True)
class Work:
    """Something to scan or to read. The capture's first has nothing: it is the empty batch."""

    head: BatchHead
    settings: ReadSettings
    item: tuple[splits.Want, ...] | splits.Split | bytes | None = None
    """Bytes are a pickled Split of many files, which two shuffles would otherwise take apart."""
    tally: Tally | None = None


@dataclass
class Needs:
    """What a capture's consumers have still to read, and which of them need not or cannot."""

    starts: dict[str, list[tuple[Source, Cursor]]] = field(default_factory=dict)
    bases: dict[str, Base] = field(default_factory=dict)
    declined: dict[str, SimhydrateError | str] = field(default_factory=dict)


def settings_for(options: ReadOptions) -> ReadSettings:
    """Reads the descriptor set, if there is one, so that it travels with the job."""
    return ReadSettings(options, load_spec(options))


def begin(capture: Capture, settings: ReadSettings) -> Iterator[Work]:
    """Lists the inputs, and gives the groups of files that are to be scanned."""
    live = capture.live or any(c.config.incremental for c in capture.consumers.values())
    settings, tally = replace(settings, live=live), Tally()
    needs = Needs()
    wants: Sequence[splits.Want] = []
    with caught(tally, ", ".join(capture.inputs)):
        needs = assess(capture, settings)
        wants = _wants(needs) if capture.consumers else _everything(capture)
    head = BatchHead(capture.name, (), (), settings.schema, needs.bases, new_run())
    head = replace(head, declined=needs.declined)
    yield Work(head, settings, tally=tally)
    progress.listener.expect(
        progress.READING, sum(max(want.source.size - want.start.offset, 0) for want in wants)
    )
    for number, group in enumerate(splits.group_wants(wants, settings.batch_bytes)):
        item = group if len(group) == 1 else pickle.dumps(splits.unscanned(group))
        yield Work(replace(head, number=(number,)), settings, item)


def scan(work: Work) -> Iterator[Work]:
    """Cuts a group of files into splits, unless that has been done."""
    if work.item is None or isinstance(work.item, splits.Split | bytes):
        yield work
        return
    for split in splits.scan(work.item, work.settings):
        yield replace(work, item=split)


def splits_of(capture: Capture, settings: ReadSettings) -> Iterator[Work]:
    """Lists and scans in one place."""
    for group in begin(capture, settings):
        yield from scan(group)


def read(work: Work) -> Iterator[PacketBatch]:
    if work.item is None:
        yield PacketBatch(work.head, PACKETS.empty_table(), {-1: work.tally or Tally()})
        return
    split = pickle.loads(work.item) if isinstance(work.item, bytes) else work.item
    assert isinstance(split, splits.Split)
    for batch in splits.read(split, work.head, work.settings):
        yield batch
        size = sum(piece.end.offset - piece.start.offset for piece in batch.head.pieces)
        progress.listener.advance(progress.READING, size)


def assess(capture: Capture, settings: ReadSettings) -> Needs:
    """Compares the inputs with each consumer's store. It writes nothing."""
    if capture.refusal:
        return Needs(declined=dict.fromkeys(capture.consumers, capture.refusal))
    needs = Needs()
    listed: dict[frozenset[str] | None, list[Source]] = {}
    for output, consumer in capture.consumers.items():
        tally = Tally()
        with caught(tally, output):
            if consumer.parents not in listed:
                listed[consumer.parents] = _list(capture, consumer.parents)
            _assess_one(needs, capture, output, listed[consumer.parents], settings)
        if tally.errors:
            needs.declined[output] = tally.errors[0]
    if needs.starts and (capture.since or capture.until) and not _in_range(capture, settings):
        needs.declined |= dict.fromkeys(needs.starts, OUT_OF_RANGE)
        needs.starts.clear()
    return needs


def _assess_one(
    needs: Needs, capture: Capture, output: str, sources: list[Source], settings: ReadSettings
) -> None:
    config = capture.consumers[output].config
    if config.input_mode == "latest":
        sources = [source for source in sources if source.latest]
    if not is_store(output):
        needs.starts[output] = [(source, Cursor()) for source in sources]
        return
    base, starts = resume(output, config, settings.options, settings.schema, sources)
    if base.current and capture.skip_current and not config.reprocess:
        needs.declined[output] = CURRENT
        return
    needs.bases[output] = base
    needs.starts[output] = [(s, starts[s.path]) for s in sources if s.path in starts]


def _list(capture: Capture, parents: frozenset[str] | None) -> list[Source]:
    """The named parents' files, which keep their places among all of the capture's arguments."""
    if parents is None:
        return list_sources(capture.inputs, allow_empty=capture.live)
    places = [n for n, text in enumerate(capture.inputs) if parse_input(text)[0] in parents]
    sources = list_sources([capture.inputs[n] for n in places], allow_empty=capture.live)
    return [source._replace(argument=places[source.argument]) for source in sources]


def _everything(capture: Capture) -> list[splits.Want]:
    return [splits.Want(source, Cursor(), None) for source in _list(capture, None)]


def _wants(needs: Needs) -> Sequence[splits.Want]:
    """Each file once for all the outputs that need it from the same place, in input order."""
    audiences: dict[tuple[Source, int], list[str]] = defaultdict(list)
    cursors = {}
    for output, starts in needs.starts.items():
        for source, start in starts:
            audiences[source, start.offset].append(output)
            cursors[source, start.offset] = start
    shared = {outputs: frozenset(outputs) for outputs in set(map(tuple, audiences.values()))}
    wants = [splits.Want(key[0], cursors[key], shared[tuple(a)]) for key, a in audiences.items()]
    if len(shared) > 1:
        wants.sort(key=lambda want: (want.source.argument, natural_key(want.source.path)))
    return wants


def _in_range(capture: Capture, settings: ReadSettings) -> bool:
    """Reads until a packet is found from `since` up to `until`. An unreadable capture is in."""
    low = capture.since.timestamp() * 1000 if capture.since else -np.inf
    high = capture.until.timestamp() * 1000 if capture.until else np.inf
    any_packet = False
    for group in splits.group_wants(_everything(capture)):
        for split in splits.scan(group, settings):
            for batch in splits.read(split, BatchHead(schema=settings.schema), settings):
                times = batch.packets["timestamp_ms"].to_numpy()
                if ((times >= low) & (times < high)).any():
                    return True
                any_packet |= bool(len(times))
    return not any_packet
