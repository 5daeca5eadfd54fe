"""One batch's records as typed tables, for a pipeline that computes on them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from transforms.diagnostics.totals import Diagnostics
from transforms.formats import typed
from transforms.targets.base import Target


class TimedTable(NamedTuple):
    table: pa.Table
    microseconds: np.ndarray
    """Each row's event time."""


def typed_tables(
    target: Target, selected: pa.Table, diagnostics: Diagnostics
) -> Iterator[TimedTable]:
    """Decodes what `target.select` gave, in input order. No table is empty."""
    target = target.with_columns(target.names(selected))
    for records in target.unpack(selected):
        step = len(records) * target.slice_bytes // max(records.nbytes, 1) + 1
        for start in range(0, len(records), step):
            for _, some in target.portions(records.slice(start, step)):
                yield from _decoded(target, some, diagnostics)


def _decoded(target: Target, records: pa.Table, diagnostics: Diagnostics) -> Iterator[TimedTable]:
    rows, times = target.typed_rows(records, 0), target.microseconds(records)
    diagnostics.warnings.update(rows.warnings)
    if len(rows):
        own = times if rows.records is None else times[rows.records]
        yield TimedTable(typed.merge(rows, target.schema()), own)
