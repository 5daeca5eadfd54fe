"""Whatever dies, the last output stays whole, and the next run completes exactly."""

import errno
import itertools
import operator
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from google.api_core.exceptions import PreconditionFailed

from tests.support import nodes, stores
from tests.support.captures import bundle
from tests.support.commands import environment
from tests.support.stores import KINDS, chunk, current, replay, step
from transforms.capture.container import ReadSettings
from transforms.io import files, gcs
from transforms.steps import reading
from transforms.steps.inputs import Capture, OutputSpec
from transforms.store import runs
from transforms.store.outcome import RaceError

pytestmark = pytest.mark.slow

CSV = KINDS["pdu-csv"][0]


class Trial:
    """A store that has consumed one chunk, while a second waits."""

    def __init__(self, folder, store, kind="pdu-csv"):
        self.inputs = [bundle(folder / str(n), chunk(n)) for n in (1, 2)]
        self.store, self.config = store, KINDS[kind][0]
        self.old, self.new = replay(self.inputs[:1], kind), replay(self.inputs, kind)

    def begin(self, number=0):
        self.store = f"{os.path.dirname(self.store)}/{number}"
        step(self.inputs[:1], self.store, self.config)
        return self

    def attempt(self):
        return nodes.attempt(self.inputs, self.store, self.config)

    def assert_recovers(self, succeeded=False):
        assert current(self.store) in ((self.new,) if succeeded else (self.old, self.new))
        step(self.inputs, self.store, self.config)
        assert current(self.store) == self.new


class Died(BaseException):
    pass


@pytest.mark.parametrize("kind", ["pdu-csv", "journal-csv", "wav", "entities"])
@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space left"), Died()], ids=repr)
def test_a_fault_at_each_write_sync_and_rename(kind, fault, tmp_path):
    trial = Trial(tmp_path, f"{tmp_path}/stores/", kind)
    for nth in itertools.count():
        trial.begin(nth)
        calls = itertools.count()

        def failing(real, calls=calls, nth=nth):
            def call(*arguments):
                if next(calls) == nth:
                    raise fault
                return real(*arguments)

            return call

        with pytest.MonkeyPatch.context() as patch:
            for name in ("replace", "link", "fsync", "copy_file_range"):
                patch.setattr(os, name, failing(getattr(os, name)))
            patch.setattr(files, "create", failing(files.create))
            try:
                succeeded = not trial.attempt().error
            except Died:
                succeeded = False
        trial.assert_recovers(succeeded)
        if next(calls) <= nth:
            break
    assert nth > 7


KILLED = """
import itertools, os, sys
from tests.support import stores
calls, real = itertools.count(), os.replace
def replace(*paths):
    for _ in range(2):
        if next(calls) == int(sys.argv[1]):
            os.kill(os.getpid(), 9)
        real(*paths) if os.path.exists(paths[0]) else None
os.replace = replace
stores.step(sys.argv[3:], sys.argv[2], stores.KINDS["pdu-csv"][0])
"""


@pytest.mark.parametrize("nth", range(4))
def test_sigkill_before_and_after_each_rename(nth, tmp_path):
    trial = Trial(tmp_path, f"{tmp_path}/stores/").begin()
    line = [sys.executable, "-c", KILLED, str(nth), trial.store, *trial.inputs]
    assert subprocess.run(line, env=environment()).returncode == -signal.SIGKILL
    store = Path(trial.store)
    assert list(store.glob(".tmp/*"))
    trial.assert_recovers()
    assert not list(store.glob(".tmp/*")) and len(list(store.glob("data/*"))) == 2


def test_a_disk_that_fills_partway_through_a_write(tmp_path):
    trial = Trial(tmp_path, f"{tmp_path}/stores/").begin()
    script = f"""import resource, sys
from pipelines.hydrate import COMMAND
resource.setrlimit(resource.RLIMIT_FSIZE, ({len(trial.new) - 1},) * 2)
sys.exit(COMMAND.main())"""
    flags = "--target_proto_type=PDU", "--output_format=csv", "--incremental_hydration"
    line = [sys.executable, "-c", script, *flags, "--output", trial.store, "--input", *trial.inputs]
    env = environment(PYTHONDONTWRITEBYTECODE="1")
    done = subprocess.run(line, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    assert current(trial.store) == trial.old
    trial.assert_recovers()


def prepared(trial):
    """A run that has read the store and its input, and has yet to publish."""
    capture = Capture(tuple(map(str, trial.inputs)), {trial.store: OutputSpec(trial.config)})
    return stores.prepared(capture, reading.splits_of(capture, ReadSettings()))


@pytest.mark.parametrize("kind", ["pdu-csv", "journal-csv", "entities"])
def test_of_racing_runs_one_wins_and_the_others_stop(kind, root, tmp_path):
    trial = Trial(tmp_path, f"{root}/", kind).begin()
    with ThreadPoolExecutor(3) as pool:
        rivals = [prepared(trial) for _ in range(3)]
        errors = [outcome.error for outcome in pool.map(operator.call, rivals)]
    assert sorted(type(error).__name__ for error in errors) == [
        "NoneType",
        *[RaceError.__name__] * 2,
    ]
    trial.assert_recovers(succeeded=True)


def test_a_live_runs_files_are_never_cleared(root, tmp_path):
    trial = Trial(tmp_path, f"{root}/").begin()
    here, elsewhere = runs.new_run(), "0123456789ab-1-0123456789ab"
    for name in (here, elsewhere):
        stores.write(f"{trial.store}/.tmp/{name}/part", b"mine")
    trial.assert_recovers()
    assert {stores.read(f"{trial.store}/.tmp/{name}/part") for name in (here, elsewhere)} == {
        b"mine"
    }


@pytest.mark.parametrize("fault", [403, "lost reply"])
def test_a_fault_at_each_write_to_a_bucket(fault, bucket, proxy, tmp_path):
    trial = Trial(tmp_path, f"{bucket}/")
    for nth in itertools.count():
        trial.begin(nth)
        calls = itertools.count()
        proxy.fault = lambda method, *_, calls=calls, nth=nth: (
            fault if method == "POST" and next(calls) == nth else None
        )
        error = trial.attempt().error
        proxy.reset()
        assert fault == 403 or not error
        trial.assert_recovers(succeeded=not error)
        if next(calls) <= nth:
            break
    assert nth > 3


def test_throttling_and_paged_listings(bucket, proxy, tmp_path):
    for n in range(40):  # more parts than one compose takes
        stores.write(f"{bucket}/in/{n}", bundle(tmp_path / "in" / str(n), chunk(n)).read_bytes())
    replies = itertools.cycle([429, None, None, 503, None])
    proxy.fault = lambda *_: next(replies)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("transforms.targets.pdu.PduTarget.slice_bytes", 1)
        assert not nodes.attempt(f"{bucket}/in", f"{bucket}/store", CSV, batch_bytes=2000).error
    assert min(proxy.seen[key] for key in (429, 503, "pages")) > 10
    assert current(f"{bucket}/store") == replay(tmp_path / "in", "pdu-csv")
    assert files.list_folder(f"{bucket}/store/.tmp") == []


def test_the_emulator_enforces_preconditions(bucket):
    blob = gcs.blob(f"{bucket}/x")
    blob.upload_from_string("a", if_generation_match=0)
    for generation in (0, blob.generation + 1):
        with pytest.raises(PreconditionFailed):
            blob.upload_from_string("b", if_generation_match=generation)


def test_a_large_object_and_one_file_in_a_bucket(bucket, tmp_path):
    data = os.urandom(gcs.UPLOAD_BYTES + 5)
    stores.write(f"{bucket}/big", data)
    assert stores.read(f"{bucket}/big") == data
    nodes.hydrate(source := bundle(tmp_path / "in", chunk(1)), f"{bucket}/out/pdus.csv")
    assert stores.read(f"{bucket}/out/pdus.csv") == replay(source, "pdu-csv")
    assert len(files.list_folder(f"{bucket}/out")) == 1


def test_shards_from_a_command_in_a_bucket(bucket, tmp_path):
    source, flags = bundle(tmp_path / "in", chunk(1)), ("--target_proto_type=PDU", "--num_shards=2")
    stores.write(f"{bucket}/in", source.read_bytes())
    places = "--input", f"{bucket}/in", "--output", f"{bucket}/pdus.ndjson"
    line = [sys.executable, "-m", "pipelines.hydrate", *places, *flags, "--direct_num_workers=2"]
    subprocess.run(line, env=environment(), check=True)
    shards = [stores.read(f"{bucket}/pdus-0000{n}-of-00002.ndjson") for n in range(2)]
    assert all(shards) and b"".join(shards) == replay(source, "pdu-ndjson")
