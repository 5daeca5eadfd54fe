"""Our transforms among a user's own, on Flink."""

import json
from collections import Counter

import apache_beam as beam
import pyarrow.parquet as pq
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.testing.util import assert_that, equal_to

from tests.support import nodes
from tests.support.captures import bundle, packet
from tests.support.pipelines import PDUS
from transforms import FoldEntities, HydrateProtobuf, ReadBundles, Rejects, ToRows, WriteArtefact


def test_rows_are_joined_windowed_and_written(flink, sample, tmp_path):
    inputs = sample, bundle(tmp_path / "bad", [packet(b"not a PDU")])
    tree = nodes.tree(inputs)
    called = {entity["id"]: entity["name"] for entity in tree["entities"]}
    fires = nodes.rows(sample, include_pdu_types=["Fire"])
    expected = Counter(
        (called[row["derived"]["entityId"]], row["packet_timestamp_unix_ms"] // 60_000)
        for row in fires
    )

    def with_minute(pair, window=beam.DoFn.WindowParam):
        return (pair[0], window.start.micros // 60_000_000), pair[1]

    options = PipelineOptions([*flink.flags, f"--temp_location={tmp_path / 'temp'}"])
    with beam.Pipeline(options=options) as pipeline:
        both = [pipeline | f"Read{n}" >> ReadBundles(path) for n, path in enumerate(inputs)]
        batches = both | beam.Flatten() | "Batches" >> beam.Reshuffle()
        states, records = batches | FoldEntities(), batches | HydrateProtobuf(PDUS)
        states | WriteArtefact(tmp_path / "tree.json")
        names = states | "Entities" >> ToRows() | beam.Map(lambda entity: (entity.id, entity.name))
        shots = (
            records
            | "Records" >> beam.Reshuffle()
            | ToRows()
            | beam.Filter(lambda row: row.derived.pduTypeName == "Fire")
            | "Rows" >> beam.Reshuffle()
        )
        shots | beam.io.WriteToParquet(str(tmp_path / "shots"), num_shards=1)
        counts = (
            shots
            | beam.Map(lambda row, of: of[row.derived.entityId], beam.pvalue.AsDict(names))
            | beam.WindowInto(beam.window.FixedWindows(60))
            | beam.combiners.Count.PerElement()
            | beam.Map(with_minute)
        )
        assert_that(counts, equal_to(list(expected.items())))
        letters = records | Rejects() | beam.Map(lambda reject: reject.bytes)
        assert_that(letters, equal_to([b"not a PDU"]), label="Letters")
    assert len(pq.read_table(*tmp_path.glob("shots*"))) == len(fires) > 0
    assert json.loads((tmp_path / "tree.json").read_text()) == tree
    assert not list(tmp_path.glob("temp/*"))
