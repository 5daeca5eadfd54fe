"""Runs the reader alone: on a whole file, or as live runs that each see more of it."""

import gzip
import json
from typing import NamedTuple

from tests.support import nodes
from transforms.capture import splits
from transforms.capture.container import BATCH_BYTES, ReadSettings
from transforms.capture.listing import list_sources
from transforms.config.reading import ReadOptions
from transforms.packets.batch import BatchId
from transforms.packets.fingerprints import Fingerprint
from transforms.packets.sources import Cursor
from transforms.steps.reports import ReadReport


class Read(NamedTuple):
    packets: list
    rejects: list

    @property
    def payloads(self):
        return [packet["payload"] for packet in self.packets]


def batches(source, settings, start=None):
    for split in splits.scan([splits.ReadRequest(source, start or Cursor())], settings):
        yield from splits.read(split, BatchId(), settings)


def _run(path, settings, start, found):
    (source,) = list_sources([path])
    for batch, reported in batches(source, settings, start):
        tally = ReadReport(batch.id, batch.pieces, reported).diagnostics
        if tally.errors:
            raise tally.errors[0]
        found.packets.extend(batch.packets.drop_columns("piece").to_pylist())
        found.rejects.extend((r.offset, r.data, r.reason) for r in tally.rejects)
    found.rejects.sort()
    return batch.pieces[-1].end


def whole(data, batch_bytes=BATCH_BYTES, **options):
    found = Read([], [])
    with nodes.folder() as folder:
        (folder / "in").write_bytes(data)
        _run(
            folder / "in",
            ReadSettings(ReadOptions.parse(options), batch_bytes=batch_bytes),
            None,
            found,
        )
    return found


def live(data, cuts, batch_bytes=BATCH_BYTES, start=None, zipped=False, **options):
    """The cursor is kept as a store keeps it, and its fingerprint is checked after each run."""
    found, cursor = Read([], []), start or Cursor()
    settings = ReadSettings(ReadOptions.parse(options), live=True, batch_bytes=batch_bytes)
    with nodes.folder() as folder:
        for cut in (*sorted(cuts), len(data)):
            (folder / "in").write_bytes(gzip.compress(data[:cut], 1) if zipped else data[:cut])
            cursor = _run(folder / "in", settings, cursor, found)
            cursor = cursor._replace(state=json.loads(json.dumps(cursor.state)))
            assert cursor.fingerprint == Fingerprint().extended(data[: cursor.offset])
    return found
