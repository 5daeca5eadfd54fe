"""Stores and captures in a bucket whose objects change storage class."""

import itertools
import json

import pytest
from google.api_core.exceptions import BadRequest

from tests.support import stores
from tests.support.captures import bundle
from tests.support.commands import run
from tests.support.stores import KINDS, chunk, current, latest, read, replay, step
from transforms.capture.listing import list_sources
from transforms.io import files, gcs
from transforms.io.scratch import Scratch, Span
from transforms.store.disks import disk_for

pytestmark = pytest.mark.slow

CSV = KINDS["pdu-csv"][0]
PDUS = {"name": "pdus", "type": "hydrate-protobuf", "configuration": {"targetProtoType": "PDU"}}
TEMPLATE = {"nodes": [{"name": "capture", "type": "input-node"}, PDUS | {"parents": ["capture"]}]}


def age(proxy, folder, storage_class="COLDLINE"):
    for url, *_ in files.list_folder(folder):
        proxy.rules.transition(url, storage_class)


def upload(url, tmp_path, number=1):
    stores.write(url, bundle(tmp_path / "in" / str(number), chunk(number)).read_bytes())


@pytest.fixture(params=["STANDARD", "NEARLINE", "Autoclass"])
def default(request, bucket, proxy):
    """The class that the bucket gives to new objects."""
    if request.param == "Autoclass":
        proxy.rules.autoclass.add(bucket)
        return "STANDARD"
    proxy.rules.defaults[bucket] = request.param
    return request.param


def test_the_proxy_keeps_the_services_rules(bucket, proxy):
    warm, cold, joined = (gcs.blob(f"{bucket}/{name}") for name in ("warm", "cold", "joined"))
    for blob in (warm, cold):
        blob.upload_from_string("a")
    proxy.rules.transition(f"{bucket}/cold", "COLDLINE")
    with pytest.raises(BadRequest):
        joined.compose([warm, cold])
    joined.compose([cold])
    cold.reload()
    assert (joined.storage_class, cold.updated > cold.time_created) == ("COLDLINE", True)


@pytest.mark.parametrize("kind", ["pdu-ndjson", "wav"])
def test_a_cumulative_store_goes_on(kind, default, bucket, proxy, tmp_path):
    source, store = tmp_path / "in", f"{bucket}/store"
    for number in range(2):
        age(proxy, store)
        bundle(source / str(number), chunk(number))
        step(source, store, KINDS[kind][0])
    assert current(store) == replay(source, kind)
    assert gcs.stat(f"{store}/{latest(store)['artefact']}").storage_class == default
    assert (files.list_folder(f"{store}/.tmp"), proxy.seen[400]) == ([], 0)


@pytest.mark.parametrize("count", [1, 2, 35])
def test_what_is_placed_has_the_buckets_default_class(count, default, bucket, proxy):
    spans, classes = [], itertools.cycle(["ARCHIVE", "ARCHIVE", "STANDARD", "NEARLINE"])
    for number in range(count):
        spans.append(Span(f"{bucket}/data/{number}", 0, 1))
        stores.write(spans[-1].path, bytes([number]))
        proxy.rules.transition(spans[-1].path, next(classes))
    disk, path = disk_for(bucket), f"{bucket}/current.csv"
    disk.place(disk.stage(spans, Scratch(f"{bucket}/.tmp/run")), path, "run", durable=True)
    assert (read(path), disk.placed_by(path)) == (bytes(range(count)), "run")
    assert (gcs.stat(path).storage_class, gcs.stat(path).content_type) == (default, "text/csv")
    assert gcs.stat(spans[0].path).storage_class == "ARCHIVE"


@pytest.mark.parametrize("folder", ["data", ".tmp"])
def test_a_class_that_changes_during_a_run(folder, bucket, proxy):
    stores.write(f"{bucket}/data/old", b"old")
    disk, scratch = disk_for(bucket), Scratch(f"{bucket}/.tmp/run")
    staged = disk.stage([Span(f"{bucket}/data/old", 0, 3), b" new"], scratch)
    age(proxy, f"{bucket}/{folder}")
    disk.place(staged, path := f"{bucket}/out", "run", durable=True)
    assert (read(path), gcs.stat(path).storage_class) == (b"old new", "STANDARD")


def test_nothing_is_copied_where_the_classes_agree(bucket, proxy, tmp_path):
    proxy.fault = lambda _, path, __: 403 if "rewriteTo" in path else None
    for number in range(2):
        bundle(tmp_path / "in" / str(number), chunk(number))
        step(tmp_path / "in", f"{bucket}/store", KINDS["pdu-ndjson"][0])


def test_a_capture_that_changes_class_is_not_new_work(bucket, proxy, tmp_path):
    template, flags = tmp_path / "template.json", ("--sessions", f"{bucket}/captures/*")
    template.write_text(json.dumps(TEMPLATE))

    def backfill():
        return run("backfill", "--template", template, *flags, "--output", f"{bucket}/stores").ok()

    upload(f"{bucket}/captures/one/1", tmp_path)
    assert "1 done" in backfill().err
    age(proxy, bucket)
    assert "0 done, 1 skipped" in backfill().err
    gcs.copy(*[f"{bucket}/captures/one/1"] * 2, "ARCHIVE")
    assert "0 done, 1 skipped" in backfill().err
    stores.write(url := f"{bucket}/captures/one/1", read(url).replace(b"tank", b"jeep"))
    assert "1 done" in backfill().err


def test_an_untouched_object_has_the_time_that_earlier_stores_recorded(bucket):
    stores.write(url := f"{bucket}/in/1", b"a")
    updated = round(gcs.stat(url).updated.timestamp() * 1e6) * 1000
    assert [source.modified_ns for source in list_sources([f"{bucket}/in"])] == [updated]


def test_an_incremental_store_does_not_download_a_rewritten_capture(bucket, proxy, tmp_path):
    upload(url := f"{bucket}/in/1", tmp_path)
    step(f"{bucket}/in", store := f"{bucket}/store", CSV)
    gcs.copy(url, url, "ARCHIVE")
    proxy.fault = lambda _, path, __: 403 if "/in%2F1?" in path and "media" in path else None
    assert step(f"{bucket}/in", store, CSV).unchanged
