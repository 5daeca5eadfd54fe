"""Runs a graph on the chosen runner, and brings back how each of its nodes ended."""

from __future__ import annotations

import logging
import os
import re
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions

from pipelines.cli import interrupts, tuning
from pipelines.cli.beam_flags import runner_of
from pipelines.cli.terminal import Watcher, say, watching
from transforms import crew_runner
from transforms.conclude import Conclude
from transforms.config.commands import Live
from transforms.core.crew import Crew
from transforms.core.errors import ConfigError, SimhydrateError
from transforms.core.forks import can_fork
from transforms.graphs import Graph
from transforms.local import crew_pipeline, local_pipeline, workers
from transforms.store.outcome import Outcome


def launch(
    prepare: Callable[[], Graph], flags: Sequence[str], verbose: bool, live: Live | None = None
) -> dict[tuple[str, str], Outcome]:
    """By capture and output. Workers of other runners log their outcomes instead.

    `prepare` checks the job and gives its graph. That may start threads, so the fork comes first.
    """
    _set_logging(verbose)
    tuning.imported()
    runner, live = runner_of(flags), live or Live()
    crew = None if runner else _crew(flags)
    try:
        graph = prepare()
        with watching(not (live.on or verbose or runner)) as watcher:
            if runner:
                _run_remotely(graph, [*flags, *_streaming(runner, live)], watcher, verbose)
            else:
                _run_locally(graph, flags, watcher, crew)
    finally:
        if crew:
            crew.stop()
    return watcher.outcomes


def _crew(flags: Sequence[str]) -> Crew | None:
    """None where the work has to be shared among threads instead."""
    if not (crew_runner.SUPPORTED and can_fork()):
        return None
    count = workers(flags)
    tuning.share_cores(count)
    crew_runner.remember_signatures()
    return Crew(count - 1, partial(import_module, "polars"))


def _streaming(runner: str, live: Live) -> list[str]:
    """Flink would hold back what a bundle gives during a checkpoint until the next bundle starts.
    Between two rounds there may be none."""
    for_flink = [] if "dataflow" in runner.lower() else ["--finish_bundle_before_checkpointing"]
    return ["--streaming", *for_flink] if live.streaming else []


def _set_logging(verbose: bool) -> None:
    logging.basicConfig()  # Importing Beam may have done so already.
    logging.getLogger().setLevel(logging.INFO if verbose else logging.CRITICAL)
    if not verbose:
        logging.getLogger().handlers[0].setLevel(logging.CRITICAL)
        warnings.filterwarnings("ignore", module=r"apache_beam|google")


def _run_locally(graph: Graph, flags: Sequence[str], watcher: Watcher, crew: Crew | None) -> None:
    pipeline = crew_pipeline(crew, flags) if crew else local_pipeline(flags)
    watcher.retries = False
    graph(pipeline) | Conclude(fail=False)
    with interrupts.raising():  # Again, since importing Polars sets a handler.
        try:
            pipeline.run().wait_until_finish()
            if interrupts.received:
                raise KeyboardInterrupt
        except BaseException as error:
            if crew:
                crew.stop()
            watcher.remove_folders()
            if interrupts.received:
                _stop_at_once(watcher)
            if _is_out_of_memory(error):
                raise MemoryError from error
            raise


def _is_out_of_memory(error: BaseException) -> bool:
    """Beam may hand back an error of its own, with the traceback of the first as its text."""
    return re.search(r"MemoryError|std::bad_alloc|can't start new thread", repr(error)) is not None


def _stop_at_once(watcher: Watcher) -> None:
    """The runner's threads cannot be cancelled, and would write more files while Python waits."""
    cursor_on = "\x1b[?25h" if os.isatty(2) else ""
    os.write(2, f"{cursor_on}\n{interrupts.MESSAGE}\n".encode())
    watcher.remove_folders()
    os._exit(interrupts.exit_code())


def _run_remotely(graph: Graph, flags: Sequence[str], watcher: Watcher, verbose: bool) -> None:
    try:
        pipeline = beam.Pipeline(options=PipelineOptions(list(flags)))
    except ValueError as error:
        raise ConfigError(f"Beam refuses its options: {' '.join(str(error).split())}") from None
    graph(pipeline) | Conclude(fail="--streaming" not in flags)  # A stream tries the round again.
    try:
        result = pipeline.run()
        if getattr(result, "has_job", False):
            say(f"Submitted the job {result.job_id()}.")
        result.wait_until_finish()
    except Exception as error:
        if any(outcome.error for outcome in watcher.outcomes.values()):
            return
        if verbose:
            raise
        raise SimhydrateError(
            f"The job failed: {_last_line(error)}\n--verbose shows the runner's whole log."
        ) from None


def _last_line(error: Any) -> str:
    lines = [line for line in str(error).splitlines() if line.strip()]
    return lines[-1][:500] if lines else type(error).__name__
