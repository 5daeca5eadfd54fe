"""Commands as processes of their own, with their work in many pieces."""

import shutil
import subprocess
import sys

import pytest

from tests.support import nodes, stores
from tests.support.commands import Result, offline, spawn
from tests.support.outside import ROOT
from tests.support.plain_rows import strict_json

pytestmark = pytest.mark.slow

TEMPLATE = ROOT / "templates" / "sessions" / "debrief.json"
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
    return Result(done.returncode, done.stdout, done.stderr), lines


@pytest.mark.parametrize(
    ("target", "ending"), [("PDU", ".csv"), ("SimulationFrame", ".json"), (None, ".json")]
)
def test_threads_write_what_a_plain_loop_does(target, ending, sample, tmp_path):
    command = ("hydrate", f"--target_proto_type={target}") if target else ("entities",)
    result, log = in_pieces(tmp_path, "none", *command, "--input", sample, "--output", "a" + ending)
    result.ok()
    assert len(set(log)) > 1
    (written,) = (tmp_path / "out").iterdir()
    if target:
        nodes.hydrate(sample, tmp_path / written.name, target)
    else:
        nodes.fold(sample, tmp_path / written.name)
    assert written.read_bytes() == (tmp_path / written.name).read_bytes()


def test_a_session_on_threads(sample, tmp_path):
    places = "--template", TEMPLATE, "--input", sample, "--output", "."
    result, log = in_pieces(tmp_path, "none", "session", *places)
    result.ok()
    assert len(set(log)) > 1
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
        ("interrupted", 130, "Interrupted"),
        ("terminated", 143, "Interrupted"),
        ("starved", 1, "more memory"),
        ("unforeseen", 1, "ZeroDivisionError"),
    ],
)
def test_a_fault_in_a_worker_keeps_the_old_output_and_nothing_else(
    fault, code, said, sample, tmp_path
):
    stores.write(old := tmp_path / "out" / "a.csv", b"old")
    result, _ = in_pieces(tmp_path, fault, *PDUS, "--input", sample, "--output", old)
    assert result.code == code and said in result.err, result.err
    assert ("Traceback" in result.err) == (fault == "unforeseen")
    assert old.read_bytes() == b"old"
    assert list(old.parent.iterdir()) == [old]


def test_an_interrupted_backfill_leaves_no_temporary_files(sample, tmp_path):
    for name in "ab":
        shutil.copytree(sample, tmp_path / "captures" / name)
    places = "--template", TEMPLATE, "--sessions", tmp_path / "captures" / "*", "--output", "."
    assert in_pieces(tmp_path, "terminated", "backfill", *places)[0].code == 143
    assert list(tmp_path.glob("out/*/*/.tmp"))
    assert not list(tmp_path.glob("out/*/*/.tmp/*"))


def test_input_that_cannot_be_listed_is_reported_once(tmp_path):
    result = spawn(*PDUS, "--input", tmp_path / "absent", "--output", tmp_path / "a.csv")
    assert result.code and result.err.count("\n") == 1 and "absent" in result.err
    assert not list(tmp_path.iterdir())
