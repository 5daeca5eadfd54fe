import os

import pytest

from tests.support import nodes
from tests.support.captures import bundle, packet
from tests.support.pdus import entity_state
from transforms import SimhydrateError

NAMES = ["a/10", "a/2", "a/.hidden", "a/3.tmp", "a/in [1]/1", "b/1"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in NAMES:
        bundle(tmp_path / name, [packet(entity_state(), origin=name)])


@pytest.mark.parametrize(
    ("inputs", "options", "order"),
    [
        (["a"], {}, ["a/2", "a/10", "a/in [1]/1"]),
        (["b", "a/1*"], {}, ["b/1", "a/10"]),
        (["a/10", "a/", "./a/2"], {}, ["a/10", "a/2", "a/in [1]/1"]),
        (["**/1"], {}, ["a/in [1]/1", "b/1"]),
        (["**"], {}, ["a/2", "a/10", "a/in [1]/1", "b/1"]),
        (["*/2", "a/**/i*/"], {}, ["a/2", "a/in [1]/1"]),
        (["a/in [1]"], {}, ["a/in [1]/1"]),
        (["x=a/2", "x=a/10", "y=b"], {"input_mode": "latest"}, ["a/10", "b/1"]),
    ],
)
def test_input_order(inputs, options, order):
    assert [row["origin_uuid"] for row in nodes.rows(inputs, **options)] == order


def test_an_input_that_matches_nothing_is_an_error():
    with pytest.raises(SimhydrateError, match=r"No file matches c/\*"):
        nodes.rows(["a", "c/*"])


@pytest.mark.parametrize("pattern", ["a", "*/*", "**/[12]"])
def test_a_folder_that_cannot_be_listed_is_an_error(pattern, monkeypatch):
    def refusing(real):
        def call(path):
            if str(path).endswith("in [1]"):
                raise PermissionError(13, "Permission denied", path)
            return real(path)

        return call

    with monkeypatch.context() as patch, pytest.raises(SimhydrateError, match="Cannot list a/in"):
        for name in ("listdir", "scandir"):
            patch.setattr(os, name, refusing(getattr(os, name)))
        nodes.rows([pattern])
