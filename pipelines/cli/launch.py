"""Runs a graph on the chosen runner, and brings back how each of its nodes ended."""

from __future__ import annotations

import logging
import os
import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions

from pipelines.cli import interrupts, tuning
from pipelines.cli.beam_flags import runner_of
from pipelines.cli.command import Call
from pipelines.cli.graphs import Conclude, Graph
from pipelines.cli.terminal import Watcher, say, watching
from transforms.config.commands import Live, Logging
from transforms.errors import ConfigError, SimhydrateError
from transforms.local import local_pipeline
from transforms.store.outcome import Outcome
from transforms.store.publish import abandon, check_writable

Outputs = Callable[[], Iterable[str]]


def launch(call: Call, graph: Graph, root: str, outputs: Outputs) -> list[Outcome]:
    """Workers of other runners log their outcomes instead.

    `root` is the output, or the folder of them. `outputs` gives those whose temporary files must
    go if a local run ends before its commits.
    """
    flags, verbose, live = call.beam_flags, call.options(Logging).verbose, call.options(Live)
    _set_logging(verbose)
    tuning.imported()
    runner = runner_of(flags)
    with watching(not (live.on or verbose or runner)) as watcher:
        if runner:
            _run_remotely(graph, [*flags, *_streaming(runner, live)], watcher, verbose)
        else:
            check_writable(root)
            _run_locally(graph, flags, outputs)
    return list(watcher.outcomes.values())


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


def _run_locally(graph: Graph, flags: Sequence[str], outputs: Outputs) -> None:
    pipeline = local_pipeline(flags)
    graph(pipeline) | Conclude(fail=False)
    with interrupts.raising():  # Again, since importing Polars sets a handler.
        try:
            pipeline.run().wait_until_finish()
            if interrupts.received:
                raise KeyboardInterrupt
        except BaseException as error:
            interrupts.ignore()
            abandon(outputs())
            if interrupts.received:
                _stop_at_once(outputs)
            if _is_out_of_memory(error):
                raise MemoryError from error
            raise


def _is_out_of_memory(error: BaseException) -> bool:
    """Beam may hand back an error of its own, with the traceback of the first as its text."""
    return re.search(r"MemoryError|std::bad_alloc|can't start new thread", repr(error)) is not None


def _stop_at_once(outputs: Outputs) -> None:
    """The runner's threads cannot be cancelled, and would write more files while Python waits."""
    cursor_on = "\x1b[?25h" if os.isatty(2) else ""
    os.write(2, f"{cursor_on}\n{interrupts.MESSAGE}\n".encode())
    abandon(outputs())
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
