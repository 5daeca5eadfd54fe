"""One uploaded file to a time series."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import polars as pl
import pyarrow as pa

from transforms.uploads import names, numbers, text
from transforms.uploads.cells import Cells
from transforms.uploads.parsing import read_cells
from transforms.uploads.times import Times, across_midnight, read_times

_MAX_HEADER_TRIES = 8


@dataclass(frozen=True)
class Series:
    """A file's rows in its own order."""

    table: Cells
    respelt: dict[str, pa.ChunkedArray]
    """The columns that take the place of the table's own."""
    microseconds: pl.Series
    """Each row's time. A row without one has its neighbour's."""
    remarks: list[str]
    """What its owner should know. Each completes a sentence about the file."""

    def blocks(self) -> Iterator[tuple[pa.Array, pa.Array]]:
        """Some rows at a time: their times, and their cells as from cells.join_cells."""
        start = 0
        for rows in self.table.replacing(self.respelt):
            yield self.microseconds.slice(start, len(rows)).to_arrow(), rows
            start += len(rows)


def read_series(
    content: pa.Buffer, time_column: str | None = None, date_order: str | None = None
) -> Series | None:
    """None if the file has no time column. Raises limits.Unreadable and times.AmbiguousDates."""
    with tempfile.TemporaryFile() as utf8:
        text.write_utf8(content, utf8)
        for offset in islice(text.header_offsets(utf8, time_column), _MAX_HEADER_TRIES):
            if series := _timed(read_cells(utf8, offset), time_column, date_order):
                return series
    return None


def _timed(table: Cells, wanted: str | None, date_order: str | None) -> Series | None:
    times = _find_times(table, wanted, date_order)
    if times is None or _header_follows(table, times, wanted):
        return None
    return _series(table, times, wanted, date_order)


def _find_times(table: Cells, wanted: str | None, date_order: str | None) -> Times | None:
    for name, cells in table.columns(names.time_columns(table.names, wanted)):
        times = read_times(name, cells, date_order)
        if times.microseconds.count() or not len(table):
            return times
    return None


def _header_follows(table: Cells, times: Times, wanted: str | None) -> bool:
    """Whether a title such as "Time trial" was taken for the header."""
    untimed = times.microseconds.is_not_null().arg_max() or 0
    rows = table.head(min(untimed, text.MAX_TITLE_LINES))
    return any(text.is_header(row, wanted) for row in rows)


def _series(table: Cells, times: Times, wanted: str | None, date_order: str | None) -> Series:
    remarks: list[str] = []
    if table.separator != ",":
        table = _with_points(table, remarks)
    columns, microseconds, dated = [times], times.microseconds, times.dated
    if times.clock:
        dates = _find_dates(table, date_order)
        if dates is None:
            microseconds = across_midnight(microseconds)
        else:
            columns.append(dates)
            microseconds, dated = microseconds + dates.microseconds.forward_fill(), True
    respelt = {column.name: column.respelt for column in columns if column.respelt is not None}
    remarks += [f"has its {name} column respelt as in ISO 8601" for name in respelt]
    if len(table):
        remarks += _order_remarks(times, microseconds, dated, wanted)
    if microseconds.null_count():
        microseconds = microseconds.forward_fill().backward_fill().fill_null(0)
    return Series(table, respelt, microseconds, remarks)


def _find_dates(table: Cells, date_order: str | None) -> Times | None:
    """The date column beside a column of clock times."""
    columns = table.columns([name for name in table.names if names.is_date_name(name)])
    dates = (read_times(name, cells, date_order) for name, cells in columns)
    return next((column for column in dates if column.dated), None)


def _with_points(table: Cells, remarks: list[str]) -> Cells:
    chosen = numbers.decimal_comma_columns(table)
    if chosen is None:
        remarks.append("has numbers like 1,234, whose comma could be decimal. They stay as typed")
    if chosen is None or not chosen.any():
        return table
    remarks.append("has decimal commas, which are written as points")
    return table.respelt(chosen, numbers.with_decimal_points)


def _order_remarks(
    times: Times, microseconds: pl.Series, dated: bool, wanted: str | None
) -> list[str]:
    name, remarks = times.name, []
    if wanted is None and not names.is_time_name(name):
        remarks.append(f"is ordered by {name}. Set timeColumn if that is not its time")
    if wanted is not None and names.identity(wanted) != names.identity(name):
        remarks.append(f"has no times in a column {wanted!r}, so it is ordered by {name}")
    if not dated:
        remarks.append(f"has no dates in {name}, so its rows go before those of files with dates")
    if untimed := microseconds.null_count():
        example = times.cells[microseconds.is_null().arg_max()].as_py() or ""
        remarks.append(
            f"has no readable time in {untimed} of its rows, such as {example[:40]!r}. "
            "They stay beside their neighbours"
        )
    return remarks
