"""The last step of a run: its draft becomes the output, whole or not at all."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress

from transforms.config.nodes import NodeConfig
from transforms.config.options import Options
from transforms.config.outputs import ENDINGS, is_store, looks_like_a_file
from transforms.core import files, progress
from transforms.core.errors import ConfigError
from transforms.core.job import Draft, Job
from transforms.core.packets import BatchHead
from transforms.core.scratch import Scratch, Span
from transforms.core.sources import Piece
from transforms.core.tally import Tally
from transforms.store import manifest, one_file, runs, tidy
from transforms.store.commit import Consumed, commit, committed
from transforms.store.contents import is_node_store
from transforms.store.disks import disk_for, explained
from transforms.store.outcome import Outcome, RaceError, StoreError, lost_race

_STORE_ONLY = {
    "journal": "journal",
    "incremental_hydration": "incrementalHydration",
    "keep_outputs": "keepOutputs",
}


def scratch_for(output: str, run: str) -> Scratch:
    """Where a run keeps its temporary files. Name the run with `runs.new_run`."""
    disposable = not progress.listener.retries
    if is_store(output):
        return Scratch(os.path.join(output, runs.FOLDER, run), disposable)
    return Scratch(one_file.scratch_prefix(output) + run, disposable)


def recorded(head: BatchHead, config: NodeConfig) -> tuple[Piece, ...]:
    """The pieces that the commit must know of. There may be one for each of a million files."""
    return tuple(p for p in head.pieces if config.incremental or p.pending or p.audience is None)


def check_name(output: str, endings: Iterable[str] = ENDINGS) -> None:
    """Refuses a name that would make a folder where a file was meant.

    `endings` are those of the files that could be written in its place.
    """
    if not (is_store(output) and looks_like_a_file(output)):
        return
    with explained("read", output):
        if is_node_store(output) if files.is_url(output) else os.path.isdir(output):
            return
    if output == "-":
        raise ConfigError("The output cannot be standard output. Name a file or a folder.")
    choices = ", ".join([*endings, "/ for a folder"])
    raise ConfigError(
        f"{output} looks like a file of a kind that cannot be written. End the name in {choices}."
    )


def check_writable(output: str, config: Options) -> None:
    """Refuses, before any work, an output that cannot take this node. It writes nothing."""
    if not output.strip():
        raise ConfigError("The output is empty. Name a file, or a folder for a node store.")
    disk_for(output)
    for field, key in _STORE_ONLY.items():
        if getattr(config, field, None) and not is_store(output):
            folder = os.path.splitext(output)[0]
            raise ConfigError(
                f"{key} needs a node store, and {output} is one file. Use --output {folder}."
            )
    if not files.is_url(output):
        _check_local(output)


def _check_local(output: str) -> None:
    path = os.path.realpath(output)
    if not is_store(output):
        if os.path.exists(path) and not os.path.isfile(path):
            raise ConfigError(f"{output} is not a plain file. Choose another output.")
        path = os.path.dirname(path)
    elif os.path.exists(path) and not os.path.isdir(path):
        raise ConfigError(
            f"{output} is a file, but its name has no known ending, so it would be a node store. "
            "Name a folder, or a file such as out.csv."
        )
    while not os.path.exists(path):
        path = os.path.dirname(path)
    if not os.path.isdir(path):
        raise ConfigError(f"Cannot write {output}: {path} is a file. Choose another output.")
    if not os.access(path, os.W_OK | os.X_OK):
        raise ConfigError(f"Cannot write {output}: {path} is read-only. Choose another output.")


def write_rejects(output: str, spans: Sequence[Span]) -> str | None:
    """Keeps the rejects of a run that publishes nothing. Returns their path, if there are any."""
    if not spans:
        return None
    if is_store(output):
        path = os.path.join(output, tidy.FAILED_REJECTS)
    else:
        path = one_file.rejects_path(output)
    disk, scratch = disk_for(output), scratch_for(output, runs.new_run())
    with explained("write", path):
        try:
            disk.place(disk.stage(spans, scratch), path, "", durable=False)
        finally:
            files.remove_folder(scratch.folder)
    return path


def publish(job: Job, config: NodeConfig, draft: Draft, read: Consumed, tally: Tally) -> Outcome:
    """Publishes `draft`, which was made from what was `read`.

    It raises a StoreError if it cannot, and a RaceError if another run was first.
    """
    with explained("write", job.output):
        if not is_store(job.output):
            return one_file.publish(job, draft, tally)
        try:
            return commit(job, config, draft, read, tally)
        except (FileNotFoundError, manifest.DamagedError) as error:
            raise overtaken(job) or error from None


def published(job: Job, tally: Tally) -> Outcome | None:
    """The outcome of a job that has published already, and whose temporary files may be gone."""
    with explained("write", job.output):
        return committed(job, tally) if is_store(job.output) else one_file.published(job, tally)


def overtaken(job: Job) -> RaceError | None:
    """The true cause of a job's failure, if another run has replaced the files that it read."""
    with suppress(OSError, StoreError):
        if job.base and manifest.load(job.output, True).version != job.base.token:
            return lost_race(job.output)
    return None
