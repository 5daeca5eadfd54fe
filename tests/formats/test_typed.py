"""Avro and Parquet, read by fastavro and DuckDB, hold the JSON rows."""

import io
import json
import math

import duckdb
import fastavro
import pytest

from tests.support import nodes
from tests.support.captures import bundle, packet
from tests.support.plain_rows import as_json, assert_same_cells
from tests.support.schemas import Site

OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}


def typed_rows(source, target, **options):
    avro = list(fastavro.reader(io.BytesIO(nodes.artefact(source, ".avro", target, **options))))
    with nodes.folder() as folder, duckdb.connect(config=OFFLINE) as database:
        nodes.hydrate(source, folder / "out.parquet", target, **options)
        table = database.read_parquet(str(folder / "out.parquet"))
        return avro, [dict(zip(table.columns, row, strict=True)) for row in table.fetchall()]


def assert_same(typed, row):
    """A typed row also has, as nulls, the fields that only other rows use."""
    if isinstance(row, dict):
        assert row.keys() <= typed.keys()
        for key, value in typed.items():
            assert_same(value, row.get(key))
    elif isinstance(row, list):
        for pair in zip(typed, row, strict=True):
            assert_same(*pair)
    elif isinstance(row, float):
        assert math.isclose(typed, row, rel_tol=2e-7, abs_tol=1e-44)  # A float32 is stored as one.
    else:
        assert as_json(typed) == row


@pytest.mark.parametrize("target", ["PDU", "SimulationFrame", "GazeComponent", "FolderUploadData"])
@pytest.mark.slow
def test_every_tabular_target(target, sample):
    rows = nodes.rows(sample, target)
    assert len(rows) > 10
    for typed in typed_rows(sample, target, batch_bytes=100_000):
        assert_same(typed, rows)


AWKWARD = """
enum Colour { NONE = 0; RED = 1; }
message Node { string label = 1; Node next = 2; }
message Awkward { map<string, int32> counts = 1; repeated Colour colours = 2; int64 big = 3;
  uint64 huge = 4; double nan = 5; google.protobuf.Timestamp at = 6; Node node = 7; }
"""


def test_awkward_values(tmp_path):
    """docs/outputs.md has these in a table."""
    site = Site(tmp_path, AWKWARD)
    message = site.Awkward(counts={"b": 2, "a": 1}, colours=[1, 9], big=2**53 + 1, huge=2**64 - 1)
    message.nan, message.at.seconds, message.at.nanos = math.nan, 86_400, 5
    message.node.next.next.label = "deep"
    source, schema = bundle(tmp_path / "in", [packet(message)]), {"descriptor_set": site.path}
    (row,) = nodes.rows(source, "Awkward", **schema)
    node = '{"label":"","next":{"label":"deep","next":null}}'
    assert dict(list(row.items())[2:]) == {
        "counts": {"a": 1, "b": 2},
        "colours": ["RED", "9"],
        "big": 2**53 + 1,
        "huge": 2**64 - 1,
        "nan": None,
        "at": "1970-01-02T00:00:00.000000005Z",
        "node": {"label": "", "next": json.loads(node)},
    }
    as_text = row | {"node": {"label": "", "next": node}}
    assert typed_rows(source, "Awkward", **schema) == ([as_text], [as_text])
    assert_same_cells(nodes.artefact(source, ".csv", "Awkward", **schema), [as_text])
