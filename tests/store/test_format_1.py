"""Stores of format 1 gain what later ones have. 13f9f21 wrote these archives: never remake them.

In rings/format-1.tar.gz, `journal` has consumed packets 0 to 5 from ring/a.pcap, ring/b.pcap.gz and
ring/c.pcap.part, which ends in half of packet 6. `out` is a backfill of jan/run1.
"""

import gzip
import os
import shutil
import tarfile
from pathlib import Path

import pytest

from tests.support import rings
from tests.support.captures import bundle
from tests.support.commands import run
from tests.support.rings import JOURNAL, content, held, write
from tests.support.stores import DELTA, KINDS, chunk, current, latest, step
from transforms import SimhydrateError

RING = Path("ring")
A, B, C = (RING / name for name in ("a.pcap", "b.pcap.gz", "c.pcap.part"))


@pytest.fixture(autouse=True)
def released(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("format-1.tar.gz", "rings/format-1.tar.gz"):
        with tarfile.open(Path(__file__).with_name("released") / name) as archive:
            archive.extractall(filter="data")


def convert(path, name, change):
    path.with_name(name).write_bytes(change(path.read_bytes()))
    if name == path.stem and path.suffix == ".gz":  # gunzip keeps the time.
        shutil.copystat(path, path.with_name(name))
    path.unlink()


CHANGES = {
    "rename": (lambda: [path.rename(f"{path}.old") for path in (A, B, C)], []),
    "move": (lambda: shutil.move(shutil.move(RING, "done"), RING / "done"), []),
    "gzip": (lambda: [convert(path, f"{path.name}.gz", gzip.compress) for path in (A, C)], []),
    "gunzip": (lambda: convert(B, "b.pcap", gzip.decompress), []),
    "gzip begun": (lambda: Path("ring/x").write_bytes(gzip.compress(A.read_bytes(), 0)[:-60]), []),
    "finish": (lambda: convert(C, "c.pcap", lambda _: content([4, 5, 6, 7])), [6, 7]),
    "reuse": (lambda: write(A, [8, 9]), [8, 9]),
}


@pytest.mark.parametrize("name", CHANGES)
@pytest.mark.parametrize("upgraded", [False, True], ids=["before a run", "after one"])
def test_consumed_files_are_known_by_content(name, upgraded):
    if upgraded:
        assert step(RING, "journal", JOURNAL).unchanged
    change, added = CHANGES[name]
    change()
    for _ in range(2):
        step(RING, "journal", JOURNAL)
        assert held("journal") == [*range(6), *added]


def test_a_new_file_of_a_zipped_ones_name_and_length_is_new():
    B.unlink()
    write(RING / "b.pcap", [8, 9])
    step(RING, "journal", JOURNAL)
    assert held("journal") == [*range(6), 8, 9]


def test_a_file_that_comes_back_after_the_upgrade():
    A.rename("away")
    step(RING, "journal", JOURNAL)
    with pytest.raises(SimhydrateError, match=r"1 file .*a\.pcap"):
        step(RING, "journal", JOURNAL, reprocess=True)
    os.rename("away", RING / "back")
    assert step(RING, "journal", JOURNAL).unchanged


def test_its_outputs_go_only_under_keep_outputs():
    config, old = KINDS["pdu-csv"][0], set(Path("pdu-csv").glob("data/*.csv"))
    for number in range(5, 9):
        step(bundle(Path(f"in/{number}"), chunk(number)).parent, "pdu-csv", config)
    kept = set(Path("pdu-csv").glob("data/*.csv"))
    assert old < kept and (len(old), len(kept)) == (3, 5)
    assert Path("pdu-csv/current.csv").read_bytes() == current("pdu-csv")
    step("in", "pdu-csv", config, keep_outputs=1)
    assert len(list(Path("pdu-csv").glob("data/*.csv"))) == 1
    step(bundle(Path("in/9"), chunk(9)).parent, "delta", DELTA, keep_outputs=1)
    assert len(list(Path("delta").glob("data/*.zip"))) == 4


def backfill(month, *flags):
    places = "--sessions", f"{month}/*", "--output", "out"
    return run("backfill", "--template", "template.json", *places, *flags)


@pytest.mark.parametrize("left", ["full", "journal"])
def test_a_backfills_store_takes_no_other_capture(left):
    shutil.rmtree({"full": "out/run1/journal", "journal": "out/run1/full"}[left])
    write(Path("feb/run1/a.pcap"), [2])
    assert backfill("feb").code == 1
    assert (os.listdir("out/run1"), held(f"out/run1/{left}")) == ([left], [1])


def test_a_current_backfill_is_not_redone_and_gains_current():
    os.rename("jan", "archive")
    assert "0 done, 1 skipped" in backfill("archive").ok().err
    assert rings.numbers_in(Path("out/run1/full/current.csv").read_bytes()) == [1]
    assert latest("out/run1/full")["capture"]["folder"] == "../../../archive/run1/"


def test_a_backfill_takes_new_files():
    write(Path("jan/run1/b.pcap"), [5])
    backfill("jan").ok()
    assert held("out/run1/full") == held("out/run1/journal") == [1, 5]
