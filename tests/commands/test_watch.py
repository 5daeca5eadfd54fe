import gzip
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from pipelines.cli import watch
from tests.support import captures, pdus, rings
from tests.support.commands import offline, run
from tests.support.stores import current, latest, replay
from transforms.io import files

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("command", "stop"), [("hydrate", "SIGINT"), ("session", "SIGTERM")])
def test_it_follows_a_ring_of_pcaps_and_stops_cleanly(command, stop, tmp_path):
    (ring := tmp_path / "ring").mkdir()
    whole = [captures.pcap(tmp_path / n, [pdus.entity_state(int(n))] * 3) for n in "12"]
    config = {"targetProtoType": "PDU", "outputFormat": "csv"}
    template = {"nodes": [{"name": "store", "type": "hydrate-protobuf", "configuration": config}]}
    (tmp_path / "node").write_text(json.dumps(config if command == "hydrate" else template))
    own = "--config node --output store" if command == "hydrate" else "--template node --output ."
    flags = f"-m pipelines.{command} {own} --input ring --watch --watch_interval=0.05".split()

    def wait_for(rows):
        deadline = time.monotonic() + 90
        while time.monotonic() < deadline and job.poll() is None:
            with suppress(FileNotFoundError):
                if latest(tmp_path / "store")["configuration"]["csvRowCount"] == rows:
                    return
            time.sleep(0.02)
        raise AssertionError(f"{rows} rows never came")

    settings = {"cwd": tmp_path, "env": offline(), "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, *flags], **settings) as job:
        try:
            (ring / "1").write_bytes(whole[0].read_bytes()[:-50])
            wait_for(2)
            with open(ring / "1", "ab") as growing:
                growing.write(whole[0].read_bytes()[-50:])
            wait_for(3)
            (ring / "1").unlink()
            (ring / "2").write_bytes(whole[1].read_bytes())
        finally:
            job.send_signal(signal.Signals[stop])
        said = job.communicate()[1]
    assert job.returncode == 0 and "6 rows, 0 rejects" in said.splitlines()[-1], said
    assert current(tmp_path / "store") == replay(whole, "pdu-csv")


@pytest.fixture
def watching(tmp_path, monkeypatch):
    """Runs a command under --watch, with one of `events` after each round."""
    monkeypatch.chdir(tmp_path)
    os.mkdir("ring")

    def follow(events, command, *flags):
        waiting = iter(events)

        def between_rounds(stop, _seconds):
            stop.asked = stop.asked or next(waiting, stop) is stop

        monkeypatch.setattr(watch._Stop, "sleep", between_rounds)
        ring = () if "--input" in flags else ("--input", "ring")
        return run(command, *ring, "--watch", *flags)

    return follow


PDUS = "hydrate", "--target_proto_type", "PDU", "--output_format", "csv"


def wrapping(count=7):
    """A ring of two names, which is also empty for a moment."""
    for number in range(count):
        yield rings.write(Path(f"ring/{number % 2}"), range(10 * number, 10 * number + 10))
        if number == 2:
            yield [path.unlink() for path in Path("ring").iterdir()]


@pytest.mark.parametrize(
    "flags",
    [("out/all.csv",), ("ring/../out/s",), ("out/s", "--journal=false"), ("out/s", "--journal")],
    ids=["one file", "cumulative", "rewritten", "journal"],
)
def test_a_ring_loses_nothing_and_a_store_stays_small(flags, watching):
    output = Path(flags[0])
    watching(wrapping(), *PDUS, "--output", *flags).ok()
    rings.write(Path("ring/0"), [70])
    watching([], *PDUS, "--output", *flags).ok()
    table = output.read_bytes() if output.suffix else current(output)
    assert rings.numbers_in(table) == list(range(71))
    assert sum(path.stat().st_size for path in output.rglob("*.*")) < 4 * len(table)


def test_history_is_for_one_input_and_can_be_dropped(watching):
    flags, output = (*PDUS, "--output", "all.csv"), Path("all.csv")
    assert "have left the input" in watching(wrapping(3), *flags).ok().err
    rings.write(Path("ring/0"), [70])
    watching([], *flags, "--input", rings.write(Path("other/0"), [99])).ok()
    assert 0 not in rings.numbers_in(output.read_bytes())
    watching([], *flags, "--reprocess", "--discard_missing").ok()
    assert rings.numbers_in(output.read_bytes()) == [70]


@pytest.mark.parametrize(
    ("inputs", "kept"),
    [("ring/[01a]", 30), ("ring/a ring/gone", 30), ("ring/a*", 0), ("ring/a", 0)],
)
def test_history_has_the_files_that_the_input_would_match(inputs, kept, watching):
    rings.write(Path("ring/b"), [71])
    watching(wrapping(3), *PDUS, "--output", "all.csv").ok()
    rings.write(Path("ring/b"), [71])
    rings.write(Path("ring/a"), [70])
    watching([], *PDUS, "--output", "all.csv", "--input", *inputs.split()).ok()
    assert rings.numbers_in(Path("all.csv").read_bytes()) == [*range(kept), 70]


@pytest.mark.parametrize(("output", "table"), [("o.csv", "o.csv"), ("o", "o/current.csv")])
def test_an_empty_input_replaces_no_output(output, table, watching):
    run(*PDUS, "--input", rings.write(Path("other"), [5]), "--output", output).ok()
    watching([], *PDUS, "--output", output).ok()
    assert rings.numbers_in(Path(table).read_bytes()) == [5]


def test_an_edited_file_takes_the_place_of_its_copy(watching):
    events = (rings.write(Path("ring/a"), numbers) for numbers in ([0, 1, 2], [0, 5]))
    watching(events, *PDUS, "--output", "all.csv").ok()
    assert rings.numbers_in(Path("all.csv").read_bytes()) == [0, 5]


def test_a_session_keeps_the_history_of_every_node(watching):
    table = {"targetProtoType": "PDU", "outputFormat": "json"}
    count = {"expression": "length(open_dis_pdu)"}
    listed = [
        {"name": "rows", "type": "hydrate-protobuf", "configuration": table},
        {"name": "count", "type": "json-filter", "parents": ["rows"], "configuration": count},
    ]
    Path("t.json").write_text(json.dumps({"nodes": listed}))
    watching(wrapping(3), "session", "--template", "t.json", "--output", "out").ok()
    assert json.loads(Path("out/count/current.json").read_text()) == 30
    assert [len(os.listdir(f"out/{node['name']}/data")) for node in listed] == [2, 2]


def test_an_output_in_the_ring_starts_no_round(watching):
    rings.write(Path("ring/a"), [0])
    assert "after 1 round" in watching([None] * 3, *PDUS, "--output", "ring/all.csv").ok().err


@pytest.mark.parametrize("output", ["all.csv", "store"])
def test_a_file_that_is_zipped_during_a_round_is_looked_for_again(output, watching, monkeypatch):
    real, plain = files.open_read, Path("ring/a")

    def zipped_first(path):
        if path == str(plain) and plain.exists():
            Path("ring/a.gz").write_bytes(gzip.compress(plain.read_bytes()))
            plain.unlink()
        return real(path)

    monkeypatch.setattr(files, "open_read", zipped_first)
    events = (rings.write(plain, [0, 1]) for _ in range(1))
    assert "Looking again" in watching(events, *PDUS, "--output", output).ok().err
    table = Path(output if "." in output else "store/current.csv").read_bytes()
    assert rings.numbers_in(table) == [0, 1]
