import uuid

import pytest

from tests.support import gcs as emulation
from transforms.io import gcs


@pytest.fixture(scope="session")
def emulator():
    with emulation.emulator() as proxy:
        yield proxy


@pytest.fixture
def proxy(emulator, monkeypatch):
    monkeypatch.setenv(gcs.EMULATOR, emulator.url)
    monkeypatch.setattr(gcs, "FIRST_DELAY_SECONDS", 0.001)
    emulator.reset()
    return emulator


@pytest.fixture
def bucket(proxy):
    name = uuid.uuid4().hex
    gcs.client().create_bucket(name, project="test")
    return f"gs://{name}"


@pytest.fixture(params=["disk", "gcs"])
def root(request, tmp_path):
    """A folder for stores, on each kind of storage."""
    return request.getfixturevalue("bucket") if request.param == "gcs" else str(tmp_path / "root")
