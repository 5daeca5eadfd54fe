"""The flags that are Beam's."""

from __future__ import annotations

import argparse
import difflib
from collections.abc import Sequence

from apache_beam.options.pipeline_options import PipelineOptions, StandardOptions

from transforms.config.options import did_you_mean, plain
from transforms.errors import ConfigError

_LOCAL = ("direct", "switchingdirect", "bundlebaseddirect", "fnapi")
_REMOTE = ("FlinkRunner", "DataflowRunner", "SparkRunner", "PortableRunner", "PrismRunner")


def runner_of(flags: Sequence[str]) -> str | None:
    """The runner's name, or None for the local one."""
    name = PipelineOptions(list(flags)).view_as(StandardOptions).runner or "DirectRunner"
    short = name.rpartition(".")[2].lower().removesuffix("runner")
    if short in _LOCAL:
        return None
    if short == "dask":
        raise ConfigError("DaskRunner can double rows and drop outputs. Use DirectRunner or Flink.")
    if "." not in name and f"{short}runner" not in map(str.lower, _REMOTE):
        known = ("DirectRunner", *_REMOTE)
        hint = did_you_mean(name, known) or f" Use one of {', '.join(known)}."
        raise ConfigError(f"Unknown --runner {name}.{hint}")
    return name


def unknown_flags(flags: Sequence[str], ours: Sequence[str]) -> tuple[list[str], list[str]]:
    """The flags that are mistakes, and the names of Beam's."""
    parsers: list[argparse.ArgumentParser] = []
    PipelineOptions([]).get_all_options(add_extra_args_fn=parsers.append)
    parsers[0].exit_on_error = False
    try:
        found, rest = parsers[0].parse_known_args(flags)
    except argparse.ArgumentError as error:
        raise ConfigError(f"Beam's {error}.") from None
    unknown = [flag.partition("=")[0] for flag in rest]
    if runner_of(flags):
        # A service has options that Python's SDK only passes on, so only near misses are ours.
        names = [plain(name) for name in ours]
        unknown = [
            flag
            for flag in unknown
            if flag.startswith("-") and difflib.get_close_matches(plain(flag), names, cutoff=0.85)
        ]
    return unknown, list(vars(found))
