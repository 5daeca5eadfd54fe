"""One file from a node store: its journal's parts or its windows of audio, or its artefact."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import pyarrow as pa

from transforms.audio.join import join_windows
from transforms.audio.passages import Window, read_window
from transforms.audio.zipped import KEPT_TUNINGS
from transforms.config.outputs import ENDINGS, ending
from transforms.diagnostics.totals import Diagnostics
from transforms.diagnostics.words import counted
from transforms.errors import ConfigError
from transforms.io import files
from transforms.io.scratch import Scratch, Span
from transforms.io.segments import Segment
from transforms.nodes.hydrate import Hydrate
from transforms.store import checks, contents, one_file, runs
from transforms.store.context import Draft, OutputContext
from transforms.store.disks import explained
from transforms.store.manifest import DATA, LATEST, DamagedError, Manifest
from transforms.store.outcome import Outcome
from transforms.store.publish import check_writable, scratch_for
from transforms.store.tidy import FAILED_REJECTS

_WINDOW_IN_MEMORY_BYTES = 32 << 20


def compose(store: str, output: str) -> Outcome:
    """Writes what the store holds, and its rejects, to one file. Runs may go on meanwhile."""
    while True:
        found = contents.latest(store)
        _check(store, found, output)
        try:
            return replace(_compose(store, found, output), nouns=Hydrate.nouns)
        except DamagedError:
            # A run may have published meanwhile, and deleted what it replaced.
            if contents.latest(store).revision == found.revision:
                raise


def _check(store: str, found: Manifest, output: str) -> None:
    if _is_own_file(store, found, output):
        raise ConfigError(
            f"{output} belongs to the store {store}, and an output is never an input. "
            "Name a file outside the store."
        )
    if ENDINGS.get(ending(output)) != ENDINGS[found.extension]:
        raise ConfigError(
            f"{store} holds {found.extension} data, so the output must be a file whose name "
            f"ends in {found.extension}, not {output}."
        )
    check_writable(output)


def _is_own_file(store: str, found: Manifest, output: str) -> bool:
    """Whether `output` names a file of the store, or a link leads from one of them to the other."""
    top, *inner = (os.path.join(_real(store, name), "") for name in ("", DATA, runs.FOLDER))
    folder, name = os.path.split(output)
    target = _real(output)
    for path in (target, os.path.join(_real(folder), name)):
        stem = os.path.splitext(path)[0]
        if path.startswith(tuple(inner)) or path == top + FAILED_REJECTS or stem == top + "current":
            return True
    return any(_real(store, path) == target for path in (LATEST, *found.needed()))


def _real(*parts: str) -> str:
    path = os.path.join(*parts)
    return path if files.is_url(path) else os.path.realpath(path)


def _compose(store: str, found: Manifest, output: str) -> Outcome:
    context, diagnostics = OutputContext(output, scratch_for(output, runs.new_run())), Diagnostics()
    if "rows" in found.state:
        diagnostics.counts["rows"] = found.state["rows"]
    try:
        with explained("write", output):
            if found.kind == "delta":
                segments = _joined_audio(store, found, context.scratch, diagnostics)
            else:
                segments = [context.scratch.write(_reading(store, contents.stream(store, found)))]
            _add_rejects(store, found, diagnostics)
            return one_file.publish(context, Draft(found.extension, {"": segments}), diagnostics)
    finally:
        files.remove_folder(context.scratch.folder)


def _reading(store: str, chunks: Iterator[bytes]) -> Iterator[bytes]:
    """The chunks, with a failure to get them put down to the store and not to the output."""
    with explained("read", store):
        yield from chunks


def _add_rejects(store: str, found: Manifest, diagnostics: Diagnostics) -> None:
    """A rejects file is as private as its sources, so the store's reader may be refused it."""
    refused = []
    with explained("read", store):
        for name in found.rejects:
            path = os.path.join(store, name)
            try:
                span = Span(path, 0, checks.size_of(store, name))
                diagnostics.counts["rejects"] += sum(chunk.count(b"\n") for chunk in span.chunks())
            except PermissionError:
                refused.append(path)
            else:
                diagnostics.reject_lines.append(span)
    if refused:
        diagnostics.warnings[
            f"Left out {counted(len(refused), 'rejects files')} that you may not read, "
            f"{'starting with ' if refused[1:] else ''}{refused[0]}. The output is complete."
        ] += 1


def _joined_audio(
    store: str, found: Manifest, scratch: Scratch, diagnostics: Diagnostics
) -> list[Segment]:
    if lost := found.windows[0].watermark_from:  # A store's first window starts from 0.
        diagnostics.warnings[
            f"{store} has lost its windows up to watermark {lost:,}, which --keep_outputs deleted "
            "in an earlier release. Their audio is left out. Hydrate the capture again to have it."
        ] += 1
    tunings = _kept_tunings(store, found)
    with _on_this_machine(scratch) as spool:
        windows = [
            _read_window(store, window.artefact, window.md5, number, spool)
            for number, window in enumerate(found.windows)
        ]
        return join_windows(windows, tunings, scratch, diagnostics)


def _kept_tunings(store: str, found: Manifest) -> list[pa.Table]:
    if (stored := found.kept.get(KEPT_TUNINGS)) is None:
        return []
    with explained("read", store):
        checks.check_range(store, stored)
        return [stored.span(store).read_table()]


@contextmanager
def _on_this_machine(scratch: Scratch) -> Iterator[Scratch]:
    """Clips are many and small, and reading each back from a bucket would take four requests."""
    if not files.is_url(scratch.folder):
        yield scratch
        return
    with tempfile.TemporaryDirectory(prefix="simhydrate-") as folder:
        yield Scratch(folder)


def _read_window(store: str, name: str, md5: str, number: int, spool: Scratch) -> Window:
    """It is fetched once, and is not opened until all of it has passed its md5."""
    os.makedirs(spool.folder, exist_ok=True)
    with tempfile.SpooledTemporaryFile(_WINDOW_IN_MEMORY_BYTES, dir=spool.folder) as copy:
        for chunk in _reading(store, checks.read_checked(store, name, md5)):
            copy.write(chunk)
        return read_window(copy, number, spool)
