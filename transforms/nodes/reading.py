"""From a capture's inputs to its batches: what is there, who still needs it, and reading it."""

from __future__ import annotations

import pickle
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from transforms.capture import splits
from transforms.capture.container import ReadSettings
from transforms.config.outputs import is_store
from transforms.config.reading import ReadOptions
from transforms.core import progress
from transforms.core.errors import SimhydrateError
from transforms.core.faults import caught
from transforms.core.job import Base
from transforms.core.packets import PACKETS, BatchHead, PacketBatch
from transforms.core.sources import Cursor, Source, natural_key
from transforms.core.tally import Tally
from transforms.nodes.inputs import Capture, Inputs
from transforms.schema.descriptors import load_spec
from transforms.store.disks import disk_for
from transforms.store.ledger import Update
from transforms.store.ownership import OtherCaptureError
from transforms.store.resume import resume
from transforms.store.runs import new_run

CURRENT = "it is current"
NO_INPUT = "its input is empty"
OUT_OF_RANGE = "it has no packet in the time range"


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
    reordered: set[str] = field(default_factory=set)
    """The outputs whose `starts` are not in input order."""
    updates: dict[str, Sequence[Update]] = field(default_factory=dict)
    tallies: dict[str, Tally] = field(default_factory=dict)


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
        wants = _wants(needs) if capture.consumers else _everything(capture, settings)
    head = BatchHead(capture.name, (), (), settings.schema, needs.bases, new_run())
    head = replace(head, declined=needs.declined)
    first = replace(head, ledger_updates=needs.updates, tallies=needs.tallies)
    yield Work(first, settings, tally=tally)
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
    """Compares the inputs with each consumer's store. It writes nothing but a watch's history."""
    if capture.refusal:
        return Needs(declined=dict.fromkeys(capture.consumers, capture.refusal))
    needs, inputs = Needs(), Inputs(capture, settings)
    for output in capture.consumers:
        tally = needs.tallies[output] = Tally()
        with caught(tally, output):
            _assess_one(needs, inputs, output, tally)
        if tally.errors and isinstance(tally.errors[0], OtherCaptureError):
            return Needs(declined=dict.fromkeys(capture.consumers, tally.errors[0]))
        if tally.errors:
            needs.declined[output] = tally.errors[0]
    if needs.starts and (capture.since or capture.until) and not _in_range(capture, settings):
        needs.declined |= dict.fromkeys(needs.starts, OUT_OF_RANGE)
        needs.starts.clear()
    return needs


def _assess_one(needs: Needs, inputs: Inputs, output: str, tally: Tally) -> None:
    capture, config = inputs.capture, inputs.capture.consumers[output].config
    sources = inputs.of(output, tally)
    would_empty = not (sources or config.discard_missing)
    if not is_store(output):
        if would_empty and disk_for(output).stat(output):
            needs.declined[output] = NO_INPUT
        else:
            needs.starts[output] = [(source, Cursor()) for source in sources]
        return
    found = resume(output, config, inputs.settings, sources, capture.live, inputs.folder(output))
    if would_empty and found.base.token and not found.base.prior:
        needs.declined[output] = NO_INPUT
        return
    needs.bases[output], needs.updates[output], starts = found.base, found.updates, found.starts
    tally.warnings.update(found.warnings)
    if found.recognised:
        tally.counts["recognised"] += found.recognised
    if found.base.current and capture.skip_current and not config.reprocess:
        needs.declined[output] = CURRENT
    else:
        listed = {source.path: source for source in sources if source.path in starts}
        needs.starts[output] = [(listed[path], start) for path, start in starts.items()]
        if list(listed) != list(starts):
            needs.reordered.add(output)


def _everything(capture: Capture, settings: ReadSettings) -> list[splits.Want]:
    return [splits.Want(source, Cursor(), None) for source in Inputs(capture, settings).all()]


def _wants(needs: Needs) -> Sequence[splits.Want]:
    """Outputs share their reading, unless they need the files in different orders."""
    groups: dict[object, dict[str, list[tuple[Source, Cursor]]]] = defaultdict(dict)
    for output, starts in needs.starts.items():
        own = output in needs.reordered
        groups[own and tuple((s.path, start.offset) for s, start in starts)][output] = starts
    return [want for group in groups.values() for want in _shared(group)]


def _shared(by_output: dict[str, list[tuple[Source, Cursor]]]) -> list[splits.Want]:
    """Each file once for all the outputs that need it from the same place."""
    audiences: dict[tuple[Source, int], list[str]] = defaultdict(list)
    cursors = {}
    for output, starts in by_output.items():
        for source, start in starts:
            audiences[source, start.offset].append(output)
            if start.head or (source, start.offset) not in cursors:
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
    for group in splits.group_wants(_everything(capture, settings)):
        for split in splits.scan(group, settings):
            for batch in splits.read(split, BatchHead(schema=settings.schema), settings):
                times = batch.packets["timestamp_ms"].to_numpy()
                if ((times >= low) & (times < high)).any() or batch.tally().errors:
                    return True
                any_packet |= bool(len(times))
    return not any_packet
