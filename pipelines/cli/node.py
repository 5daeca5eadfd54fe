"""The commands that run one node: hydrate, hydrate_v2 and entities."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from pipelines.cli import live
from pipelines.cli.command import Call
from pipelines.cli.terminal import say, watching
from transforms.config.checks import endings_of, settle
from transforms.config.commands import Live, Logging, NodeRun
from transforms.config.files import read_object
from transforms.config.nodes import HydrateConfig, NodeConfig
from transforms.config.options import Options, plain
from transforms.config.outputs import is_store, looks_like_a_file
from transforms.config.reading import ReadOptions
from transforms.core.cores import cores
from transforms.core.errors import ConfigError
from transforms.core.files import is_url
from transforms.core.forks import Errand, can_fork

if TYPE_CHECKING:
    from transforms.nodes.inputs import Capture
    from transforms.store.outcome import Outcome

SAMPLE = os.path.join("out", "sample")


def sections(config: type[NodeConfig]) -> dict[str, type[Options]]:
    return {
        "Input and output": NodeRun,
        "Node (each is also a camelCase key of --config)": config,
        "Reading (each is also a key of --config)": ReadOptions,
        "Live captures": Live,
        "Logging": Logging,
    }


@dataclass(frozen=True)
class Node:
    inputs: tuple[str, ...]
    output: str
    config: NodeConfig
    reading: ReadOptions

    def capture(self, mode: Live) -> Capture:
        from transforms.nodes.inputs import Capture, Consumer
        from transforms.store.history import folder_for

        history = folder_for(self.output) if mode.watch else None
        consumers = {self.output: Consumer(self.config)}
        return Capture(self.inputs, consumers, live=mode.on, history=history)


def run(call: Call, model: type[NodeConfig]) -> int:
    started = time.monotonic()
    node, mode = _node(call, model), call.options(Live)
    errand = None if mode.on else _look_ahead(call, node)
    live.check_runner(call)
    node = replace(node, config=live.following(node.config, node.output, mode))
    if mode.watch:
        return _watch(call, node, mode)
    from pipelines.cli.results import report

    return report(call.command, _on_beam(call, node, errand), started)


def _node(call: Call, model: type[NodeConfig]) -> Node:
    places = call.options(NodeRun)
    config, reading = _from_file(places.config, model) if places.config else ({}, {})
    config |= call.given(model)
    options = ReadOptions.parse(reading | call.given(ReadOptions))
    if not (places.input or places.output or places.config or places.data_sources):
        return _on_sample(model, config, options)
    parsed = model.parse(config)
    if not places.input:
        raise ConfigError("--input is missing. Give the capture's files or folder.")
    output = places.output
    if not output:
        from transforms.store.data_sources import resolve_output

        output = resolve_output(parsed, places.data_sources)
    elif is_store(output) and looks_like_a_file(output):
        from transforms.store.publish import check_name

        check_name(output, endings_of(parsed))
    for path in filter(None, (places.config, places.data_sources, options.descriptor_set)):
        if os.path.realpath(path) == os.path.realpath(output):
            raise ConfigError(f"{output} is also read by this run. Choose another output.")
    return Node(places.input, output, settle(parsed, output), options)


def _from_file(path: str, model: type[NodeConfig]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The file's node keys and reading keys, under their field names."""
    values, names = read_object(path), set(map(plain, ReadOptions.model_fields))
    reading = {key: value for key, value in values.items() if plain(key) in names}
    node = {key: value for key, value in values.items() if key not in reading}
    try:
        return model.field_names(node), ReadOptions.field_names(reading)
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None


def _on_sample(model: type[NodeConfig], values: dict[str, Any], reading: ReadOptions) -> Node:
    from transforms.sample.write import write_sample

    if model is HydrateConfig and "target_proto_type" not in values:
        values = {"target_proto_type": "PDU"} | values
    config = model.parse(values)
    output = os.path.join("out", _sample_name(config))
    node = Node((SAMPLE,), output, settle(config, output), reading)
    say(f"No input, output or config was given, so this runs on the built-in sample, {SAMPLE}.")
    write_sample(SAMPLE)
    return node


def _sample_name(config: Any) -> str:
    if config.node_type == "report":
        return "report.html"
    name = getattr(config, "target", None) or getattr(config, "extraction_target", "entities")
    if config.incremental:
        ending = ""
    elif name == "SignalPDU":
        ending = ".zip" if config.group_by_origin or config.group_by_radio else ".wav"
    elif getattr(config, "line_delimited_json", False):
        ending = ".ndjson"
    elif "output_format" in config.model_fields_set:
        ending = f".{config.output_format}"
    else:
        ending = {"PDU": ".csv", "DataPacket": ".avro"}.get(name, ".json")
    return name.lower() + ending


def _look_ahead(call: Call, node: Node) -> Errand | None:
    """Gives a second core something to do while this process imports Beam."""
    remote = any(map(is_url, [*(text.rpartition("=")[2] for text in node.inputs), node.output]))
    if remote or not call.is_plainly_local or cores() < 2 or not can_fork():
        return None

    def look() -> object:
        from transforms.nodes import ahead

        return ahead.look(node.capture(Live()), node.reading)

    with suppress(OSError):
        return Errand.start(look)
    return None


def _on_beam(
    call: Call, node: Node, errand: Errand | None = None
) -> dict[tuple[str, str], Outcome]:
    from pipelines.cli.beam_flags import runner_of
    from pipelines.cli.launch import launch
    from transforms.graphs import node_graph
    from transforms.store.publish import check_writable

    mode = call.options(Live)
    capture = node.capture(mode)
    if mode.streaming:
        from transforms.session_graphs import stream_graph

        graph = partial(stream_graph, capture, node.reading, mode)
    else:
        graph = partial(node_graph, capture, node.reading, errand)
    if not runner_of(call.beam_flags):
        check_writable(node.output, node.config)
    return launch(graph, call.beam_flags, call.options(Logging).verbose, mode)


def _watch(call: Call, node: Node, mode: Live) -> int:
    from transforms.inline import run_node
    from transforms.nodes.inputs import Inputs
    from transforms.nodes.reading import settings_for
    from transforms.watch import watch

    later = replace(node, config=live.continuing(node.config)).capture(mode)
    settings = settings_for(node.reading)

    # The first round may have a backlog, which takes every core. Later ones are small, and would
    # spend most of their time starting a runner.
    def run_round(first: bool) -> list[Outcome]:
        if first:
            return list(_on_beam(call, node).values())
        with watching(bars=False) as watcher:
            try:
                return [run_node(later, settings)]
            except BaseException:
                watcher.remove_folders()
                raise

    return watch(run_round, lambda: Inputs(later, settings).all(), mode.interval)
