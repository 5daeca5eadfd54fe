"""Peak memory just under the limits on uploads, CSV columns and filters."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import Message

from benchmarks import inputs
from benchmarks.limits import bundle_of, made, most_memory, packet_of
from benchmarks.measure import FOLDER, OUT, clear, command, once, output_bytes, timed
from benchmarks.speed import hydrate
from protos.payloads_pb2 import FolderUploadData
from transforms.formats.flatten import MAX_COLUMNS as MAX_CSV_COLUMNS
from transforms.uploads import limits

_SIZE = limits.MAX_BYTES - (1 << 16)


def _lines(header: str, times: pl.Series, tail: str) -> bytes:
    """A line for as many of the times as fit, each followed by `tail`."""
    rows = times.head(_SIZE // (len(tail) + 1) + 1).cast(pl.String) + f"{tail}\n"
    text = f"{header}\n{rows.head(limits.MAX_ROWS).str.join().item()}".encode()
    return text[: text.rindex(b"\n", 0, _SIZE) + 1]


def _counted(count: int = limits.MAX_ROWS) -> pl.Series:
    return pl.Series(np.random.default_rng(1).integers(0, 100_000, count))


def _moments(spelling: str, count: int) -> pl.Series:
    return (
        pl.Series(1_777_000_000_000 + 10 * np.arange(count))
        .cast(pl.Datetime("ms"))
        .dt.to_string(spelling)
    )


def _wide(columns: int, cell: str) -> bytes:
    header = ",".join(["time", *(f"c{n}" for n in range(1, columns))])
    return _lines(header, _counted(), f",{cell}" * (columns - 1))


def _noise() -> bytes:
    """Rows as long as they may be, which do not compress."""
    size = limits.MAX_ROW_BYTES - 10
    cells = np.random.default_rng(1).integers(65, 91, (_SIZE // size, size), np.uint8)
    return b"time,note\n" + b"".join(b"1," + cell.tobytes() + b"\n" for cell in cells)


UPLOADS: dict[str, Callable[[], bytes]] = {
    "dates and decimal commas": lambda: _lines(
        "Zeit;Puls;Größe;Notiz", _moments("%d.%m.%Y %H:%M:%S%.3f", 2_000_000), ";71,5;0,25;🙂"
    ),
    "clock times": lambda: _lines("time,x", _moments("%-H:%M", limits.MAX_ROWS), ",12"),
    "the most rows": lambda: _lines("time,x", _counted(), ",1"),
    "20 columns of one digit": lambda: _wide(20, "1"),
    "2,000 columns of one digit": lambda: _wide(limits.MAX_COLUMNS, "1"),
    "2,000 empty columns": lambda: _wide(limits.MAX_COLUMNS, ""),
    "the longest cells": _noise,
}


def _upload(content: Callable[[], bytes]) -> bytes:
    file = {"relative_path": "a.csv", "content": content()}
    return bundle_of(packet_of(FolderUploadData(files=[file])))


def uploads() -> None:
    jobs = [f"FolderUploadData.{ending}" for ending in ("csv", "json", "parquet", "avro")]
    for shape, content in UPLOADS.items():
        most_memory(f"A 64 MiB upload, {shape}", made("upload", partial(_upload, content)), jobs)


def _keyed_message() -> tuple[Path, Callable[..., Message]]:
    """A descriptor set, and its `message Keyed { map<string, int64> values = 1; }`."""
    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="keyed.proto", syntax="proto3")
    keyed = file.message_type.add(name="Keyed")
    entry = keyed.nested_type.add(name="ValuesEntry", options={"map_entry": True})
    entry.field.add(name="key", number=1, type=kinds.TYPE_STRING)
    entry.field.add(name="value", number=2, type=kinds.TYPE_INT64)
    keyed.field.add(name="values", number=1, label=kinds.LABEL_REPEATED, type_name="ValuesEntry")
    path = FOLDER / "keyed.desc"
    path.write_bytes(descriptor_pb2.FileDescriptorSet(file=[file]).SerializeToString())
    return path, message_factory.GetMessages([file], descriptor_pool.DescriptorPool())["Keyed"]


def csv_columns() -> None:
    clear()
    descriptors, keyed = _keyed_message()
    keys = MAX_CSV_COLUMNS - 2  # A row starts with its time and origin.
    packets = (packet_of(keyed(values={f"k{n % keys}": n})) for n in range(100_000))
    source = made("keyed", lambda: bundle_of(*packets))
    line = hydrate(source, "Keyed", str(OUT / "keyed.csv"), f"--descriptor_set={descriptors}")
    timed(f"100,000 rows under {MAX_CSV_COLUMNS:,} columns", once(line))
    clear()


def filters() -> None:
    def filtered(source: Path, expression: str) -> None:
        clear()
        places = "--input", source, "--output", OUT / "result.json"
        run = once(command("entities", *places, "--filter", expression))
        timed(f"`{expression}`, giving {output_bytes() / 1e6:,.0f} MB", run)

    large = inputs.frames()
    filtered(large, "reverse(sort_by(entities, &name))")
    filtered(large, "max_by(entities, &length(position_history)).name")
    # Each point is held, which brings this tree just under the limit, and is then built again.
    filtered(inputs.frames(0.5), "entities[].position_history[].{y: latitude} | reverse(@)")
