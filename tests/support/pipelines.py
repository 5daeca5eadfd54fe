"""Beam's test pipelines, on runners that use no network."""

import apache_beam as beam
from apache_beam.metrics import MetricsFilter
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.testing import test_pipeline

from tests.support import captures
from tests.support.plain_rows import as_json, without_nulls

PDUS = {"targetProtoType": "PDU"}


def batch(*flags):
    return test_pipeline.TestPipeline("FnApiRunner", PipelineOptions(list(flags)))


def streaming():
    """The one local runner on which a TestStream's triggers and timers work."""
    return test_pipeline.TestPipeline("BundleBasedDirectRunner", PipelineOptions(["--streaming"]))


def counters(result):
    found = result.metrics().query(MetricsFilter().with_namespace("simhydrate"))["counters"]
    names = {each.key.metric.name for each in found}
    return {n: sum(each.result for each in found if each.key.metric.name == n) for n in names}


def plain(value):
    """A row as the JSON output has it, less nulls."""
    return without_nulls(as_json(_unnamed(value)))


def _unnamed(value):
    if hasattr(value, "_asdict"):
        return _unnamed(value._asdict())
    if isinstance(value, dict):
        return {key: _unnamed(item) for key, item in value.items()}
    return list(map(_unnamed, value)) if isinstance(value, list | tuple) else value


def message(*packets):
    """A bundle as Kafka would deliver it."""
    return captures.DataPacketBundle(packets=packets).SerializeToString()


def windowed(element, window=beam.DoFn.WindowParam):
    """For beam.Map: the start of its window in seconds after captures.START, and the element."""
    return (window.start.micros // 1000 - captures.START) // 1000, element
