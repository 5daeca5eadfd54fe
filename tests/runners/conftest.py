"""A real Flink for these tests. `make test-flink` runs them, and `make test` does not."""

import os

import pytest

from tests.support import engine

collect_ignore_glob = [] if os.environ.get(engine.CLASSPATH) else ["test_*.py"]


@pytest.fixture(scope="module")
def flink(tmp_path_factory):
    with engine.running(tmp_path_factory.mktemp("flink")) as cluster:
        yield cluster
