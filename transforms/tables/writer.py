"""The Writer of every tabular target: sorts records, and renders them slice by slice."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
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
from transforms.tables import headers, increments, slices
from transforms.tables.encodings import Csv, Delimited, encoding_for

DECODED_BYTES = 32 << 20
"""Records of many columns are decoded so few at a time that their empty rows take only this."""

Arrays = dict[str, list[Span]]


@dataclass(frozen=True)
class Note:
    chunks: list[slices.Chunk]
    surveyed: headers.Survey
    names: list[str]
    empty: pa.Table | None
    """The records' columns. One note of each job has them."""


@dataclass(frozen=True)
class Outline:
    """What is known of the artefact before any row is rendered."""

    headers: dict[str, list[str]]
    """By file, for CSV."""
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
        chunks, surveys, sort_by = [], [], self.target.sort_by
        for n, unsorted in enumerate(self.target.unpack(data)):
            records = slices.sort(unsorted, sort_by)
            chunks += slices.store(records, sort_by, (*number, n), self.job.scratch)
            surveys.append(headers.combine(self._surveys(records, (*number, n))))
        empty = None if number else records.schema.empty_table()
        yield "", Note(chunks, headers.combine(surveys), self.target.names(data), empty)

    def _surveys(self, records: pa.Table, number: tuple[int, ...]) -> Iterator[headers.Survey]:
        if not isinstance(self.encoding, Csv) or self.target.fixed_columns:
            return

        def key_of(start: int, row: int) -> slices.Key:
            return slices.key_of(records, start + row, self.target.sort_by, number)

        for start, some in _portions(records, self.target):
            rows = self.target.survey(some)
            yield headers.survey(rows, self.encoding, self._file, partial(key_of, start))

    def plan(self, group: str, notes: list[Note], tally: Tally) -> Iterator[Task]:
        empty = next(note.empty for note in notes if note.empty is not None)
        chunks = [chunk for note in notes for chunk in note.chunks]
        arrays = (self.target.key, *self.target.appendices(empty, 0))
        names = list(dict.fromkeys(name for note in notes for name in note.names))
        found = self._headers(notes, self.target.knowing(names), empty)
        outline = Outline(found, arrays, sum(chunk.count for chunk in chunks), names)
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
        lead = self.encoding.lead(outline.headers.get(""))
        return None if lead is None else begin(self.job.scratch, lead, is_store(self.job.output))

    def _headers(self, notes: list[Note], target: Target, empty: pa.Table) -> dict[str, list[str]]:
        if not isinstance(self.encoding, Csv):
            return {}
        stored = self.earlier.header if self.earlier.rows else None
        if found := headers.by_file(headers.combine(note.surveyed for note in notes), stored):
            return found
        shapes = target.rows(empty, 0).shapes
        return headers.by_file({}, [n for s in shapes for n, _ in self.encoding.survey(s.table)])

    def _layout(self, outline: Outline, target: Target, file: str) -> Any:
        """What an encoding must know of a whole file: its schema, or its header."""
        if self.encoding.is_typed:
            return target.schema(file.removeprefix("."))
        return outline.headers.get(file)

    def render(self, task: Task, tally: Tally) -> Part:
        with Turn(self.job.scratch, task.tape, task.number) as turn:
            return self._render(task, turn, tally)

    def _render(self, task: Task, turn: Turn, tally: Tally) -> Part:
        outline, target = task.outline, self.target.knowing(task.outline.names)
        files: dict[str, Arrays] = defaultdict(lambda: {key: [] for key in outline.arrays})
        for before, records in self._records(task, target):
            for key, rows in self._arrays(target, records, self.earlier.records + before).items():
                tally.warnings.update(rows.warnings)
                tally.counts["rows" if key == self.target.key else key] += len(rows)
                for file, share in self._by_file(rows).items():
                    own = turn if key == target.key else Turn(self.job.scratch)
                    span = self.encoding.encode(share, self._layout(outline, target, file), own)
                    files[file][key].append(span)
        if task.shard is None:
            return Part(outline, dict(files), {})
        name = f"-{task.shard:05d}-of-{self.config.num_shards:05d}"
        segments = self.encoding.join(files[""], self._layout(outline, target, ""))
        return Part(outline, {}, {name: segments})

    def _records(self, task: Task, target: Target) -> Iterator[tuple[int, pa.Table]]:
        """A task's records in portions, each after the count of all that come before it."""
        for part in task.slices:
            records, before = self._load(part, task)
            yield from ((before + start, some) for start, some in _portions(records, target))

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
        more = {} if isinstance(self.encoding, Delimited) else target.appendices(records, first)
        return {target.key: self.encoding.rows(target, records, first), **more}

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
        target = self.target.knowing(outline.names)
        if self.config.num_shards:
            files = {name: segments for part in parts for name, segments in part.shards.items()}
        else:
            files = {
                file: self.encoding.join(_gather(parts, file), self._layout(outline, target, file))
                for file in sorted({file for part in parts for file in part.arrays}) or [""]
            }
        draft = Draft(self.encoding.extension, files)
        header = outline.headers.get("")
        return increments.extend(draft, self.config, self.job, header, outline.records, tally)


def _portions(records: pa.Table, target: Target) -> Iterator[tuple[int, pa.Table]]:
    """As many records at a time as may be decoded at once, each lot after its first's index."""
    step = DECODED_BYTES // target.least_row_bytes() + 1
    return ((start, records.slice(start, step)) for start in range(0, len(records), step))


def _gather(parts: list[Part], file: str) -> Arrays:
    shares = [part.arrays[file] for part in parts if file in part.arrays]
    return {key: [span for s in shares for span in s[key]] for key in parts[0].outline.arrays}
