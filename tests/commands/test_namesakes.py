"""A backfill's store belongs to one capture, though others have folders of its name."""

import json
import os
import shutil

import pytest

from tests.support import rings
from tests.support.commands import run

pytestmark = pytest.mark.slow


def node(name, **keys):
    table = {"targetProtoType": "PDU", "outputFormat": "csv"}
    return {"name": name, "type": "hydrate-protobuf", "configuration": table | keys}


NODES = [node("full"), node("journal", journal=True)]


def backfill(month, *flags, nodes=NODES):
    with open("template.json", "w") as file:
        json.dump({"nodes": nodes}, file)
    places = "--sessions", f"{month}/*", "--output", "out"
    return run("backfill", "--template", "template.json", *places, *flags)


def held(capture="run1"):
    return [rings.held(f"out/{capture}/{name}") for name in ("full", "journal")]


@pytest.fixture(autouse=True)
def months(tmp_path, monkeypatch):
    """The two differ in nothing but their packets."""
    monkeypatch.chdir(tmp_path)
    for month, number in (("jan", 1), ("feb", 2)):
        os.utime(path := rings.write(tmp_path / month / "run1" / "a.pcap", [number]), (9, 9))
        path.with_name("README").write_text("Range notes. " * 99)
        os.utime(path.with_name("README"), (9, 9))
    backfill("jan").ok()


def test_another_capture_is_refused_and_stops_no_other(tmp_path):
    rings.write(tmp_path / "feb" / "run2" / "a.pcap", [3])
    shutil.rmtree("jan")
    assert backfill("feb", "--dry_run_plan").out.startswith("fail  run1")
    for flags in ((), ("--reprocess", "--discard_missing")):
        result = backfill("feb", *flags, nodes=[node("added"), *NODES])
        assert result.code == 1 and "jan/run1, and feb/run1 is another" in result.err
    assert (held(), held("run2")) == ([[1], [1]], [[3], [3]])
    assert not os.path.exists("out/run1/added")


def test_a_capture_that_has_moved_carries_on(tmp_path):
    os.rename("jan", "archive")
    assert "0 done, 1 skipped" in backfill("archive").ok().err
    shutil.copytree("archive", "copy", copy_function=shutil.copy)
    rings.write(tmp_path / "copy" / "run1" / "b.pcap", [5])
    backfill("copy").ok()
    assert held() == [[1, 5], [1, 5]]
    assert backfill("feb").code == 1


def test_another_folder_at_the_same_path_is_another_capture():
    os.rename("jan", "january")
    os.rename("feb", "jan")
    assert "that was at jan/run1 before" in backfill("jan").err
    assert "1 skipped" in backfill("january").ok().err and held() == [[1], [1]]
