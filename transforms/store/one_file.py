"""Publishing to a named file, or to the set of files that stands in for it."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from transforms.config.outputs import hidden_beside
from transforms.diagnostics.rejects import REJECTS
from transforms.diagnostics.totals import Diagnostics
from transforms.io import files
from transforms.io.segments import Segment
from transforms.store import runs
from transforms.store.context import Draft, OutputContext
from transforms.store.disks import Disk, disk_for
from transforms.store.outcome import Outcome

Stat = tuple[int, int] | None
"""A file's size and time. None for one that a run was about to write."""
_RUN = "/run"
"""The key, in the list of an output's files, of the run that finished them."""


def rejects_path(output: str) -> str:
    return output + REJECTS


def scratch_prefix(output: str) -> str:
    """Hidden, and on the output's own file system, so that a rename can finish the job."""
    return hidden_beside(output if files.is_url(output) else os.path.realpath(output), "tmp-")


def publish(context: OutputContext, draft: Draft, diagnostics: Diagnostics) -> Outcome:
    disk, run = disk_for(context.output), runs.mark(context.scratch.folder)
    stem, ending = os.path.splitext(context.output)
    wanted: dict[str, Sequence[Segment]] = {stem + k + ending: v for k, v in draft.files.items()}
    paths = tuple(wanted)
    rejects = rejects_path(context.output) if diagnostics.reject_lines else None
    if rejects:
        wanted = {rejects: diagnostics.reject_lines, **wanted}
    earlier, siblings = _listed(disk, context.output), [p for p in paths if p != context.output]
    staged = {path: disk.stage(segments, context.scratch) for path, segments in wanted.items()}
    if siblings:  # Claimed first, so that a later run removes them if this one dies among them.
        _list(disk, context, earlier | dict.fromkeys(siblings))
    for path, parts in staged.items():
        disk.place(parts, path, run, durable=False)
    disk.delete({context.output, rejects_path(context.output), *earlier} - wanted.keys())
    listing = {path: disk.stat(path) for path in siblings}
    # Where a file cannot be marked with its run, a runner that retries needs that written down.
    noted = siblings or disk.placed_by(context.output) != run
    _list(disk, context, listing, run if noted else None)
    with suppress(OSError):
        runs.clear_dead(context.scratch.folder, os.path.basename(scratch_prefix(context.output)))
    return Outcome(context.output, paths, rejects, diagnostics)


def published(context: OutputContext, diagnostics: Diagnostics) -> Outcome | None:
    """The outcome of this run, if an earlier attempt has published all of it."""
    disk, run = disk_for(context.output), runs.mark(context.scratch.folder)
    listing = _read_list(disk, context.output)
    if listing.pop(_RUN, None) != run and (listing or disk.placed_by(context.output) != run):
        return None
    rejects = rejects_path(context.output)
    if not diagnostics.reject_lines and disk.placed_by(rejects) != run:
        disk.delete([rejects])
    paths = tuple(os.path.join(os.path.dirname(context.output), name) for name in listing)
    kept = rejects if disk.stat(rejects) else None
    return Outcome(context.output, paths or (context.output,), kept, diagnostics)


def _list(
    disk: Disk, context: OutputContext, listing: Mapping[str, Stat], run: str | None = None
) -> None:
    """Notes which files are this output's, so that no later run has to guess from their names."""
    path = hidden_beside(context.output, "files")
    record: dict[str, Any] = {os.path.basename(file): stat for file, stat in listing.items()}
    if run:
        record[_RUN] = run
    if record:
        disk.place(
            disk.stage([json.dumps(record).encode()], context.scratch), path, "", durable=False
        )
    else:
        disk.delete([path])


def _read_list(disk: Disk, output: str) -> dict[str, Any]:
    found = disk.read(hidden_beside(output, "files"))
    with suppress(ValueError, TypeError):
        return dict(json.loads(found[0])) if found else {}
    return {}


def _listed(disk: Disk, output: str) -> dict[str, Stat]:
    """Earlier runs' shards or tables, less any that someone has changed since."""
    listed: dict[str, Stat] = {}
    for name, noted in _read_list(disk, output).items():
        path = os.path.join(os.path.dirname(output), os.path.basename(name))
        if name != _RUN and (stat := disk.stat(path)) and noted in (None, list(stat)):
            listed[path] = stat
    return listed
