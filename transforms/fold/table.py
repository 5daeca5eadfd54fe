"""A fold's state as a table with a row for each entity."""

from __future__ import annotations

from fnmatch import fnmatchcase

import numpy as np
import pyarrow as pa

from transforms.columns import binary
from transforms.fold.order import firsts, lasts
from transforms.fold.state import Fold, Sorted, State
from transforms.fold.tree import series_of
from transforms.schema import arrays


def current_values(fold: Fold, latest: Sorted) -> pa.Table:
    """Each entity's key, when it was first and last seen, and its current values."""
    latest, table = latest.renumbered(), latest.table
    last = np.flatnonzero(lasts(latest.entity))
    columns = {name: binary.whole(table[name]).take(last) for name in fold.key} | times_seen(latest)
    for name in table.column_names:
        if any(fnmatchcase(name, newest.column) for newest in fold.current):
            columns[name] = newest_values(latest, name)
    return pa.table({name: _plain(column) for name, column in columns.items()})


def _plain(column: pa.Array) -> pa.Array:
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def times_seen(latest: Sorted) -> dict[str, pa.Array]:
    times = binary.whole(latest.table["time_ms"])
    return {
        "first_seen_ms": times.filter(firsts(latest.entity)),
        "last_seen_ms": times.filter(lasts(latest.entity)),
    }


def newest_values(latest: Sorted, column: str) -> pa.Array:
    """Each entity's last value that is not null, or else null. `latest` is `renumbered`."""
    rows, count = latest.newest(column), int(firsts(latest.entity).sum())
    return arrays.spread(binary.whole(latest.table[column]).take(rows), latest.entity[rows], count)


def with_histories(fold: Fold, state: State, entities: pa.Table) -> pa.Table:
    """Adds a list for each history to a table that has a row for each of the state's entities."""
    for history in fold.histories:
        series = series_of(history)
        points = series.changes(series.points(state.history))
        offsets = np.searchsorted(points.entity, state.bounds()).astype(np.int32)
        columns = list(map(binary.whole, points.table.columns))
        items = pa.StructArray.from_arrays(columns, points.table.column_names)
        entities = entities.append_column(history.name, pa.ListArray.from_arrays(offsets, items))
    return entities
