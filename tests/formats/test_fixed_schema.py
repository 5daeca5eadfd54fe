"""A typed output's columns follow from the configuration and the protobuf schema, not the data."""

import json
import random

import duckdb
import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from protos.payloads_pb2 import FolderUploadData, GazeComponent
from tests.formats.test_typed import OFFLINE, assert_same
from tests.support import nodes
from tests.support.captures import bundle, entity, frame, packet
from tests.support.pdus import entity_state, pdu, signal
from tests.support.plain_rows import without_nulls
from tests.support.schemas import Site, packed
from transforms import HydrateConfig, HydrateV2Config
from transforms.formats import parquet
from transforms.nodes.hydrate import Hydrate


def every_type():
    """Bodies of zeros, which mostly fit, and of small random numbers, which mostly do not."""
    rng = random.Random(1)
    return [
        pdu(kind, body, version)
        for kind in (*range(73), 137)
        for version, body in ((7, bytes(200)), (6, bytes(rng.choices(range(3), k=300))), (7, b""))
    ]


def typed_rows(source):
    """The JSON rows, with the one spelling of the force that a table of all types has."""
    return json.loads(json.dumps(nodes.rows(source)).replace('"forceID"', '"forceId"'))


def columns(path):
    if path.suffix == ".avro":
        with open(path, "rb") as stream:
            return fastavro.reader(stream).writer_schema
    with duckdb.connect(config=OFFLINE) as database:
        return database.execute("DESCRIBE FROM read_parquet(?)", [str(path)]).fetchall()


def written(folder, ending, captures, model=HydrateConfig, **options):
    """An output for each list of messages. Their columns are the same."""
    paths = [folder / f"{n}{ending}" for n in range(len(captures))]
    for n, (path, messages) in enumerate(zip(paths, captures, strict=True)):
        nodes.run(model, bundle(folder / f"in{n}", map(packet, messages)), path, **options)
    assert [columns(path) for path in paths] == [columns(paths[0])] * len(paths)
    return paths


def test_duckdb_reads_all_columns_of_two_pdu_outputs(tmp_path):
    captures = [[entity_state(name=b"tank")], [signal(b"ab")], [frame()], every_type()]
    paths = written(tmp_path, ".parquet", captures, target_proto_type="PDU")
    with duckdb.connect(config=OFFLINE) as database:
        query = "SELECT pdu.marking.characters, pdu.data FROM read_parquet(?)"
        found = database.execute(query, [list(map(str, paths[:2]))]).fetchall()
    assert found == [("tank", None), (None, b"ab")]
    assert_same(pq.read_table(paths[3]).to_pylist(), typed_rows(tmp_path / "in3"))
    ahead = Hydrate(HydrateConfig(target_proto_type="PDU")).target().schema()
    assert pq.read_schema(paths[2]).equals(ahead)
    names = ahead.field("pdu").type.names
    assert len({name.lower() for name in names}) == len(names)  # SQL ignores letter case.


def test_avro_holds_every_type_under_one_schema(tmp_path):
    paths = written(tmp_path, ".avro", [every_type(), [frame()]], target_proto_type="PDU")
    with open(paths[0], "rb") as stream:
        assert_same(list(fastavro.reader(stream)), typed_rows(tmp_path / "in0"))


def test_a_table_with_one_spelling_of_the_force_keeps_it(tmp_path):
    source = bundle(tmp_path / "in", [packet(pdu(33, bytes(6) + b"\2" + bytes(117)))])
    nodes.hydrate(source, tmp_path / "a.parquet", include_pdu_types="AggregateState")
    nodes.hydrate(source, tmp_path / "b.parquet", split_by_pdu_type=True)
    for name in ("a.parquet", "b.AggregateState.parquet"):
        assert pq.read_table(tmp_path / name).to_pylist()[0]["pdu"]["forceID"] == 2


def test_options_narrow_the_pdu_columns(tmp_path):
    captures = [[entity_state()], [signal(b"ab"), entity_state()]]
    options = {"target_proto_type": "PDU", "include_pdu_types": "Signal"}
    narrow, _ = written(tmp_path, ".parquet", captures, **options)
    assert "marking" not in pq.read_schema(narrow).field("pdu").type.names
    nodes.hydrate(tmp_path / "in1", tmp_path / "split.parquet", split_by_pdu_type=True)
    assert columns(tmp_path / "split.Signal.parquet") == columns(narrow)
    nodes.hydrate(tmp_path / "in1", tmp_path / "shard.parquet", num_shards=3)
    assert len({str(columns(path)) for path in tmp_path.glob("shard-*")}) == 1


def test_parquet_bytes_do_not_depend_on_the_cuts(tmp_path, monkeypatch):
    source = bundle(tmp_path / "in", map(packet, [entity_state()] * 9 + [signal(bytes(90))] * 9))
    monkeypatch.setattr(parquet, "GROUP_ROWS", 5)
    monkeypatch.setattr(parquet, "GROUP_BYTES", 300)
    whole = nodes.artefact(source, ".parquet", include_pdu_types="1,26")
    assert pq.ParquetFile(pa.BufferReader(whole)).num_row_groups > 4
    monkeypatch.setattr("transforms.targets.pdu.PduTarget.slice_bytes", 1)
    assert nodes.artefact(source, ".parquet", include_pdu_types="1,26", batch_bytes=500) == whole


@pytest.mark.parametrize("ending", [".parquet", ".avro"])
@pytest.mark.parametrize(
    "options",
    [
        {"target_proto_type": "SimulationFrame"},
        {"target_proto_type": "GazeComponent"},
        {"model": HydrateV2Config, "extraction_target": "SimulationFrame"},
        {"model": HydrateV2Config, "extraction_target": "EntityDataEvent"},
    ],
)
def test_our_messages(options, ending, tmp_path):
    event = {"entity_id": "1", "data_event": {"attributes": {"a": "b"}}}
    first = [frame(entity("1", health=1), events=[event]), GazeComponent()]
    second = [frame(entity("1", position=(1, 2))), GazeComponent(left={"openness": 1})]
    written(tmp_path, ending, [first, second, [FolderUploadData()]], **options)


SITE = """
import "google/protobuf/struct.proto";
message HealthData { double current_health = 1; }
message Fuel { float litres = 1; int32 grade = 2; }
message Cargo { string grade = 1; }
message Medic { string current_health = 1; }
message Marker {}
message EntityDataEvent { string name = 1; }
message EntityEvent { string entity_id = 1; google.protobuf.Any event = 2; }
message SimulationFrame { repeated EntityState entities = 1; repeated EntityEvent events = 2;
  int64 simulation_tick = 3; double simulation_time_seconds = 4; }
"""
STATE = "message EntityState { string id = 1; string name = 2; repeated %s components = 3; }"
COMPONENT = """message Component { oneof kind { HealthData health_data = 1; Fuel fuel = 2;
  Cargo cargo = 3; Marker marker = 4; google.protobuf.Struct struct = 5; } }"""


def site_frames(site, components):
    """A capture for each component, and one with all."""
    groups = [*([component] for component in components), components]
    return [[site.SimulationFrame(entities=[{"id": "1", "components": own}])] for own in groups]


def component_data(path):
    return without_nulls(pq.read_table(path)["component_data"].to_pylist())


def test_a_sites_components_in_a_oneof(tmp_path):
    site = Site(tmp_path, SITE + STATE % "Component" + COMPONENT)
    components = [
        {"health_data": {"current_health": 5}},
        {"fuel": {"litres": 2.5, "grade": 95}},
        {"cargo": {"grade": "A"}},
        {"marker": {}},
        {"struct": {"a": True}},
    ]
    options = {"target_proto_type": "SimulationFrame", "descriptor_set": site.path}
    paths = written(tmp_path, ".parquet", site_frames(site, components), **options)
    assert component_data(paths[-1]) == [
        {"current_health": 5},
        {"litres": 2.5, "grade": "95"},
        {"grade": '"A"'},
        {},
        {"as_json": '{"a":true}'},
    ]


def test_an_any_may_hold_each_message_of_the_schema(tmp_path):
    site = Site(tmp_path, SITE + STATE % "google.protobuf.Any")
    messages = [
        site.HealthData(current_health=5),
        site.Fuel(litres=2.5),
        site.Medic(current_health="fit"),
        site.Timestamp(seconds=60),
        site.EntityState(id="inner"),
    ]
    captures = site_frames(site, list(map(packed, messages)))
    captures[-1][0].events.add(entity_id="1", event=packed(site.EntityDataEvent(name="hit")))
    options = {"descriptor_set": site.path}
    paths = written(tmp_path, ".parquet", captures, target_proto_type="SimulationFrame", **options)
    assert component_data(paths[-1]) == [
        {"current_health": 5},
        {"litres": 2.5, "grade": "0"},
        {"as_json": '{"current_health":"fit"}'},
        {"as_json": '"1970-01-01T00:01:00Z"'},
        {"as_json": '{"id":"inner","name":"","components":[]}'},
    ]
    options |= {"model": HydrateV2Config}
    paths = written(tmp_path, ".parquet", captures[-2:], **options)
    (found,) = without_nulls(pq.read_table(paths[-1])["simulation_frame"].to_pylist())
    components = found["entities"][0]["components"]
    assert components[2] == {"medic": {"current_health": "fit"}}
    assert json.loads(components[4]["entity_state"])["id"] == "inner"
    options |= {"extraction_target": "EntityDataEvent"}
    paths = written(tmp_path, ".parquet", captures[-2:], **options)
    assert pq.read_table(paths[-1])["entity_data_event"].to_pylist() == [{"name": "hit"}]
