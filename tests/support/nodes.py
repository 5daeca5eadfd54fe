"""Runs one node with no runner, which is quick enough for property tests."""

import base64
import tempfile
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from tests.support import captures
from tests.support.plain_rows import ndjson, strict_json
from transforms import EntitiesConfig, HydrateConfig
from transforms.config.checks import resolve_config
from transforms.config.reading import ReadOptions
from transforms.io.files import paths_of
from transforms.steps.inline import run_nodes
from transforms.steps.inputs import Capture, OutputSpec
from transforms.steps.reading import settings_for


@contextmanager
def folder():
    """pytest's tmp_path would be shared by all of a property's examples."""
    with tempfile.TemporaryDirectory() as path:
        yield Path(path)


def attempt(inputs, output, config, batch_bytes=None, **reading):
    output, settings = str(output), settings_for(ReadOptions.parse(reading))
    settings = replace(settings, batch_bytes=batch_bytes or settings.batch_bytes)
    config = resolve_config(config, output)
    return run_nodes(Capture(paths_of(inputs), {output: OutputSpec(config)}), settings)[0]


def run(model, inputs, output, **options):
    """The options are the node's and the reading's. A failure is raised."""
    config = {name: options.pop(name) for name in list(options) if name in model.model_fields}
    outcome = attempt(inputs, output, model.parse(config), **options)
    if outcome.error:
        raise outcome.error
    return outcome


def hydrate(inputs, output, target="PDU", **options):
    return run(HydrateConfig, inputs, output, target_proto_type=target, **options)


def artefact(inputs, ending, target="PDU", **options):
    with folder() as out:
        hydrate(inputs, out / f"out{ending}", target, **options)
        return (out / f"out{ending}").read_bytes()


def read(inputs, target="PDU", **options):
    """The rows, the rejects and the tally."""
    with folder() as out:
        outcome = hydrate(inputs, out / "out.json", target, **options)
        document = strict_json((out / "out.json").read_bytes())
        return next(iter(document.values())), rejects(outcome), outcome.tally


def rows(inputs, target="PDU", **options):
    found, rejected, _ = read(inputs, target, **options)
    assert rejected == []
    return found


def rejects(outcome):
    lines = ndjson(Path(outcome.rejects)) if outcome.rejects else []
    assert len(lines) == outcome.tally.counts["rejects"]
    return [line | {"bytes": base64.b64decode(line["bytes"])} for line in lines]


def fold(inputs, output, **options):
    return run(EntitiesConfig, inputs, output, **options)


def tree(inputs, ending=".json", **options):
    with folder() as out:
        fold(inputs, out / f"out{ending}", **options)
        return strict_json((out / f"out{ending}").read_bytes())


def pdu_rows(datagrams, **options):
    with folder() as out:
        return read(captures.bundle(out / "in", map(captures.packet, datagrams)), **options)
