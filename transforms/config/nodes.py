"""The configuration of each node type. The keys that HEAT documents keep their meaning."""

from __future__ import annotations

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from transforms.config.options import CommaList, Options, any_case, plain

_FORMATS = ("json", "csv", "bin", "avro", "parquet")
_EXTRACTION_TARGETS = ("SimulationFrame", "EntityState", "EntityDataEvent")
_SORT_KEYS = ("none", "simulation_time_seconds", "packet_timestamp_unix_ms")
_TARGETS = {
    plain(name): name
    for name in (
        "SimulationFrame",
        "PDU",
        "SignalPDU",
        "GazeComponent",
        "FolderUploadData",
        "DataPacket",
    )
} | {"disdatagram": "PDU"}


class NodeConfig(Options):
    """What every node takes."""

    node_type: ClassVar[str]

    input_mode: Annotated[Literal["all", "latest"], any_case("all", "latest")] = "all"
    """Read all of each parent's files, or only its last."""
    max_rejects: Annotated[int, Field(ge=0)] | None = None
    """Fail if more than this many things cannot be decoded. Default: no limit."""
    data_source_name: str | None = None
    """With no --output, the store to look up in --data_sources."""
    incremental_hydration: bool = False
    """Decode only what the node store has not consumed, and extend its artefact."""
    enable_upload_deduplication: bool = False
    """Keep the store's current artefact if the new one has the same md5."""
    reprocess: bool = False
    """Forget what the node store has consumed, and start over."""
    discard_missing: bool = False
    """With reprocess, also give up the rows of files that are no longer in the input."""
    keep_outputs: Annotated[int, Field(ge=1)] | None = None
    """Delete all but this many of the store's outputs. Default: 2 for an incremental run or
    --watch, and otherwise keep all."""

    @property
    def incremental(self) -> bool:
        return self.incremental_hydration


class TableConfig(NodeConfig):
    """What the nodes that write rows take."""

    output_format: Annotated[
        Literal["json", "csv", "bin", "avro", "parquet"], any_case(*_FORMATS)
    ] = "json"
    """The encoding. A file's ending sets the default."""
    line_delimited_json: bool = False
    """Write one JSON row a line, with no wrapper. The default for .ndjson and .jsonl."""
    csv_raw_text: bool = False
    """Do not put ' before CSV text that a spreadsheet would run as a formula."""
    num_shards: Annotated[int, Field(ge=1, le=10_000)] | None = None
    """Write this many ordered files instead of one."""


class HydrateConfig(TableConfig):
    """A hydrate-protobuf node."""

    node_type = "hydrate-protobuf"

    target_proto_type: str
    """What to extract: SimulationFrame, HEAT.OpenDISModule.PDU (or PDU), SignalPDU, GazeComponent,
    FolderUploadData, DataPacket, or any message of descriptorSet."""
    aggregate_simulation_frames: bool = True
    """Merge frames in time order across origins. If false, keep input order."""
    emit_frame_index: bool = True
    """Number the merged frames in frame_index."""
    include_events: bool = False
    """Add a simulation_events array to wrapped JSON."""
    exclude_pdu_types: CommaList[int | str] = ()
    """Leave out these PDU types, by name or number."""
    include_pdu_types: CommaList[int | str] = ()
    """Keep only these PDU types, by name or number."""
    csv_include: CommaList[str] = ()
    """Keep only the PDU CSV columns that equal one of these, or start with it and a dot."""
    split_by_pdu_type: bool = False
    """Write one dense table for each PDU type."""
    group_by_origin: bool = False
    """Write a ZIP with a wall-clock WAV for each origin. The default for .zip."""
    group_by_radio: bool = False
    """Write a ZIP with a wall-clock WAV for each radio."""
    time_column: str | None = None
    """The column that orders uploaded CSV files. Default: found by its name."""
    date_order: Annotated[Literal["dmy", "mdy"], any_case("dmy", "mdy")] | None = None
    """How uploaded CSV files order day and month, where their dates do not show it."""
    journal: bool = False
    """Publish only each run's new rows, as a part. pipelines.compose joins the parts."""

    @property
    def incremental(self) -> bool:
        return self.incremental_hydration or self.journal

    @property
    def target(self) -> str:
        """The target's name without its package, and in our spelling if it is one of ours."""
        name = self.target_proto_type.rpartition(".")[2].strip()
        return _TARGETS.get(plain(name), name)


class HydrateV2Config(TableConfig):
    """A hydrate-protobuf-v2 node."""

    node_type = "hydrate-protobuf-v2"

    extraction_target: Annotated[
        Literal["SimulationFrame", "EntityState", "EntityDataEvent"], any_case(*_EXTRACTION_TARGETS)
    ] = "SimulationFrame"
    """What one record is."""
    sort_by: Annotated[
        Literal["none", "simulation_time_seconds", "packet_timestamp_unix_ms"],
        any_case(*_SORT_KEYS),
    ] = "none"
    """The order of the records. Ties keep input order."""


class EntitiesConfig(NodeConfig):
    """A domain-tree-entities node."""

    node_type = "domain-tree-entities"

    output_format: Annotated[Literal["json", "geojson"], any_case("json", "geojson")] = "json"
    """The entity tree, or a track for each entity. A file's ending sets the default."""
    entity_key: Annotated[Literal["id", "origin", "parent"], any_case("id", "origin", "parent")] = (
        "id"
    )
    """What tells entities apart: their id alone, or their id within an origin or a parent."""
    exercise_id: Annotated[int, Field(ge=0, le=255)] | None = None
    """Fold only this DIS exercise."""
    filter: str | None = None
    """A JMESPath expression over the tree, whose result is written instead."""


class FilterConfig(NodeConfig):
    """A json-filter node."""

    node_type = "json-filter"

    expression: str
    """A JMESPath expression over the parent's JSON."""


class ReportConfig(NodeConfig):
    """The debrief report."""

    node_type = "report"

    title: str = "Exercise debrief"
    """The page's heading."""
