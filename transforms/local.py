"""Beam's local runner, set up to use every core and no network."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import DirectOptions, PipelineOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner

from transforms.core.cores import cores
from transforms.core.crew import Crew
from transforms.core.errors import ConfigError
from transforms.crew_runner import CrewRunner


def local_pipeline(flags: Sequence[str] = ()) -> beam.Pipeline:
    """A pipeline that runs in this process, on a thread for each core. `flags` are Beam's.

    Beam's own DirectRunner first tries to download Prism from GitHub. This is the runner that
    it then falls back to.
    """
    return beam.Pipeline(FnApiRunner(), _options(flags))


def workers(flags: Sequence[str]) -> int:
    return _options(flags).view_as(DirectOptions).direct_num_workers


def crew_pipeline(crew: Crew, flags: Sequence[str]) -> beam.Pipeline:
    """Like local_pipeline, on a process for each core."""
    return beam.Pipeline(CrewRunner(crew), _options(flags))


class _Options(PipelineOptions):
    """Beam asks for views several times for each transform, and builds a parser for each view."""

    @lru_cache(maxsize=32)  # noqa: B019 (it is bounded)
    def view_as(self, cls: type[PipelineOptions]) -> Any:
        return super().view_as(cls)  # A view shares its values with this object, so it stays true.


def _options(flags: Sequence[str]) -> PipelineOptions:
    options = _Options(list(flags))
    direct = options.view_as(DirectOptions)
    if direct.direct_running_mode == "multi_processing":
        raise ConfigError(
            "--direct_running_mode=multi_processing hangs if a worker dies, and listens on every "
            "interface. Leave it out: every core is used already."
        )
    direct.direct_running_mode = "in_memory"  # With several workers these are threads, less gRPC.
    given = any(flag.startswith("--direct_num_workers") for flag in flags)
    if not given or direct.direct_num_workers < 1:
        direct.direct_num_workers = cores()
    logging.getLogger(FnApiRunner.__module__).addFilter(_not_about_threads)
    return options


def _not_about_threads(record: logging.LogRecord) -> bool:
    return "direct_num_workers is not equal to 1" not in str(record.msg)
