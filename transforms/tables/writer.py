"""The Writer of every tabular target: sorts records, and renders them slice by slice."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from transforms.config.nodes import TableConfig
from transforms.config.outputs import is_store
from transforms.core.job import Draft, Job, Segment
from transforms.core.rows import Rows, Target
from transforms.core.scratch import Span
from transforms.core.tally import Tally
from transforms.core.tapes import Tape, Turn, begin
from transforms.tables import increments, slices
from transforms.tables.encodings import Delimited, encoding_for

Surveyed = dict[tuple[str, Hashable], tuple[Any, ...]]
"""By file and layout item, a key that sorts the items by the first row to need each."""
Arrays = dict[str, list[Span]]


@dataclass(frozen=True)
class Note:
    chunks: list[slices.Chunk]
    surveyed: Surveyed
    names: list[str]
    empty: pa.Table | None
    """The records' columns. One note of each job has them."""


@dataclass(frozen=True)
class Outline:
    """What is known of the artefact before any row is rendered."""

    layouts: dict[str, Any]
    """By file."""
    arrays: tuple[str, ...]
    records: int
    names: list[str]


@dataclass(frozen=True)
class Task:
    outline: Outline
    slices: tuple[slices.Slice, ...]
    shard: int | None = None
    tape: Tape | None = None
    number: int = 0


@dataclass(frozen=True)
class Part:
    outline: Outline
    arrays: dict[str, Arrays]
    """By file, this task's share of it."""
    shards: dict[str, list[Segment]]
    """By file, those that this task wrote whole."""


class TableWriter:
    """See transforms.core.job.Writer."""

    def __init__(self, config: TableConfig, target: Target, job: Job) -> None:
        self.config, self.target, self.job = config, target, job
        self.encoding = encoding_for(config, target, job.scratch)
        self.earlier = increments.earlier(job.prior)

    def stage(
        self, data: pa.Table, number: tuple[int, ...], tally: Tally
    ) -> Iterator[tuple[str, Note]]:
        records = slices.sort(data, self.target.sort_by)
        chunks = slices.store(records, self.target.sort_by, number, self.job.scratch)
        empty = None if number else records.schema.empty_table()
        yield "", Note(chunks, self._survey(records, number), self.target.names(data), empty)

    def _survey(self, records: pa.Table, number: tuple[int, ...]) -> Surveyed:
        if not self.encoding.needs_layout or self.target.fixed_columns or not len(records):
            return {}
        rows = self.target.survey(records)
        first: dict[tuple[str, Hashable], tuple[int, int]] = {}
        for shape in (shape for shape in rows.shapes if len(shape.table)):
            for rank, (item, row) in enumerate(self.encoding.survey(shape.table)):
                key, place = (self._file(shape.name), item), (int(shape.positions[row]), rank)
                first[key] = min(place, first.get(key, place))
        keys = {
            position: slices.key_of(records, rows.record_of(position), self.target.sort_by, number)
            for position in {position for position, _ in first.values()}
        }
        return {item: (keys[place[0]], place) for item, place in first.items()}

    def plan(self, group: str, notes: list[Note], tally: Tally) -> Iterator[Task]:
        empty = next(note.empty for note in notes if note.empty is not None)
        chunks = [chunk for note in notes for chunk in note.chunks]
        arrays = (self.target.key, *self.target.appendices(empty, 0))
        names = list(dict.fromkeys(name for note in notes for name in note.names))
        layouts = self._layouts(notes, self.target.knowing(names).rows(empty, 0))
        outline = Outline(layouts, arrays, sum(chunk.count for chunk in chunks), names)
        cut = list(slices.cut(chunks, self.target.slice_bytes))
        if self.config.num_shards:
            for shard in range(self.config.num_shards):
                start, stop = self._shard_range(outline, shard)
                yield Task(outline, tuple(s for s in cut if s.may_hold(start, stop)), shard)
        elif cut:
            tape = self._tape(outline) if len(cut) > 1 else None
            yield from (Task(outline, (part,), None, tape, n) for n, part in enumerate(cut))
        else:
            yield Task(outline, ())

    def _tape(self, outline: Outline) -> Tape | None:
        """For an artefact that is one file, and starts with this run's rows."""
        if self.job.prior or getattr(self.config, "split_by_pdu_type", False):
            return None
        lead = self.encoding.lead(outline.layouts.get(""))
        return None if lead is None else begin(self.job.scratch, lead, is_store(self.job.output))

    def _layouts(self, notes: list[Note], no_rows: Rows) -> dict[str, Any]:
        if not self.encoding.needs_layout:
            return {}
        items: dict[str, dict[Hashable, None]] = defaultdict(dict)
        if self.earlier.rows:
            items[""] = dict.fromkeys(self.earlier.header)
        found = [(key, entry) for note in notes for entry, key in note.surveyed.items()]
        for _, (file, item) in sorted(found, key=lambda pair: pair[0]):
            items[file][item] = None
        if not items:
            shapes = no_rows.shapes
            items[""] = {item: None for s in shapes for item, _ in self.encoding.survey(s.table)}
        return {file: self.encoding.layout(list(found)) for file, found in items.items()}

    def render(self, task: Task, tally: Tally) -> Part:
        with Turn(self.job.scratch, task.tape, task.number) as turn:
            return self._render(task, turn, tally)

    def _render(self, task: Task, turn: Turn, tally: Tally) -> Part:
        outline, target = task.outline, self.target.knowing(task.outline.names)
        files: dict[str, Arrays] = defaultdict(lambda: {key: [] for key in outline.arrays})
        for part in task.slices:
            records, before = self._load(part, task)
            for key, rows in self._arrays(target, records, self.earlier.records + before).items():
                tally.warnings.update(rows.warnings)
                tally.counts["rows" if key == self.target.key else key] += len(rows)
                for file, share in self._by_file(rows).items():
                    own = turn if key == target.key else Turn(self.job.scratch)
                    span = self.encoding.encode(share, outline.layouts.get(file), own)
                    files[file][key].append(span)
        if task.shard is None:
            return Part(outline, dict(files), {})
        name = f"-{task.shard:05d}-of-{self.config.num_shards:05d}"
        return Part(outline, {}, {name: self.encoding.join(files[""], outline.layouts.get(""))})

    def _load(self, part: slices.Slice, task: Task) -> tuple[pa.Table, int]:
        records, before = slices.load(part, self.target.sort_by)
        if task.shard is None:
            return records, before
        start, stop = (max(n - before, 0) for n in self._shard_range(task.outline, task.shard))
        return records.slice(min(start, len(records)), stop - start), before + start

    def _shard_range(self, outline: Outline, shard: int) -> tuple[int, int]:
        shards = self.config.num_shards or 1
        return outline.records * shard // shards, outline.records * (shard + 1) // shards

    def _arrays(self, target: Target, records: pa.Table, first: int) -> dict[str, Rows]:
        if isinstance(self.encoding, Delimited):
            return {target.key: Rows.of(pa.table({"message": target.payloads(records)}))}
        return {target.key: target.rows(records, first), **target.appendices(records, first)}

    def _file(self, shape_name: str) -> str:
        return f".{shape_name}" if getattr(self.config, "split_by_pdu_type", False) else ""

    def _by_file(self, rows: Rows) -> dict[str, Rows]:
        shapes = defaultdict(list)
        for shape in (shape for shape in rows.shapes if len(shape.table)):
            shapes[self._file(shape.name)].append(shape)
        if len(shapes) > 1:
            for own in shapes.values():
                taken = np.sort(np.concatenate([shape.positions for shape in own]))
                own[:] = [replace(s, positions=np.searchsorted(taken, s.positions)) for s in own]
        return {file: Rows(own) for file, own in shapes.items()}

    def assemble(self, parts: list[Part], tally: Tally) -> Draft:
        outline = parts[0].outline
        if self.config.num_shards:
            files = {name: segments for part in parts for name, segments in part.shards.items()}
        else:
            files = {
                file: self.encoding.join(_gather(parts, file), outline.layouts.get(file))
                for file in sorted({file for part in parts for file in part.arrays}) or [""]
            }
        draft = Draft(self.encoding.extension, files)
        header = outline.layouts.get("") if self.config.output_format == "csv" else None
        return increments.extend(draft, self.config, self.job, header, outline.records, tally)


def _gather(parts: list[Part], file: str) -> Arrays:
    shares = [part.arrays[file] for part in parts if file in part.arrays]
    return {key: [span for s in shares for span in s[key]] for key in parts[0].outline.arrays}
