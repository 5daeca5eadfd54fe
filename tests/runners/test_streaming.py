"""Files arrive while a streaming job runs, and it outlives dead workers and a dead cluster."""

import json
import os
import signal
import sys
from contextlib import suppress

from tests.support import engine
from tests.support.captures import bundle
from tests.support.stores import chunk, current, latest, replay

NODES = [
    {
        "name": "pdus",
        "type": "hydrate-protobuf",
        "configuration": {"targetProtoType": "PDU", "outputFormat": "csv"},
    },
    {"name": "entities", "type": "domain-tree-entities"},
]
FILTER = {
    "name": "count",
    "type": "json-filter",
    "parents": ["entities"],
    "configuration": {"expression": "length(entities)"},
}


def test_a_streaming_session(tmp_path):
    (template := tmp_path / "template.json").write_text(json.dumps({"nodes": [*NODES, FILTER]}))
    (arrived := tmp_path / "arrived").mkdir()
    stores, held = [tmp_path / "out" / node["name"] for node in NODES], []
    line = (
        *(sys.executable, "-m", "pipelines.session", "--template", template),
        *("--input", arrived, "--output", tmp_path / "out", "--streaming"),
        *("--checkpointing_interval=1500", "--watch_interval=1"),
    )

    def deliver(*numbers):
        for number in numbers:
            bundle(arrived / "next.tmp", chunk(number)).rename(arrived / str(number))
            if arrived / str(number) not in held:
                held.append(arrived / str(number))

    def consumed():
        with suppress(FileNotFoundError):
            marks = [latest(s)["configuration"]["incrementalLastParentOutputId"] for s in stores]
            return marks == [len(held)] * 2

    with engine.running(tmp_path) as flink, engine.started((*line, *flink.flags), flink.log) as job:
        for number in (1, 4):
            deliver(number)
            engine.wait_for(consumed, job, log=flink.log)
        deliver(2, 1)
        for worker in flink.workers():
            os.kill(worker, signal.SIGKILL)
        engine.wait_for(consumed, job, log=flink.log)
    deliver(0)
    with engine.running(tmp_path) as flink, engine.started((*line, *flink.flags), flink.log) as job:
        engine.wait_for(consumed, job, log=flink.log)
        deliver(4, 3)
        engine.wait_for(consumed, job, log=flink.log)
    assert current(tmp_path / "out" / "count") == b"2\n"
    assert latest(stores[0])["kind"] == "journal"
    assert current(stores[0]) == replay(held, "journal-csv")
    assert current(stores[1]) == replay(held, "entities")
