"""Fits a node's configuration to its output, and refuses what cannot go together."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TypeVar

from pydantic.alias_generators import to_camel

from transforms.config.nodes import HydrateConfig, NodeConfig, ReportConfig, TableConfig
from transforms.config.outputs import ENDINGS, ending, is_store
from transforms.core.errors import ConfigError

Config = TypeVar("Config", bound=NodeConfig)

_ONLY_FOR = {
    "exclude_pdu_types": "PDU",
    "include_pdu_types": "PDU",
    "csv_include": "PDU",
    "split_by_pdu_type": "PDU",
    "group_by_origin": "SignalPDU",
    "group_by_radio": "SignalPDU",
    "time_column": "FolderUploadData",
    "date_order": "FolderUploadData",
}
_SOLE_FORMAT = {"SignalPDU": ("bin", ".wav or .zip"), "DataPacket": ("avro", ".avro")}
_TABLE_ENDINGS = (".csv", ".json", ".ndjson", ".jsonl", ".parquet", ".avro", ".bin")


def settle(config: Config, output: str) -> Config:
    """The configuration with the defaults that the output's ending sets, checked as a whole."""
    allowed = endings_of(config)
    if ending(output) not in ("", *allowed):
        raise ConfigError(
            f"{_subject(config)} cannot be written to {output}. "
            f"End the name in {', '.join(allowed)}, or name a folder for a node store."
        )
    if defaults := _defaults(config, output):
        config = config.updated(**defaults)
    if problem := next(_problems(config, output), None):
        raise ConfigError(problem)
    return config


def can_extend(config: NodeConfig) -> bool:
    """Whether a later run can add to this node's artefact."""
    if not isinstance(config, HydrateConfig):
        return config.node_type == "domain-tree-entities"
    if config.num_shards or config.split_by_pdu_type:
        return False
    if config.target in ("SignalPDU", "FolderUploadData"):
        return config.target == "SignalPDU"
    csv = config.output_format == "csv" and config.target != "SimulationFrame"
    return csv or config.line_delimited_json


def _target(config: NodeConfig) -> str:
    return config.target if isinstance(config, HydrateConfig) else ""


def _subject(config: NodeConfig) -> str:
    return _target(config) or f"A {config.node_type} node's result"


def endings_of(config: NodeConfig) -> tuple[str, ...]:
    """Those of the single files that the node can write."""
    if isinstance(config, ReportConfig):
        return (".html",)
    if not isinstance(config, TableConfig):
        return (".json", ".geojson") if hasattr(config, "output_format") else (".json",)
    own = {"SignalPDU": (".wav", ".zip", ".bin"), "DataPacket": (".avro",)}
    return own.get(_target(config), _TABLE_ENDINGS)


def _defaults(config: NodeConfig, output: str) -> dict[str, Any]:
    defaults = {k: v for k, v in ENDINGS.get(ending(output), {}).items() if hasattr(config, k)}
    if _target(config) in _SOLE_FORMAT:
        defaults["output_format"] = _SOLE_FORMAT[_target(config)][0]
    if getattr(config, "group_by_radio", False):
        defaults.pop("group_by_origin", None)
    unset = {k: v for k, v in defaults.items() if k not in config.model_fields_set}
    for key, value in defaults.items():
        if key not in unset and getattr(config, key) != value:
            raise ConfigError(_contradiction(config, output, key, value))
    if getattr(config, "journal", False) and is_store(output) and _is_wrapped_by_default(config):
        unset["line_delimited_json"] = True
    return unset


def _is_wrapped_by_default(config: Any) -> bool:
    json = config.output_format == "json" and config.target not in _SOLE_FORMAT
    return json and "line_delimited_json" not in config.model_fields_set


def _contradiction(config: NodeConfig, output: str, key: str, wanted: Any) -> str:
    given, wanted = str(getattr(config, key)).lower(), str(wanted).lower()
    if key == "output_format" and _target(config) in _SOLE_FORMAT:
        endings = _SOLE_FORMAT[_target(config)][1]
        return f"outputFormat is {given}, but {_target(config)} takes only {wanted} ({endings})."
    return (
        f"{to_camel(key)} is {given}, but the name {output} says {wanted}. "
        f"Change the ending, or pass --{key}={wanted}."
    )


def _problems(config: NodeConfig, output: str) -> Iterator[str]:
    if isinstance(config, HydrateConfig):
        yield from _target_problems(config, output)
    if isinstance(config, TableConfig):
        yield from _format_problems(config)
    key = "journal" if getattr(config, "journal", False) else "incrementalHydration"
    if config.incremental and not is_store(output):
        yield f"{key} needs a node store, and {output} is one file. Name a folder instead."
    if config.keep_outputs and not is_store(output):
        yield f"keepOutputs needs a node store, and {output} is one file. Name a folder instead."
    if config.discard_missing and not config.reprocess:
        yield "discardMissing is only for a run that starts over. Add --reprocess, or remove it."
    if config.incremental and not can_extend(config):
        yield (
            f"{key} cannot extend this output. It takes SimulationFrame or PDU with "
            "lineDelimitedJson, PDU or GazeComponent as csv, or SignalPDU, in one piece."
        )


def _target_problems(config: HydrateConfig, output: str) -> Iterator[str]:
    target = config.target
    for key, owner in _ONLY_FOR.items():
        if getattr(config, key) and target != owner:
            yield f"{to_camel(key)} is only for {owner}, and the target is {target}. Remove it."
    if config.csv_include and config.output_format != "csv":
        yield "csvInclude is only for outputFormat csv. Remove it, or write a .csv."
    if config.line_delimited_json and target in ("GazeComponent", "FolderUploadData"):
        yield f"lineDelimitedJson (.ndjson) is not for {target}. Write .json, .csv or .parquet."
    wrapped = config.output_format == "json" and not config.line_delimited_json
    relevant = target == "SimulationFrame" or config.line_delimited_json
    if config.include_events and relevant and not wrapped:
        yield "includeEvents needs outputFormat json without lineDelimitedJson. Write a .json."
    if (config.group_by_origin or config.group_by_radio) and ending(output) == ".wav":
        key = "groupByRadio" if config.group_by_radio else "groupByOrigin"
        yield f"{key} writes a ZIP of tracks, and {output} is one WAV. End the name in .zip."
    if config.journal and target == "SignalPDU":
        yield "journal is for rows. For audio, use incrementalHydration."
    if config.num_shards and target in _SOLE_FORMAT:
        yield f"numShards is for tables, and {target} is not one. Remove it."
    if config.split_by_pdu_type and (config.num_shards or config.output_format == "bin"):
        yield "splitByPduType cannot go with numShards or outputFormat bin. Remove one."


def _format_problems(config: TableConfig) -> Iterator[str]:
    if config.line_delimited_json and config.output_format != "json":
        yield f"lineDelimitedJson needs outputFormat json, not {config.output_format}. Remove it."
