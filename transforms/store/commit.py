"""Publishing to a node store: new files under unique names, then one swap of latest.json."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from transforms.config.nodes import NodeConfig
from transforms.diagnostics.totals import Diagnostics
from transforms.errors import SimhydrateError
from transforms.io.scratch import Span
from transforms.io.segments import Segment, md5_of
from transforms.packets.sources import ConsumedRange
from transforms.store import checks, current, expiry, ledger, manifest, runs, tidy
from transforms.store.context import Draft, OutputContext
from transforms.store.disks import disk_for
from transforms.store.manifest import FORMAT_VERSION, WATERMARK, Manifest, Stored
from transforms.store.outcome import Outcome, RaceError, StoreError, lost_race
from transforms.store.outputs import NextOutput
from transforms.store.resume import Opened, resume

_REMEMBERED_RUNS = 16
"""A retry knows its own commit if no more than this many have followed."""


class Consumed(NamedTuple):
    """What a run read, in input order, and what it learnt of the files beforehand."""

    pieces: Sequence[ConsumedRange] = ()
    updates: Sequence[ledger.Update] = ()


def commit(
    context: OutputContext,
    config: NodeConfig,
    draft: Draft,
    read: Consumed,
    diagnostics: Diagnostics,
) -> Outcome:
    run = runs.mark(context.scratch.folder)
    old, version = manifest.load(context.output, config.reprocess)
    snapshot = _snapshot(context, config, read.pieces)
    if snapshot.token != version:
        # An attempt that was given up for dead may have got there.
        if outcome := committed(context, diagnostics):
            return outcome
        raise lost_race(context.output)
    attempt = _Attempt(context, snapshot, old, run)
    new = attempt.publish(lambda: attempt.prepare(config, draft, read, diagnostics))
    return _outcome(context.output, new, run, diagnostics)


def committed(context: OutputContext, diagnostics: Diagnostics) -> Outcome | None:
    """The outcome of this run's commit, if an earlier attempt has made it."""
    run, (latest, version) = runs.mark(context.scratch.folder), manifest.load(context.output, True)
    if (
        not latest
        or run not in latest.runs
        or (context.snapshot and context.snapshot.token == version)
    ):
        return None
    current.refresh(context.output, latest, context.scratch)
    return _outcome(context.output, latest, run, diagnostics)


def confirm(context: OutputContext, read: Consumed) -> None:
    """For a store that needs no run: notes where its files are now, and mends current.EXT."""
    old, version = manifest.load(context.output)
    if old and isinstance(context.snapshot, Opened) and context.snapshot.token == version:
        attempt = _Attempt(context, context.snapshot, old, runs.mark(context.scratch.folder))
        with suppress(RaceError):
            attempt.publish(lambda: attempt.annotate(old, read))


def _snapshot(
    context: OutputContext, config: NodeConfig, pieces: Sequence[ConsumedRange]
) -> Opened:
    if isinstance(context.snapshot, Opened):
        return context.snapshot
    if config.incremental:
        raise StoreError(
            f"The input was read without regard to what {context.output} has consumed. "
            "Name this output to the step that reads, or turn incrementalHydration off."
        )
    sources = list(dict.fromkeys(piece.source for piece in pieces))
    return resume(context.output, config, None, sources).snapshot


def _outcome(store: str, latest: Manifest, run: str, diagnostics: Diagnostics) -> Outcome:
    paths = latest.output_paths()
    own, rejects = tidy.written_by(run, paths), tidy.written_by(run, latest.rejects)
    return Outcome(
        store,
        tuple(os.path.join(store, path) for path in (own if latest.kind == "journal" else paths)),
        os.path.join(store, rejects[-1]) if rejects else None,
        diagnostics,
        unchanged=not own,
    )


class _Attempt:
    """One try at the store's next revision."""

    def __init__(
        self, context: OutputContext, snapshot: Opened, old: Manifest | None, run: str
    ) -> None:
        self.store, self.scratch, self.disk = (
            context.output,
            context.scratch,
            disk_for(context.output),
        )
        self.snapshot, self.old, self.run = snapshot, old, run
        self.extended = old if snapshot.previous else None
        self.revision = 1 + (old.revision if old else snapshot.orphaned)
        self.stem = tidy.new_stem(self.revision, run)
        self.written: list[str] = []

    def put(self, suffix: str, segments: Sequence[Segment]) -> str:
        path = self.stem + suffix
        self.written.append(path)
        staged = self.disk.stage(segments, self.scratch)
        self.disk.place(staged, os.path.join(self.store, path), self.run, durable=True)
        return path

    def publish(self, prepare: Callable[[], Manifest]) -> Manifest:
        """`prepare` writes the data files. It gives the old manifest if nothing is to change."""
        try:
            new = prepare()
            self._make_way(new.current)
        except (OSError, SimhydrateError):
            self.withdraw()
            raise
        if new is not self.old:
            self.swap(new)
        tidy.tidy(self.store, self.scratch, self.old, new)
        current.refresh(self.store, new, self.scratch)
        return new

    def _make_way(self, name: str | None) -> None:
        """Deletes a current.EXT that is about to be out of date, and spares a stranger's."""
        if self.old and self.old.current not in (None, name):
            self.disk.delete([os.path.join(self.store, self.old.current or "")])
        if name and not (self.old or self.snapshot.orphaned):
            path = os.path.join(self.store, name)
            if self.disk.stat(path) and manifest.load(self.store, True).version is None:
                raise StoreError(
                    f"A node store in {self.store} would replace {path}. "
                    "Move that file, or choose another output."
                )

    def prepare(
        self, config: NodeConfig, draft: Draft, read: Consumed, diagnostics: Diagnostics
    ) -> Manifest:
        inputs = self._inputs(read) if config.incremental else {}
        for stored in self.extended.kept.values() if self.extended else ():
            checks.check_range(self.store, stored)
        members = NextOutput(self.store, config, self.snapshot, self.old, draft, self.put).members()
        members["earlier"] = expiry.kept(members["earlier"], config.keep_outputs)
        if self.extended and not inputs:
            expired = members["earlier"] != self.extended.earlier
            if not (expired or self.written or diagnostics.reject_lines):
                return self.annotate(self.extended, Consumed())
            inputs = {"inputs": self.extended.inputs, "ledger": self.extended.ledger}
        rejects = self.extended.rejects if self.extended else []
        if diagnostics.reject_lines:
            rejects = [*rejects, self.put(".rejects.ndjson", diagnostics.reject_lines)]
        members["configuration"] = members["configuration"] | {
            WATERMARK: self.snapshot.watermark_to
        }
        return Manifest.model_construct(
            options=dict(self.snapshot.options),
            listing=self.snapshot.listing,
            state=draft.state if inputs else {},
            kept=self._kept(draft.keep),
            rejects=rejects,
            **self._notes(members.get("artefact") and draft.extension),
            **self._revised(),
            **inputs,
            **members,
        )

    def annotate(self, old: Manifest, read: Consumed) -> Manifest:
        """The same output, with what has been learnt about its inputs."""
        changes = self._inputs(read) if read.updates else {}
        changes |= self._notes(old.artefact and old.extension) | {"listing": self.snapshot.listing}
        if all(getattr(old, name) == value for name, value in changes.items()):
            return old
        return old.model_copy(update=changes | self._revised())

    def _notes(self, extension: str | None) -> dict[str, Any]:
        """`extension` is the artefact's, where that is one file."""
        owner = self.snapshot.owner or (self.old.capture if self.old else None)
        return {"current": manifest.CURRENT + extension if extension else None, "capture": owner}

    def _revised(self) -> dict[str, Any]:
        recent = [*(self.old.runs if self.old else []), self.run][-_REMEMBERED_RUNS:]
        return {"format_version": FORMAT_VERSION, "revision": self.revision, "runs": recent}

    def _inputs(self, read: Consumed) -> dict[str, Any]:
        """The manifest's members for the ledger. None, if it stays as it is."""
        old = self.extended
        entries = ledger.load(self.store, old)
        changes = ledger.changes(entries, read.updates, read.pieces)
        if old and not changes:
            return {}
        recent = {row[0]: row for row in old.inputs} if old else {}
        recent |= {entry.number: list(entry) for entry in changes}
        if len(recent) <= ledger.MAX_RECENT:
            return {"inputs": list(recent.values()), "ledger": old.ledger if old else None}
        data = ledger.to_bytes(entries | {entry.number: entry for entry in changes})
        path = self.put(".ledger.json.gz", [data])
        stored = Stored(path=path, size_bytes=len(data), md5=md5_of([data]))
        return {"inputs": [], "ledger": stored}

    def _kept(self, keep: dict[str, Span]) -> dict[str, Stored]:
        """Spans that the store lacks go end to end into one file."""
        held = {s.span(self.store): s for s in self.extended.kept.values()} if self.extended else {}
        fresh = [span for span in dict.fromkeys(keep.values()) if span not in held]
        md5s = [md5_of([span]) for span in fresh]
        path, offset = self.put(".state", fresh) if fresh else "", 0
        for span, md5 in zip(fresh, md5s, strict=True):
            held[span] = Stored(path=path, offset=offset, size_bytes=span.length, md5=md5)
            offset += span.length
        return {name: held[span] for name, span in keep.items()}

    def swap(self, new: Manifest) -> None:
        """A swap that seems to fail may have worked and lost its reply, so this looks first."""
        path = os.path.join(self.store, manifest.LATEST)
        try:
            if self.disk.swap(path, new.to_bytes(), self.snapshot.token, self.scratch):
                return
        except OSError:
            # It may yet take effect, so the data files stay.
            if self._has_landed(manifest.load(self.store, True).manifest):
                return
            raise
        latest = manifest.load(self.store, True).manifest
        if not self._has_landed(latest):
            self.withdraw(latest)
            raise lost_race(self.store)

    def _has_landed(self, latest: Manifest | None) -> bool:
        return latest is not None and latest.revision >= self.revision and self.run in latest.runs

    def withdraw(self, latest: Manifest | None = None) -> None:
        spare = set(self.written) - (latest.needed() if latest else set())
        with suppress(OSError):
            self.disk.delete(os.path.join(self.store, path) for path in spare)
