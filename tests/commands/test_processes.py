"""Commands as processes of their own, which fork helpers and write parts in place."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.support import nodes, stores
from tests.support.commands import Result, offline, spawn
from tests.support.outside import ROOT
from tests.support.plain_rows import strict_json

PDUS = "hydrate", "--target_proto_type=PDU"


def in_pieces(folder, fault, *arguments):
    """The result, and the log's lines. The output goes in folder/out."""
    log, out = folder / "log", folder / "out"
    out.mkdir(exist_ok=True)
    line = [sys.executable, "-m", "tests.support.in_pieces", log, fault, *arguments]
    done = subprocess.run(
        [*map(str, line), "--direct_num_workers=3"],
        capture_output=True,
        text=True,
        cwd=out,
        env=offline(),
        start_new_session=True,
        timeout=200,
    )
    lines = log.read_text().splitlines() if log.exists() else []
    return Result(done.returncode, done.stdout, done.stderr), [line.split() for line in lines]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] not in "ZX"
    except OSError:
        return False


@pytest.mark.parametrize(
    ("target", "ending"), [("PDU", ".csv"), ("SimulationFrame", ".json"), (None, ".json")]
)
def test_processes_write_what_a_plain_loop_does(target, ending, sample, tmp_path):
    command = ("hydrate", f"--target_proto_type={target}") if target else ("entities",)
    result, log = in_pieces(tmp_path, "none", *command, "--input", sample, "--output", "a" + ending)
    result.ok()
    assert {kind for _, kind in log} >= {"helper", "tape"}
    (written,) = (tmp_path / "out").iterdir()
    if target:
        nodes.hydrate(sample, tmp_path / written.name, target)
    else:
        nodes.fold(sample, tmp_path / written.name)
    assert written.read_bytes() == (tmp_path / written.name).read_bytes()


def test_a_session_in_processes(sample, tmp_path):
    template = ROOT / "templates" / "sessions" / "debrief.json"
    places = "--template", template, "--input", sample, "--output", "."
    result, log = in_pieces(tmp_path, "none", "session", *places)
    result.ok()
    assert {kind for _, kind in log} >= {"helper", "tape"}
    out = tmp_path / "out"
    assert stores.current(out / "pdus") == nodes.artefact(sample, ".csv", exclude_pdu_types=[26])
    assert stores.current(out / "frames") == nodes.artefact(sample, ".ndjson", "SimulationFrame")
    assert stores.current(out / "radio") == nodes.artefact(sample, ".zip", "SignalPDU")
    assert strict_json(stores.current(out / "entities")) == nodes.tree(sample)
    assert strict_json(stores.current(out / "casualties"))


@pytest.mark.parametrize(
    ("fault", "code", "said"),
    [
        ("full", 1, "No space left"),
        ("killed", 1, "was killed"),
        ("interrupted", 130, "Interrupted"),
        ("terminated", 143, "Interrupted"),
        ("starved", 1, "more memory"),
        ("orphaned", -signal.SIGKILL, ""),
    ],
)
def test_a_fault_in_a_helper_keeps_the_old_output_and_no_process(
    fault, code, said, sample, tmp_path
):
    stores.write(old := tmp_path / "out" / "a.csv", b"old")
    result, log = in_pieces(tmp_path, fault, *PDUS, "--input", sample, "--output", old)
    assert result.code == code and said in result.err and "Traceback" not in result.err, result.err
    assert old.read_bytes() == b"old"
    assert fault == "orphaned" or list(old.parent.iterdir()) == [old]
    deadline = time.monotonic() + 30
    while any(is_running(pid) for pid, _ in log):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_parquet_needs_none_of_the_packages_that_a_command_hides(sample, tmp_path):
    spawn(*PDUS, "--input", sample, "--output", tmp_path / "a.parquet").ok()
    nodes.hydrate(sample, tmp_path / "b.parquet")
    assert pq.read_table(tmp_path / "a.parquet") == pq.read_table(tmp_path / "b.parquet")


def test_input_that_cannot_be_listed_ahead_is_reported_once(tmp_path):
    result = spawn(*PDUS, "--input", tmp_path / "absent", "--output", tmp_path / "a.csv")
    assert result.code and result.err.count("\n") == 1 and "absent" in result.err
    assert not list(tmp_path.iterdir())
