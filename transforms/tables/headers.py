"""A CSV's header: the columns of all rows, in the order in which the rows first need them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from transforms.columns.rows import Rows
from transforms.formats.flatten import check_width
from transforms.tables.encodings import Csv

Survey = dict[tuple[str, str], tuple[Any, ...]]
"""By file and column, a key that sorts the columns by the first row to need each."""


def survey(
    rows: Rows, csv: Csv, file_of: Callable[[str], str], key_of: Callable[[int], tuple[Any, ...]]
) -> Survey:
    """`file_of` takes a shape's name, and `key_of` gives a record's place in the whole order."""
    first: dict[tuple[str, str], tuple[int, int]] = {}
    for shape in (shape for shape in rows.shapes if len(shape.table)):
        for rank, (column, row) in enumerate(csv.survey(shape.table)):
            entry, place = (file_of(shape.name), column), (int(shape.positions[row]), rank)
            first[entry] = min(place, first.get(entry, place))
    keys = {position: key_of(rows.record_of(position)) for position in dict(first.values())}
    return {entry: (keys[place[0]], place) for entry, place in first.items()}


def combine(surveys: Iterable[Survey]) -> Survey:
    first: Survey = {}
    for found in surveys:
        for entry, key in found.items():
            first[entry] = min(key, first.get(entry, key))
    return first


def by_file(found: Survey, stored: Sequence[str] | None) -> dict[str, list[str]]:
    """Each file's header. `stored` is that of the rows which a node store holds already."""
    columns: dict[str, dict[str, None]] = defaultdict(dict)
    if stored is not None:
        columns[""] = dict.fromkeys(stored)
    for file, column in sorted(found, key=found.__getitem__):
        columns[file][column] = None
    for header in columns.values():
        check_width(len(header))
    return {file: list(header) for file, header in columns.items()}
