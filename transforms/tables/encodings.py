"""The formats of a table. Each turns slices into parts, and parts into a file."""

from __future__ import annotations

import io
import json
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from transforms.config.nodes import TableConfig
from transforms.core import binary
from transforms.core.job import Segment
from transforms.core.rows import Rows, Target
from transforms.core.scratch import Scratch, Span
from transforms.core.tapes import Turn
from transforms.formats import csv_text, flatten, json_text

_BLOCK_BYTES = 512 << 10


@dataclass(frozen=True)
class Encoding(ABC):
    config: TableConfig
    target: Target
    scratch: Scratch

    extension = ""
    needs_layout = False
    """Whether a row cannot be written until the columns of all rows are known."""

    def survey(self, table: pa.Table) -> Iterator[tuple[Hashable, int]]:
        """What a shape adds to the layout, each item with the first row that needs it."""
        return iter(())

    def layout(self, items: list[Any]) -> Any:
        """The surveys' items, in the order in which rows first need them, to a layout."""
        return items

    def lead(self, layout: Any) -> int | None:
        """How many bytes go before the first part. None unless parts are joined as they are."""
        return 0

    @abstractmethod
    def encode(self, rows: Rows, layout: Any, turn: Turn) -> Span:
        """One or more rows to a part."""

    @abstractmethod
    def join(self, arrays: dict[str, list[Span]], layout: Any) -> list[Segment]:
        """A file, from the parts of the target's rows (under its key) and of any appendices."""


class Ndjson(Encoding):
    extension = ".ndjson"
    line_end = "\n"

    def encode(self, rows: Rows, layout: Any, turn: Turn) -> Span:
        lines = [json_text.lines(shape.table) for shape in rows.shapes]
        return _write_interleaved(lines, rows, self.line_end, turn)

    def join(self, arrays: dict[str, list[Span]], layout: Any) -> list[Segment]:
        return list(arrays[self.target.key])


class WrappedJson(Ndjson):
    extension = ".json"
    line_end = ",\n"

    def _opening(self) -> bytes:
        members = [f"{json.dumps(k)}:{json.dumps(v)}," for k, v in self.target.preamble().items()]
        return ("{" + "".join(members)).encode()

    def lead(self, layout: Any) -> int:
        return len(self._opening()) + len(f"{json.dumps(self.target.key)}:[\n")

    def join(self, arrays: dict[str, list[Span]], layout: Any) -> list[Segment]:
        segments: list[Segment] = [self._opening()]
        for n, (key, parts) in enumerate(arrays.items()):
            segments.append(f"{',' if n else ''}{json.dumps(key)}:[".encode())
            if parts:
                last = parts[-1].slice(0, parts[-1].length - len(self.line_end))
                segments += [b"\n", *parts[:-1], last, b"\n"]
            segments.append(b"]")
        return [*segments, b"}\n"]


class Csv(Encoding):
    """The layout is the header. It only grows at its end, so old rows need only more commas."""

    extension = ".csv"
    needs_layout = True

    def survey(self, table: pa.Table) -> Iterator[tuple[Hashable, int]]:
        return ((leaf.name, leaf.first_row()) for leaf in self._leaves(table))

    def _leaves(self, table: pa.Table) -> list[flatten.Leaf]:
        leaves = flatten.leaves(table)
        prefixes = tuple(f"{entry}." for entry in getattr(self.config, "csv_include", ()))
        return [leaf for leaf in leaves if not prefixes or f"{leaf.name}.".startswith(prefixes)]

    def layout(self, items: list[Any]) -> Any:
        flatten.check_width(len(items))
        return items

    def lead(self, layout: Any) -> int:
        return len(csv_text.header_line(layout, self.config.csv_raw_text))

    def encode(self, rows: Rows, layout: Any, turn: Turn) -> Span:
        sink = io.BytesIO()
        for shape in rows.shapes:
            columns = {leaf.name: leaf.values for leaf in self._leaves(shape.table)}
            if lost := columns.keys() - set(layout):
                raise AssertionError(f"the survey missed the columns {sorted(lost)}")
            csv_text.write(sink, columns, len(shape.table), layout, self.config.csv_raw_text)
        text = sink.getvalue()
        if len(rows.shapes) == 1:
            return turn.write_bytes(text)
        return turn.write(len(text), lambda stream: stream.writelines(_spliced(text, rows)))

    def join(self, arrays: dict[str, list[Span]], layout: Any) -> list[Segment]:
        return [csv_text.header_line(layout, self.config.csv_raw_text), *arrays[self.target.key]]


class Delimited(Encoding):
    """Its rows have one column, the serialised message."""

    extension = ".bin"

    def encode(self, rows: Rows, layout: Any, turn: Turn) -> Span:
        return turn.write_bytes(binary.joined(binary.delimited(rows.shapes[0].table[0])).data)

    def join(self, arrays: dict[str, list[Span]], layout: Any) -> list[Segment]:
        return list(arrays[self.target.key])


class Avro(Encoding):
    """The layout is the one schema that holds the rows of every shape."""

    extension = ".avro"
    needs_layout = True

    def survey(self, table: pa.Table) -> Iterator[tuple[Hashable, int]]:
        yield table.schema.serialize().to_pybytes(), 0

    def layout(self, items: list[Any]) -> Any:
        from transforms.formats import typed

        return typed.unify([pa.ipc.read_schema(pa.py_buffer(item)) for item in items])

    def lead(self, layout: Any) -> None:
        return None

    def encode(self, rows: Rows, layout: Any, turn: Turn) -> Span:
        from transforms.formats import typed

        return self.scratch.write_tables([typed.merge(rows, layout)], "lz4")[0]

    def join(self, arrays: dict[str, list[Span]], layout: Any) -> list[Segment]:
        write = import_module(f"transforms.formats{self.extension}").write
        tables = (part.read_table() for part in arrays[self.target.key])
        return [self.scratch.write_with(lambda stream: write(layout, tables, stream))]


class Parquet(Avro):
    extension = ".parquet"


_ENCODINGS = {"json": WrappedJson, "csv": Csv, "bin": Delimited, "avro": Avro, "parquet": Parquet}


def encoding_for(config: TableConfig, target: Target, scratch: Scratch) -> Encoding:
    kind: Any = Ndjson if config.line_delimited_json else _ENCODINGS[config.output_format]
    return kind(config, target, scratch)


def _write_interleaved(lines: list[pl.Series], rows: Rows, line_end: str, turn: Turn) -> Span:
    """Writes each shape's lines at their rows' positions."""
    merged = pl.concat([series.alias("line") for series in lines], rechunk=False)
    if len(lines) > 1:
        merged = merged.gather(_order(rows))
    size = int(merged.str.len_bytes().cast(pl.Int64).sum()) + len(line_end) * len(merged)
    return turn.write(
        size,
        lambda stream: merged.to_frame().write_csv(
            stream, include_header=False, quote_style="never", line_terminator=line_end
        ),
    )


def _spliced(text: bytes, rows: Rows) -> Iterator[memoryview]:
    """Each shape's CSV lines at their rows' positions, a cache-sized block at a time."""
    lines, order = csv_text.split_lines(text), _order(rows)
    step = max(_BLOCK_BYTES * len(order) // len(text), 1)
    for start in range(0, len(order), step):
        yield binary.joined(pc.take(lines, order[start : start + step], boundscheck=False)).data


def _order(rows: Rows) -> np.ndarray:
    """By position, where a row stands when the shapes are laid end to end."""
    order = np.empty(len(rows), np.uint32)
    order[np.concatenate([shape.positions for shape in rows.shapes])] = np.arange(len(rows))
    return order
