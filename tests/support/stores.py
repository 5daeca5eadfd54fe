"""A small live capture, and each kind of node store that can follow it."""

import json
import random

from protos.payloads_pb2 import GazeComponent
from tests.support import nodes, pdus, plain_dis
from tests.support.captures import START, entity, frame, packet
from transforms import EntitiesConfig, HydrateConfig
from transforms.capture.container import ReadSettings
from transforms.io import files
from transforms.steps import inline
from transforms.store import contents


def _hydrate(target, **keys):
    return HydrateConfig(target_proto_type=target, incremental_hydration=True, **keys)


KINDS = {
    "frames": (_hydrate("SimulationFrame", line_delimited_json=True), ".ndjson"),
    "pdu-ndjson": (_hydrate("PDU", line_delimited_json=True), ".ndjson"),
    "pdu-csv": (_hydrate("PDU", output_format="csv"), ".csv"),
    "gaze": (_hydrate("GazeComponent", output_format="csv"), ".csv"),
    "wav": (_hydrate("SignalPDU"), ".wav"),
    "journal-csv": (_hydrate("PDU", output_format="csv", journal=True), ".csv"),
    "journal-ndjson": (_hydrate("SimulationFrame", journal=True), ".ndjson"),
    "entities": (EntitiesConfig(incremental_hydration=True), ".json"),
}
DELTA = _hydrate("SignalPDU", group_by_origin=True)


def chunk(number, seed=0):
    """A second of packets. Any payload may be absent, and later chunks bring new PDU types."""
    chance = random.Random(f"{seed} {number}")
    payloads = [
        frame(entity("1", "tank", chance.choice((50, 100)), (number, 8)), tick=number),
        pdus.entity_state(7, (4e6, 1e6, 5e6 + number), name=b'a,"b'),
        plain_dis.invent(chance.choice((2, 3, 20, 22)), chance),
        pdus.signal(chance.randbytes(80), chance.choice((1, 5))),
        GazeComponent(entity_id="1", heart_rate_bpm=60 + number),
    ]
    kept = chance.sample(payloads, chance.randint(1, 5)) if seed else payloads
    return [packet(one, START + 1000 * number + n, "ab"[n % 2]) for n, one in enumerate(kept)]


def step(inputs, store, config, **changes):
    outcome = nodes.attempt(inputs, store, config.updated(**changes))
    if outcome.error:
        raise outcome.error
    return outcome


def replay(inputs, kind):
    """What a full run writes to one file."""
    config, ending = KINDS[kind]
    full = {"incremental_hydration": False} | ({} if kind == "entities" else {"journal": False})
    with nodes.folder() as folder:
        step(inputs, folder / f"out{ending}", config, **full)
        return (folder / f"out{ending}").read_bytes()


def read(path):
    with files.open_read(str(path)) as stream:
        return stream.read()


def write(path, data):
    with files.create(str(path)) as stream:
        stream.write(data)


def latest(store):
    return json.loads(read(f"{store}/latest.json"))


def current(store):
    assert contents.verify(str(store)) == []
    return contents.read_current(str(store))


def prepared(capture, splits):
    """Does all of a one-node run but its commit, which it returns."""
    ((output, phases),) = (every := inline.phases_by_output(capture, ReadSettings())).items()
    items = [i for split in splits for i in inline.prepare(split, every, ReadSettings())[output]]
    done = [item for task in phases.divide(items) for item in phases.work(task)]
    return lambda: phases.finish(done)
