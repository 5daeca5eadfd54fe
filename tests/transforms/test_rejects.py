"""Dead letters, counters and failures."""

import apache_beam as beam
import pytest
from apache_beam.testing.util import assert_that, equal_to
from apache_beam.transforms.window import FixedWindows

from tests.support import nodes
from tests.support.captures import bundle, packet
from tests.support.pipelines import PDUS, batch, counters
from transforms import (
    FoldEntities,
    HydrateProtobuf,
    ReadBundles,
    Rejects,
    ToRows,
    ToTables,
    WriteArtefact,
)


@pytest.fixture
def damaged(capture):
    """Its reader has something to reject too."""
    (capture / "3").write_bytes((capture / "2").read_bytes()[:-5])
    return capture


@pytest.mark.parametrize("windows", [None, FixedWindows(10)], ids=["whole", "windowed"])
@pytest.mark.parametrize(
    "node", [lambda: HydrateProtobuf(PDUS), FoldEntities], ids=["rows", "fold"]
)
def test_rejects_are_those_of_the_rejects_file(node, windows, damaged):
    expected = nodes.read(damaged)[1]
    assert len(expected) == 2 and expected[0]["bytes"] == b"not a PDU"
    with batch() as pipeline:
        batches = pipeline | ReadBundles(damaged)
        windowed = batches | beam.WindowInto(windows) if windows else batches
        for name, elements, own in (("Node", windowed | node(), 0), ("Reader", batches, 1)):
            found = elements | name >> Rejects() | f"{name}Dict" >> beam.Map(lambda r: r._asdict())
            assert_that(found, equal_to(expected[own:]), label=f"{name}Rejects")


def test_dropping_every_batch_drops_no_reject(damaged):
    with batch() as pipeline:
        records = pipeline | ReadBundles(damaged) | HydrateProtobuf(PDUS)
        rejects = records | beam.Filter(lambda _: False) | Rejects()
        assert_that(rejects | beam.combiners.Count.Globally(), equal_to([2]))


@pytest.mark.parametrize("last", [ToRows, ToTables, WriteArtefact])
@pytest.mark.parametrize("target", ["PDU", "SimulationFrame", None])
@pytest.mark.slow
def test_counters_equal_the_summary(target, last, damaged, tmp_path):
    output = tmp_path / "out.json"
    outcome = nodes.hydrate(damaged, output, target) if target else nodes.fold(damaged, output)
    summary = outcome.tally.counts
    pipeline = batch("--direct_num_workers=2")
    node = HydrateProtobuf(target_proto_type=target) if target else FoldEntities()
    pipeline | ReadBundles(damaged) | node | (last(output) if last is WriteArtefact else last())
    rows = summary["rows" if target else "entities"]
    assert min(rows, summary["packets"], summary["rejects"]) > 0
    assert counters(pipeline.run()) == {
        "packets": summary["packets"],
        "rows": rows,
        "rejects": summary["rejects"],
        "duplicates": summary["duplicates"],
    }


@pytest.mark.parametrize("node", [HydrateProtobuf, FoldEntities])
@pytest.mark.parametrize(
    ("source", "keys", "said"),
    [
        ("in", {"maxRejects": 0}, "more than maxRejects allows"),
        ("noise", {}, "None of the input could be read"),
        ("absent", {}, "No file matches"),
    ],
)
@pytest.mark.slow
def test_rows_fail_where_a_command_would(source, keys, said, node, capture, tmp_path):
    bundle(tmp_path / "noise", [packet(b"not a PDU")])
    config = keys | (PDUS if node is HydrateProtobuf else {})
    with pytest.raises(Exception, match=said), batch() as pipeline:
        pipeline | ReadBundles(tmp_path / source) | node(config) | ToRows()
