"""A bucket's state to text, and the windows of a long-lived entity to one text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms.config.nodes import EntitiesConfig
from transforms.core import binary
from transforms.core.job import Segment
from transforms.core.scratch import Scratch, Span
from transforms.core.tally import Tally
from transforms.core.tapes import Turn
from transforms.fold.buckets import Bucket
from transforms.fold.current import current, warn_of_shared_ids
from transforms.fold.document import ENTITY_SEPARATOR, Document, Extent, Series
from transforms.fold.order import firsts
from transforms.fold.runs import write_run
from transforms.fold.state import Partial, Sorted, State, detached, merge, take
from transforms.fold.tracks import TRACKS
from transforms.fold.tree import TREE

DOCUMENTS: dict[str, Document] = {"json": TREE, "geojson": TRACKS}
_POINTS_AT_ONCE = 1 << 15


class Passage(NamedTuple):
    """One window's share of a list. Whether its first point is a repeat is not yet known."""

    ends: pa.Table
    """The first and the last point."""
    text: Span
    """Of the points after the first."""
    points: int
    breaks: int


class Window(NamedTuple):
    """A stretch of time of one entity."""

    key: bytes
    partial: Partial
    """Without its history."""
    passages: tuple[Passage | None, ...]


class Part(NamedTuple):
    text: Span | Window
    entities: int
    """How many are whole in the text."""
    run: Span | None
    """The bucket's state, for a node store to keep."""


def render_part(
    state: State, bucket: Bucket, keep: bool, config: EntitiesConfig, turn: Turn, tally: Tally
) -> Part:
    run = write_run(state, turn.scratch, lasting=True).file if keep else None
    if bucket.window:
        return Part(_window(state, bucket.low[0], config, turn.scratch), 0, run)
    count = int(firsts(state.latest.entity).sum())
    return Part(_entities(state, config, turn, tally), count, run)


def _entities(state: State, config: EntitiesConfig, turn: Turn, tally: Tally) -> Span:
    """Whole entities, each after ENTITY_SEPARATOR."""
    document = DOCUMENTS[config.output_format]
    bounds = np.append(state.latest.entity[firsts(state.latest.entity)], len(state.keys))
    lists, extents = zip(*(_lists(s, state.history, bounds) for s in document.series), strict=True)
    *before, after = _surround(state.latest, extents, config, tally)
    texts = [text for pair in zip(before, lists, strict=True) for text in pair]
    return turn.write_bytes(binary.joined(binary.concat(ENTITY_SEPARATOR, *texts, after)).data)


def _lists(series: Series, history: Sorted, bounds: np.ndarray) -> tuple[pa.Array, Extent]:
    """Each entity's points, with commas between them."""
    points = series.changes(series.points(history))
    if not len(points):
        none = np.zeros(len(bounds) - 1, np.int64)
        return binary.from_offsets(b"", np.append(none, 0)), Extent(none, none)
    text, breaks = series.text(points)
    data, offsets = binary.buffers(text)
    starts = np.searchsorted(points.entity, bounds)
    lists = pc.binary_slice(binary.from_offsets(data, offsets[starts]), 1, 1 << 40)
    return lists, Extent(np.diff(starts), np.diff(np.searchsorted(np.flatnonzero(breaks), starts)))


def _surround(
    latest: Sorted, extents: Sequence[Extent], config: EntitiesConfig, tally: Tally
) -> list[bytes | pa.Array]:
    entities = current(latest, config.entity_key)
    warn_of_shared_ids(latest, tally)
    return DOCUMENTS[config.output_format].surround(entities, extents)


def _window(state: State, key: bytes, config: EntitiesConfig, scratch: Scratch) -> Window:
    partial = Partial(detached(state.latest.table), detached(state.history.table[:0]))
    series = DOCUMENTS[config.output_format].series
    return Window(key, partial, tuple(_passage(s, state.history, scratch) for s in series))


def _passage(series: Series, history: Sorted, scratch: Scratch) -> Passage | None:
    points = series.changes(series.points(history))
    if not len(points):
        return None
    breaks = 0

    def after(start: int) -> np.ndarray:
        nonlocal breaks
        text, broken = series.text(points[start : start + _POINTS_AT_ONCE + 1])
        breaks += int(broken.sum())
        return binary.joined(text[1:])

    text = scratch.write(map(after, range(0, len(points) - 1, _POINTS_AT_ONCE)))
    return Passage(
        take(points.table, np.array([0, len(points) - 1])), text, len(points) - 1, breaks
    )


def join_windows(windows: Sequence[Window], config: EntitiesConfig, tally: Tally) -> list[Segment]:
    """The text that the entity would have had in one bucket."""
    joined = [
        _join(series, [p for window in windows if (p := window.passages[n])])
        for n, series in enumerate(DOCUMENTS[config.output_format].series)
    ]
    latest = merge([window.partial for window in windows]).latest
    texts = _surround(latest, [extent for _, extent in joined], config, tally)
    first, *others = (t if isinstance(t, bytes) else binary.joined(t).tobytes() for t in texts)
    segments: list[Segment] = [ENTITY_SEPARATOR + first]
    for (points, _), after in zip(joined, others, strict=True):
        segments += [*points, after]
    return segments


def _join(series: Series, passages: list[Passage]) -> tuple[list[Segment], Extent]:
    segments: list[Segment] = []
    points = breaks = 0
    before: list[pa.Table] = []
    for passage in passages:
        pair = pa.concat_tables([*before, passage.ends[:1]], promote_options="permissive")
        seam = series.changes(Sorted(pair.combine_chunks(), np.zeros(len(pair), np.int32)))
        if len(seam) == len(pair):
            text, broken = series.text(seam)
            segments.append(text[-1].as_py()[0 if before else 1 :])
            points, breaks = points + 1, breaks + int(broken.sum())
        segments += [passage.text] if passage.points else []
        points, breaks = points + passage.points, breaks + passage.breaks
        before = [passage.ends[1:]]
    return segments, Extent(np.array([points]), np.array([breaks]))
