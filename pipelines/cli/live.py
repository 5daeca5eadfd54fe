"""What --watch and --streaming need of a command."""

from __future__ import annotations

from pipelines.cli.command import Call
from transforms.config.checks import can_extend, settle
from transforms.config.commands import Live
from transforms.config.nodes import FilterConfig, HydrateConfig, NodeConfig
from transforms.config.outputs import is_store
from transforms.core.errors import ConfigError


def check_runner(call: Call) -> None:
    from pipelines.cli.beam_flags import runner_of

    live, remote = call.options(Live), runner_of(call.beam_flags)
    if live.watch and remote:
        raise ConfigError("--watch is for DirectRunner. On Flink or Dataflow, use --streaming.")
    if live.streaming and not remote:
        raise ConfigError("--streaming is for Flink and Dataflow. On DirectRunner, use --watch.")
    if live.subscription and "dataflow" not in str(remote).lower():
        raise ConfigError("Only Dataflow reads Pub/Sub. Without --subscription, files are watched.")


def following(config: NodeConfig, output: str, live: Live) -> NodeConfig:
    """A store that can be extended is, unless the configuration says otherwise."""
    if not live.on or isinstance(config, FilterConfig):
        return config
    unsaid = not {"incremental_hydration", "journal"} & config.model_fields_set
    if unsaid and is_store(output) and live.streaming and _has_rows(config):
        config = settle(config.updated(journal=True), output)
    elif unsaid and is_store(output) and can_extend(config):
        config = config.updated(incremental_hydration=True)
    if live.streaming and not config.incremental:
        raise ConfigError(
            f"--streaming extends a node store, and {output} cannot be extended. Name a folder, "
            "for NDJSON, PDU or gaze CSV, audio or entities."
        )
    if live.streaming and config.reprocess:
        raise ConfigError("--streaming cannot start over. Run --reprocess once as a batch first.")
    return config


def continuing(config: NodeConfig) -> NodeConfig:
    """For the rounds after the first, which alone starts over."""
    return config.updated(reprocess=False, discard_missing=False)


def _has_rows(config: NodeConfig) -> bool:
    return isinstance(config, HydrateConfig) and config.target != "SignalPDU"
