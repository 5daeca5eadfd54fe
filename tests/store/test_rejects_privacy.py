"""A rejects file is no more readable than the files whose bytes it has."""

import os
import stat

import pytest

from tests.support import nodes, rings, stores
from tests.support.commands import run
from tests.support.plain_rows import strict_json
from transforms import HydrateConfig
from transforms.store import history

SECRET = "a private key " * 20


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def stray(tmp_path):
    (path := rings.write(tmp_path / "in" / "a.pcap", [0]).with_name("stray")).write_text(SECRET)
    return path


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


@pytest.mark.parametrize("output", ["o.csv", "store"])
@pytest.mark.parametrize("limit", [None, 0], ids=["published", "failed"])
def test_each_mode_also_over_an_earlier_file(output, limit, stray, tmp_path):
    config = HydrateConfig(**rings.TABLE, max_rejects=limit)
    for wanted in (0o644, 0o640, 0o600):
        stray.chmod(wanted)
        outcome = nodes.attempt(stray.parent, tmp_path / output, config)
        assert mode(outcome.rejects) == wanted
        assert all(mode(path) & stat.S_IROTH for path in outcome.paths)


def test_a_private_folder_counts(stray, tmp_path):
    stray.parent.chmod(0o700)
    assert mode(nodes.hydrate(stray.parent, tmp_path / "o.csv").rejects) == 0o600


def test_another_groups_file_is_not_opened_to_ours(stray, tmp_path):
    if os.geteuid():
        pytest.skip("only root can give a file to any group")
    stray.chmod(0o640)
    os.chown(stray, -1, os.getegid() + 1)
    assert mode(nodes.hydrate(stray.parent, tmp_path / "o.csv").rejects) == 0o600


def test_joined_rejects_are_as_private_as_the_most_private(stray, tmp_path):
    stray.chmod(0o600)
    stores.step(stray.parent, tmp_path / "store", rings.JOURNAL)
    stray.with_name("public").write_text("notes " * 40)
    stores.step(stray.parent, tmp_path / "store", rings.JOURNAL)
    run("compose", "--input", tmp_path / "store", "--output", tmp_path / "all.csv").ok()
    assert mode(tmp_path / "all.csv.rejects.ndjson") == 0o600


def test_a_private_files_bytes_stay_out_of_a_bucket(stray, bucket):
    stray.chmod(0o600)
    reject = strict_json(stores.read(nodes.hydrate(stray.parent, f"{bucket}/o.csv").rejects))
    assert (reject["source"], reject["bytes"]) == (str(stray), "")


def test_a_watchs_copies_stay_out_of_a_bucket(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    for inside in (False, True):
        assert history.folder_for("gs://site/out", inside).startswith(f"{tmp_path}/simhydrate/")
