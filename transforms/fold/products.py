"""The fold's steps, from packet batches to the products that EntitiesWriter joins.

stage -> group by capture -> plan -> group by bucket of entities -> merge -> finish
"""

from __future__ import annotations

import hashlib
import os
import tempfile
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import pyarrow as pa

from transforms.config.checks import settle
from transforms.config.nodes import EntitiesConfig
from transforms.config.outputs import is_store
from transforms.core import progress
from transforms.core.audience import Output, narrow, path_of
from transforms.core.errors import ConfigError
from transforms.core.faults import caught
from transforms.core.packets import BatchHead, PacketBatch
from transforms.core.product import Product
from transforms.core.rejects import spool
from transforms.core.scratch import Scratch, Span
from transforms.core.tally import Tally
from transforms.core.tapes import Tape, Turn, begin
from transforms.fold import kept
from transforms.fold.buckets import Bucket
from transforms.fold.frames import MAX_FRAME_BYTES, observe_frames
from transforms.fold.pdus import observe_pdus
from transforms.fold.query import check_filter
from transforms.fold.runs import Run, Stretch, write_run
from transforms.fold.shares import Folded, Share, shares_of
from transforms.fold.state import State, fold
from transforms.store.publish import recorded, scratch_for

if TYPE_CHECKING:
    from transforms.fold.parts import Part

_AFTER_BATCHES = 1 << 62  # Numbers the products that no batch stands behind.


class Staged(NamedTuple):
    head: BatchHead
    """Without what it says of files."""
    run: Run | None
    failed: bool


class Outline(NamedTuple):
    """What the writer needs besides the parts."""

    output: str | None
    """The output that the fold was told of."""
    added: tuple[Span, ...]
    """This job's runs."""
    merged: bool
    """Whether the parts have runs that replace both these and the store's."""


class Unrendered(NamedTuple):
    """A bucket's whole state, left for the writer since only it knows the format."""

    stretch: Stretch
    bucket: Bucket
    keep: bool


Note: TypeAlias = "Outline | Unrendered | Part"


def check_config(config: EntitiesConfig) -> None:
    if config.filter is None:
        return
    check_filter(config.filter)
    if config.output_format == "geojson":
        raise ConfigError("filter reshapes the tree, so its result is not GeoJSON. Write .json.")


@dataclass(frozen=True)
class Folding:
    """One node's fold, over any number of captures."""

    config: EntitiesConfig
    output: Output | None = None
    temp_location: str | None = None
    """Where bulk data goes when the output is not known. Default: the system's folder."""
    name: str = field(default_factory=lambda: uuid.uuid4().hex)

    def stage(self, batch: PacketBatch) -> tuple[Product, Staged]:
        """Folds a batch to a run in scratch."""
        batch = narrow(batch, self.config, self.output)
        head, tally, scratch, run = batch.head, batch.tally(), self._scratch(batch.head), None
        declined = self._path(head) in head.declined
        if not declined:
            progress.listener.scratch(scratch.folder)
            with caught(tally, scratch.folder):
                if (state := fold_batch(batch, self.config, tally)) is not None:
                    run = write_run(state, scratch, self.config.incremental)
                spool(tally, scratch, head.pieces)
        tally.rejects = []  # Any that are left belong to a job that publishes nothing.
        light = replace(head, pieces=(), ledger_updates={}, tallies={})
        staged = Staged(light, run, declined or bool(tally.errors))
        if self.output is not None:  # Products are shuffled, so they travel light.
            head = replace(head, pieces=recorded(head, self.config))
        return self._product(head, None, tally), staged

    def plan(self, staged: Iterable[Staged]) -> tuple[Product, list[list[Share]]]:
        """From all of one capture's batches, in any order, to the shares of each bucket."""
        ordered = sorted(staged, key=lambda item: item.head.number)
        head, tally = replace(ordered[0].head, number=(_AFTER_BATCHES,)), Tally()
        if any(item.failed for item in ordered):
            return self._product(head, None, tally), []
        path, new, shares = self._path(head), [item.run for item in ordered if item.run], []
        prior = head.bases[path].prior if path and path in head.bases else None
        merged = self.config.incremental and bool(new) and kept.should_merge(prior, len(new))
        with caught(tally, path or ""):
            runs = kept.kept_runs(prior, path or "")
            shares = (
                list(shares_of(runs + new, head, merged, partial(self._tape, head))) if new else []
            )
        progress.listener.expect(progress.WRITING, len(shares))
        outline = Outline(path, tuple(run.file for run in new), merged)
        return self._product(head, outline, tally), shares

    def _tape(self, head: BatchHead) -> Tape | None:
        from transforms.fold.parts import DOCUMENTS

        if (path := self._path(head)) is None or self.config.filter is not None:
            return None
        opening = DOCUMENTS[settle(self.config, path).output_format].opening
        # The opening's last byte takes the place of the comma before the first entity.
        return begin(self._scratch(head), len(opening) - 1, is_store(path))

    def finish(self, number: int, folded: Folded) -> Product:
        """Renders the bucket with this number, or stores it if the output is not known."""
        from transforms.fold.parts import render_part  # It imports Polars, which `stage` need not.

        (head, bucket, keep, tape), tally = folded.task, Tally().add(folded.tally)
        path, scratch = self._path(head), self._scratch(head)
        note: Note | None = None
        with caught(tally, scratch.folder), Turn(scratch, tape, number) as turn:
            if folded.state is not None and path is not None:
                config = settle(self.config, path)
                note = render_part(folded.state, bucket, keep, config, turn, tally)
            elif folded.state is not None:
                run = write_run(folded.state, scratch, lasting=False)
                stretch = run.stretch(bucket.low, bucket.high)
                note = stretch and Unrendered(stretch, bucket, keep)
        progress.listener.advance(progress.WRITING, 1)
        return self._product(replace(head, number=(_AFTER_BATCHES, number)), note, tally)

    def _product(self, head: BatchHead, note: Note | None, tally: Tally) -> Product:
        leftovers = (self._scratch(head).folder,) if self.output is None else ()
        return Product(self.config, head, note, tally, leftovers)

    def _path(self, head: BatchHead) -> str | None:
        return None if self.output is None else path_of(self.output, head.capture)

    def _scratch(self, head: BatchHead) -> Scratch:
        if (path := self._path(head)) is not None:
            return scratch_for(path, head.run)
        # Each capture's commit deletes its own folder, perhaps while others are still at work.
        name = hashlib.sha256(ascii((self.name, head.run, head.capture)).encode()).hexdigest()
        folder = self.temp_location or tempfile.gettempdir()
        return Scratch(os.path.join(folder, f"simhydrate-fold-{name[:32]}"))


def fold_batch(batch: PacketBatch, config: EntitiesConfig, tally: Tally) -> State | None:
    """None if the batch has no observations."""
    found = (
        observe_frames(batch, config, tally, MAX_FRAME_BYTES),
        observe_pdus(batch, config, tally),
    )
    tables = [table for table in found if table is not None]
    return fold(pa.concat_tables(tables, promote_options="permissive")) if tables else None
