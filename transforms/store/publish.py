"""The last step of a run: its draft becomes the output, whole or not at all."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress

from transforms.config.nodes import NodeConfig
from transforms.config.outputs import ENDINGS, is_store, looks_like_a_file
from transforms.diagnostics.totals import Diagnostics
from transforms.errors import ConfigError
from transforms.io import files
from transforms.io.scratch import Scratch, Span
from transforms.store import manifest, one_file, runs, tidy
from transforms.store.commit import Consumed, commit, committed
from transforms.store.contents import is_node_store
from transforms.store.context import Draft, OutputContext
from transforms.store.disks import disk_for, explained
from transforms.store.outcome import Outcome, RaceError, StoreError, lost_race


def scratch_for(output: str, run: str) -> Scratch:
    """Where a run keeps its temporary files. Name the run with `runs.new_run`."""
    if is_store(output):
        return Scratch(os.path.join(output, runs.FOLDER, run))
    return Scratch(one_file.scratch_prefix(output) + run)


def abandon(outputs: Iterable[str]) -> None:
    """Removes this process's temporary files for some outputs, which no commit is going to."""
    for output in outputs:
        parent, prefix = os.path.split(scratch_for(output, runs.this_process()).folder)
        with suppress(OSError, ConfigError):
            for name in disk_for(parent).names(parent, prefix):
                files.remove_folder(os.path.join(parent, name))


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


def check_writable(output: str) -> None:
    """Refuses, before any work, an output that cannot be written. It writes nothing."""
    if not output.strip():
        raise ConfigError("The output is empty. Name a file, or a folder for a node store.")
    disk_for(output)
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


def publish(
    context: OutputContext,
    config: NodeConfig,
    draft: Draft,
    read: Consumed,
    diagnostics: Diagnostics,
) -> Outcome:
    """Publishes `draft`, which was made from what was `read`.

    It raises a StoreError if it cannot, and a RaceError if another run was first.
    """
    with explained("write", context.output):
        if not is_store(context.output):
            return one_file.publish(context, draft, diagnostics)
        try:
            return commit(context, config, draft, read, diagnostics)
        except (FileNotFoundError, manifest.DamagedError) as error:
            raise overtaken(context) or error from None


def published(context: OutputContext, diagnostics: Diagnostics) -> Outcome | None:
    """The outcome of a job that has published already, and whose temporary files may be gone."""
    with explained("write", context.output):
        return (
            committed(context, diagnostics)
            if is_store(context.output)
            else one_file.published(context, diagnostics)
        )


def overtaken(context: OutputContext) -> RaceError | None:
    """The true cause of a job's failure, if another run has replaced the files that it read."""
    with suppress(OSError, StoreError):
        if (
            context.snapshot
            and manifest.load(context.output, True).version != context.snapshot.token
        ):
            return lost_race(context.output)
    return None
