"""Which of its outputs a store keeps, and current.EXT."""

import os

import pytest

from tests.support import rings, stores
from tests.support.captures import bundle
from tests.support.rings import CUMULATIVE, JOURNAL, write
from tests.support.stores import DELTA, chunk, current, latest, step
from transforms import HydrateConfig, SimhydrateError
from transforms.store.disks import disk_for

FULL = HydrateConfig(**rings.TABLE)


def names(folder, prefix=""):
    return sorted(disk_for(str(folder)).names(str(folder), prefix))


@pytest.mark.parametrize(
    ("config", "keep", "kept"),
    [(CUMULATIVE, None, 2), (CUMULATIVE, 1, 1), (CUMULATIVE, 3, 3), (FULL, None, 4), (FULL, 2, 2)],
)
def test_how_many_outputs_stay(config, keep, kept, root, tmp_path):
    for number in range(4):
        write(tmp_path / "in" / str(number), [number])
        step(tmp_path / "in", root, config, keep_outputs=keep)
        assert stores.read(f"{root}/current.csv") == current(root)
    assert (len(names(f"{root}/data")), rings.held(root)) == (kept, [0, 1, 2, 3])


@pytest.mark.parametrize("config", [JOURNAL, DELTA])
def test_nothing_deletes_parts_or_windows(config, tmp_path):
    written = set()
    for number in range(5):
        bundle(tmp_path / "in" / str(number), chunk(number))
        outcome = step(
            tmp_path / "in", tmp_path / "s", config, keep_outputs=1, reprocess=number == 2
        )
        written.update(outcome.paths)
    assert len(written) == 5 and all(map(os.path.exists, written))
    found = latest(tmp_path / "s")
    assert len(found.get("parts") or found["windows"]) == 3


def test_an_output_that_the_newest_may_not_contain_stays(tmp_path):
    write(tmp_path / "in" / "old", [0])
    (first,) = step(tmp_path / "in", tmp_path / "s", FULL).paths
    for number in range(1, 5):
        write(tmp_path / "in" / "old", [number])
        step(tmp_path / "in", tmp_path / "s", CUMULATIVE)
    assert os.path.exists(first) and len(names(tmp_path / "s" / "data")) == 3


def test_current_follows_the_format_and_is_only_for_one_file(root, tmp_path):
    source = write(tmp_path / "in", [0, 1])
    for changes, expected in (
        ({}, ["current.csv"]),
        ({"output_format": "parquet"}, ["current.parquet"]),
        ({"num_shards": 2}, []),
        ({"journal": True}, []),
    ):
        step(source, root, FULL, **changes)
        assert names(root, "current") == expected


def test_a_run_with_nothing_new_mends_current(root, tmp_path):
    step(source := write(tmp_path / "in", [0]), root, CUMULATIVE)
    disk_for(root).delete([f"{root}/current.csv"])
    stores.write(f"{root}/current.csv", b"stale")
    assert step(source, root, CUMULATIVE).unchanged
    assert stores.read(f"{root}/current.csv") == current(root)


def test_current_on_a_disk_without_links(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(os, "link", refuse)
    for number in range(2):
        step(write(tmp_path / "in", [number]), tmp_path / "s", FULL)
        assert rings.numbers_in((tmp_path / "s" / "current.csv").read_bytes()) == [number]


def test_a_new_store_does_not_replace_a_strangers_file(tmp_path):
    stores.write(mine := tmp_path / "s" / "current.csv", b"mine")
    with pytest.raises(SimhydrateError, match="would replace"):
        step(write(tmp_path / "in", [0]), tmp_path / "s", FULL)
    assert mine.read_bytes() == b"mine"
