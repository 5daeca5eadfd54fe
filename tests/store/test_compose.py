"""What compose may write, and what it does with a store that it cannot wholly read."""

import os

import pytest

from tests.support import nodes, stores
from tests.support.captures import START, bundle, packet
from tests.support.commands import run
from tests.support.pdus import signal
from tests.support.stores import DELTA, KINDS, chunk, latest, read, replay, step
from transforms.io import files
from transforms.store import contents

JOURNAL = KINDS["journal-ndjson"][0]
DAMAGED = packet(b"\7\1\1\1 is no whole PDU")


def test_windows_of_audio_on_each_kind_of_storage(root, tmp_path):
    for number in range(3):
        sent = [packet(signal(bytes([number]) * 160), START + 23 * number, o) for o in "ab"]
        bundle(tmp_path / "in" / str(number), sent[: number + 1])
        step(tmp_path / "in", f"{root}/store", DELTA)
    run("compose", "--input", f"{root}/store", "--output", f"{root}/out/all.zip").ok()
    assert read(f"{root}/out/all.zip") == nodes.artefact(tmp_path / "in", ".zip", "SignalPDU")
    assert len(files.list_folder(f"{root}/out")) == 1


@pytest.mark.parametrize("slash", ["", "/"])
def test_the_output_is_never_one_of_the_stores_files(slash, root, tmp_path):
    source, store = bundle(tmp_path / "in", chunk(1)), f"{root}/store"
    step(source, store, JOURNAL)
    before, (part,) = read(f"{store}/latest.json"), latest(store)["parts"]
    own = "latest.json", part, "data/new.ndjson", "current.ndjson", "failed.rejects.ndjson"
    for name in (*own, ".tmp/run/a.ndjson"):
        result = run("compose", "--input", store + slash, "--output", f"{store}/{name}")
        assert (result.code, "belongs to the store" in result.err) == (2, True), name
    assert (read(f"{store}/latest.json"), contents.verify(store)) == (before, [])
    for name in ("store/all.ndjson", "store/database.ndjson", "store2/current.ndjson"):
        run("compose", "--input", store + slash, "--output", f"{root}/{name}").ok()


def test_nor_by_a_link_or_another_spelling(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    step(bundle(tmp_path / "in", chunk(1)), "store", JOURNAL)
    (part,) = latest("store")["parts"]
    os.symlink("store", "alias")
    os.symlink("store/latest.json", "link.ndjson")
    os.symlink("../elsewhere.ndjson", "store/current.ndjson")
    os.rename(f"store/{part}", "moved.ndjson")
    os.symlink("../../moved.ndjson", f"store/{part}")
    names = f"alias/{part}", "link.ndjson", "alias/data/../current.ndjson", "moved.ndjson"
    for name in names:
        assert run("compose", "--input", tmp_path / "store", "--output", name).code == 2, name
    monkeypatch.chdir("store")
    assert run("compose", "--input", ".", "--output", "current.ndjson").code == 2


def test_rejects_that_may_not_be_read_get_a_warning(bucket, proxy, tmp_path):
    store, output = f"{bucket}/store", tmp_path / "all.csv"
    for number in range(2):
        bundle(tmp_path / "in" / str(number), [*chunk(number), DAMAGED])
        step(tmp_path / "in", store, KINDS["journal-csv"][0])
    private, public = latest(store)["rejects"]
    proxy.fault = lambda _, path, __: 403 if os.path.basename(private) in path else None
    said = run("compose", "--input", store, "--output", output).ok().err
    assert f"Warning: Left out 1 rejects file that you may not read, {store}/{private}." in said
    assert output.read_bytes() == replay(tmp_path / "in", "journal-csv")
    assert read(f"{output}.rejects.ndjson") == read(f"{store}/{public}")


def test_a_part_that_may_not_be_read_fails_and_names_the_store(bucket, proxy, tmp_path):
    step(bundle(tmp_path / "in", chunk(1)), store := f"{bucket}/store", JOURNAL)
    proxy.fault = lambda _, path, __: 403 if ".ndjson" in path else None
    result = run("compose", "--input", store, "--output", tmp_path / "all.ndjson")
    assert (result.code, f"Cannot read {store}: Access denied" in result.err) == (1, True)


def test_it_starts_again_if_a_run_replaces_what_it_reads(tmp_path, monkeypatch):
    source, store, stream = tmp_path / "in", tmp_path / "store", contents.stream

    def arrive(number):
        bundle(source / str(number), chunk(number))
        stores.step(source, store, KINDS["pdu-csv"][0], keep_outputs=1)

    def overtaken(*arguments):
        monkeypatch.undo()
        arrive(2)
        return stream(*arguments)

    arrive(1)
    monkeypatch.setattr(contents, "stream", overtaken)
    run("compose", "--input", store, "--output", tmp_path / "all.csv").ok()
    assert read(tmp_path / "all.csv") == replay(source, "pdu-csv")
