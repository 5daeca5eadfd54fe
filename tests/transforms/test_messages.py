"""Captures that come as bytes or as a PCollection of paths, bounded or not."""

import gzip

import apache_beam as beam
import pytest
from apache_beam.io.fileio import MatchFiles
from apache_beam.testing.test_stream import TestStream as Script
from apache_beam.testing.util import assert_that, equal_to
from apache_beam.transforms import trigger
from apache_beam.transforms.window import FixedWindows, SlidingWindows, TimestampedValue

from tests.support import captures, nodes
from tests.support.captures import START, entity, frame, packet
from tests.support.pdus import entity_state
from tests.support.pipelines import PDUS, batch, message, streaming, windowed
from tests.support.plain_rows import ndjson
from transforms import (
    ConfigError,
    FoldEntities,
    HydrateProtobuf,
    ParseBundles,
    ReadAllBundles,
    ReadBundles,
    Rejects,
    ToRows,
    WriteArtefact,
)


def arriving(*timed):
    """Each (second, message) moves the watermark to its time, unless it is late."""
    script, latest = Script(), 0
    for second, content in timed:
        if second > latest:
            script.advance_watermark_to(START // 1000 + (latest := second))
        script.add_elements([TimestampedValue(content, START // 1000 + second)])
    return script.advance_watermark_to_infinity()


def health(second, **values):
    entities = (entity(id, health=value) for id, value in values.items())
    return second, message(packet(frame(*entities), START + 1000 * second))


def history(row):
    return row.id, [point.current_health for point in row.health_history]


def stamped(row, time=beam.DoFn.TimestampParam):
    return row.derived.entityId, time.micros // 1000 - START


def test_a_stream_of_any_containers_is_hydrated():
    pcap = captures.PCAP_HEADER + b"".join(captures.pcap_records([entity_state(2)], [START + 1200]))
    contents = [message(packet(entity_state(1), START + 1100)), pcap, gzip.compress(pcap), pcap]
    with streaming() as pipeline:
        messages = pipeline | arriving(*((1, content) for content in contents))
        rows = messages | ParseBundles() | HydrateProtobuf(PDUS) | ToRows()
        assert_that(rows | beam.Map(stamped), equal_to([("1:2:1", 1100), *[("1:2:2", 1200)] * 3]))


def test_a_stream_is_folded_for_each_window():
    sent = health(1, a=100, b=100), health(4, a=100), health(7, a=50), health(12, a=50, c=1)
    with streaming() as pipeline:
        batches = pipeline | arriving(*sent) | ParseBundles() | beam.WindowInto(FixedWindows(10))
        rows = batches | FoldEntities() | ToRows() | beam.Map(history) | beam.Map(windowed)
        first, second = [("a", [100, 50]), ("b", [100])], [("a", [50]), ("c", [1])]
        assert_that(rows, equal_to([*((0, row) for row in first), *((10, row) for row in second)]))


def test_a_late_message_enters_its_window_in_time_order():
    windows = beam.WindowInto(
        FixedWindows(10),
        trigger=trigger.AfterWatermark(late=trigger.AfterCount(1)),
        accumulation_mode=trigger.AccumulationMode.ACCUMULATING,
        allowed_lateness=60,
    )
    sent = health(1, a=100), health(7, a=100), health(25, b=1), health(4, a=50)
    with streaming() as pipeline:
        batches = pipeline | arriving(*sent) | windows | ParseBundles()
        rows = batches | FoldEntities() | ToRows() | beam.Map(history)
        assert_that(rows, equal_to([("a", [100]), ("a", [100, 50, 100]), ("b", [1])]))


@pytest.mark.parametrize("windows", [FixedWindows(10), SlidingWindows(20, 10)], ids=type)
def test_a_file_is_folded_for_each_window_of_its_packets(windows, capture):
    with batch() as pipeline:
        states = pipeline | ReadBundles(capture) | beam.WindowInto(windows) | FoldEntities()
        rows = states | ToRows() | beam.Filter(lambda row: row.id == "1:2:2")
        found = rows | beam.Map(lambda row: history(row)[1]) | beam.Map(windowed)
        fixed = [(0, [100]), (10, [100]), (20, [0])]
        sliding = [(-10, [100]), (0, [100]), (10, [100, 0]), (20, [0])]
        assert_that(found, equal_to(fixed if isinstance(windows, FixedWindows) else sliding))


def test_a_bad_message_is_a_dead_letter_and_the_stream_goes_on():
    good = message(packet(entity_state(1)), packet(b"not a PDU"))
    bad = b"\xff\xfe nothing that we know", gzip.compress(good)[:-20] + bytes(20)
    with streaming() as pipeline:
        messages = pipeline | arriving((1, bad[0]), (2, bad[1]), (3, good))
        records = messages | ParseBundles() | HydrateProtobuf(PDUS)
        letters = records | Rejects() | beam.Map(lambda reject: reject.bytes)
        assert_that(letters, equal_to([*bad, b"not a PDU"]), label="Rejects")
        assert_that(records | ToRows() | beam.Map(stamped), equal_to([("1:2:1", 0)]))


@pytest.mark.parametrize("count", [0, 3])
def test_messages_are_written_in_the_order_of_their_packets(count, tmp_path):
    packets = [packet(entity_state(n), START + n) for n in range(count)]
    with batch() as pipeline:
        pairs = pipeline | beam.Create([(b"key", message(each)) for each in reversed(packets)])
        pairs | ParseBundles() | HydrateProtobuf(PDUS) | WriteArtefact(tmp_path / "out.ndjson")
    ids = [row["derived"]["entityId"] for row in ndjson(tmp_path / "out.ndjson")]
    assert ids == [f"1:2:{n}" for n in range(count)]


@pytest.mark.parametrize("matched", [False, True])
def test_paths_are_one_capture_in_natural_order(matched, capture, tmp_path):
    (capture / "2").rename(capture / "10")
    (capture / "1").rename(capture / "9")
    paths = MatchFiles(f"{capture}/*") if matched else beam.Create([f"{capture}/10", capture / "9"])
    with batch() as pipeline:
        records = pipeline | paths | ReadAllBundles() | HydrateProtobuf(PDUS)
        records | WriteArtefact(tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == nodes.artefact(capture, ".csv")


def test_paths_in_a_stream_are_read_as_they_come(capture):
    with streaming() as pipeline:
        paths = pipeline | arriving((1, f"{capture}/1"), (16, f"{capture}/2"))
        batches = paths | beam.WindowInto(FixedWindows(15)) | ReadAllBundles()
        rows = batches | FoldEntities() | ToRows() | beam.Filter(lambda row: row.id == "1:2:2")
        assert_that(rows | beam.Map(history), equal_to([("1:2:2", [100]), ("1:2:2", [100, 0])]))


@pytest.mark.parametrize(
    ("rest", "said"),
    [
        (lambda: FoldEntities(), "Put a WindowInto first"),
        (lambda: HydrateProtobuf(PDUS) | WriteArtefact("a.csv"), "windowed or has no end"),
        (lambda: HydrateProtobuf(PDUS, max_rejects=0) | ToRows(), "needs an input that ends"),
    ],
)
def test_what_needs_an_end_refuses_a_stream(rest, said):
    with pytest.raises(ConfigError, match=said):
        streaming() | arriving() | ParseBundles() | rest()
