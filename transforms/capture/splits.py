"""Shares files out as work of even size: small ones are packed, and big ones are cut."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from transforms.capture.batches import Part, read_parts
from transforms.capture.container import BATCH_BYTES, ReadSettings
from transforms.capture.listing import list_sources
from transforms.capture.reader import opened
from transforms.config.reading import ReadOptions
from transforms.core import files
from transforms.core.errors import SimhydrateError
from transforms.core.packets import PACKETS, BatchHead, PacketBatch, SchemaSpec
from transforms.core.sources import Cursor, Source

# Opening a file counts as reading this much, which bounds a group of tiny files.
_LOCAL_OPENING_BYTES = 2 << 10
_REMOTE_OPENING_BYTES = 64 << 10
# Each split carries its cursor's state, which has the waiting IP fragments, through a shuffle.
_MAX_CARRIED_BYTES = 16 << 20


class Want(NamedTuple):
    """A file to read, from where, and for which outputs (None is all of them)."""

    source: Source
    start: Cursor = Cursor()
    audience: frozenset[str] | None = None


class Split(NamedTuple):
    """What one worker reads at a time. `number` is its place in its group."""

    number: int
    parts: tuple[Part, ...]


def group_wants(wants: Iterable[Want], batch_bytes: int = BATCH_BYTES) -> list[tuple[Want, ...]]:
    """Packs neighbours up to a batch's size. A bigger file is a group of its own."""
    groups: list[list[Want]] = []
    room = 0
    for want in wants:
        remote = files.is_url(want.source.path)
        cost = max(_unread(want), _REMOTE_OPENING_BYTES if remote else _LOCAL_OPENING_BYTES)
        if cost > room:
            groups.append([])
            room = batch_bytes
        groups[-1].append(want)
        room -= cost
    return [tuple(group) for group in groups]


def _unread(want: Want) -> int:
    zipped = (want.start.state or {}).get("gzip")
    return want.source.size - (0 if zipped else want.start.offset)


def scan(group: Sequence[Want], settings: ReadSettings) -> Iterator[Split]:
    """A group's splits. Only a big file is opened, and walked for its record boundaries."""
    if len(group) == 1 and _unread(group[0]) > 2 * settings.batch_bytes:
        for number, part in enumerate(_cut(group[0], settings)):
            yield Split(number, (part,))
    else:
        yield unscanned(group)


def unscanned(group: Sequence[Want]) -> Split:
    return Split(0, tuple(Part(*want) for want in group))


def _cut(want: Want, settings: ReadSettings) -> Iterator[Part]:
    """The last part is open-ended, so whatever stops the walk is met again and reported there."""
    rest = Part(*want)
    held: list[Part] = []
    closing, room = None, _MAX_CARRIED_BYTES
    try:
        with opened(want.source, want.start, settings) as reader:
            reader.pin()
            trailer = reader.container is not None and reader.container.has_trailer
            # A gzip stream cannot be entered midway.
            while reader.container and not (reader.content.zipped or reader.is_skipping):
                if reader.is_near_end() or room < 0:
                    break
                step = reader.grow(reader.walk)
                if step is None or step.fault or step.skip:
                    break
                reader.advance(step)
                room -= len(json.dumps(reader.state))
                part = rest._replace(stop=reader.content.offset, is_sound=not reader.met_damage)
                rest = rest._replace(start=reader.cursor, first=False)
                if trailer:
                    held.append(part)
                else:
                    yield part
            closing = reader.state_at_end() if held else None
    except (OSError, SimhydrateError):
        if held:
            held, rest = [], Part(*want)
    yield from (part._replace(closing=closing) for part in (*held, rest))


def read(split: Split, head: BatchHead, settings: ReadSettings) -> Iterator[PacketBatch]:
    """A split's batches, numbered on from `head`. There is one, unless gzip made more."""
    for n, (pieces, packets, tallies) in enumerate(read_parts(split.parts, settings)):
        number = (*head.number, split.number, n)
        yield PacketBatch(replace(head, number=number, pieces=pieces), packets, tallies)


def read_all(
    inputs: Iterable[str],
    options: ReadOptions | Mapping[str, Any] | None = None,
    *,
    schema: SchemaSpec | None = None,
    live: bool = False,
    batch_bytes: int = BATCH_BYTES,
) -> Iterator[PacketBatch]:
    """All of a capture's batches in input order, with no runner."""
    reading = ReadOptions.parse(options)
    if schema is None:
        from transforms.schema.descriptors import load_spec

        schema = load_spec(reading)
    settings = ReadSettings(reading, schema, live, batch_bytes)
    groups = group_wants(map(Want, list_sources(inputs)), batch_bytes)
    yield PacketBatch(BatchHead(schema=schema), PACKETS.empty_table())
    for number, group in enumerate(groups):
        for split in scan(group, settings):
            yield from read(split, BatchHead(number=(number,), schema=schema), settings)
