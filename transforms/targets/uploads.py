"""FolderUploadData: the rows of all uploaded time series, merged."""

from __future__ import annotations

import copy
import json
from collections.abc import Iterator, Sequence
from pathlib import PureWindowsPath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms.config.nodes import HydrateConfig
from transforms.core.binary import buffers, whole
from transforms.core.errors import SimhydrateError
from transforms.core.packets import PacketBatch, SchemaSpec
from transforms.core.rows import Rows, Shape, Target
from transforms.core.tally import Tally
from transforms.targets.payloads import PayloadTarget, envelope, unnest
from transforms.uploads import records as stored
from transforms.uploads.cells import column_of, split_cells
from transforms.uploads.limits import Unreadable
from transforms.uploads.names import SOURCE_FILE, identity, union
from transforms.uploads.series import read_series
from transforms.uploads.times import AmbiguousDates

_CSV_ENDINGS = (".csv", ".tsv")


class UploadTarget(PayloadTarget):
    """A record is one row of one file. For `bin`, it is a whole upload."""

    key = "folder_upload_data"
    fixed_columns = True

    def __init__(self, config: HydrateConfig, schema: SchemaSpec) -> None:
        super().__init__(config, schema, config.target_proto_type)
        self.sort_by = () if self._verbatim else ("microseconds",)
        self._time_column = config.time_column
        self._date_order = config.date_order
        self._headers: dict[int, list[str]] = {}
        self._columns: list[str] = []

    def select(self, batch: PacketBatch, tally: Tally) -> pa.Table:
        packets = self._packets(batch, tally)
        if self._verbatim:
            return envelope(packets)
        files, packet_of = unnest(self._decode(packets, "files")["files"])
        tables = [stored.BLOCKS.empty_table()]
        paths = pc.struct_field(files, "relative_path").fill_null("").to_pylist()
        data, offsets = buffers(pc.struct_field(files, "content"))
        for n, (path, packet) in enumerate(zip(paths, packet_of, strict=True)):
            content = pa.py_buffer(data[offsets[n] : offsets[n + 1]])
            try:
                tables += self._read(path, content, tally)
            except AmbiguousDates as error:
                remedy = "Set dateOrder (--date_order) to dmy or mdy."
                tally.errors.append(SimhydrateError(f"Uploaded file {path}: {error}. {remedy}"))
            except Unreadable as error:
                reason = f"Uploaded file {path} {error}."
                where = packets.slice(packet, 1).drop_columns("payload")
                tally.rejects += batch.rejects(
                    where.append_column("payload", [[content.to_pybytes()]]), [reason]
                )
                tally.warnings[reason] += 1
        return pa.concat_tables(tables)

    def _read(self, path: str, content: pa.Buffer, tally: Tally) -> list[pa.Table]:
        name = PureWindowsPath(path).name.lower()  # which takes either kind of slash
        if name.startswith(".") or not name.endswith(_CSV_ENDINGS):
            tally.passed_over[f"uploaded file {path} (not CSV)"] += 1
            return []
        series = read_series(content, self._time_column, self._date_order)
        if series is None or not len(series.table):
            empty = series is not None or not content.to_pybytes().strip()
            why = "no rows" if empty else "no column of times; timeColumn can name one"
            tally.passed_over[f"uploaded file {path} ({why})"] += 1
            return []
        tally.warnings.update(f"Uploaded file {path} {remark}." for remark in series.remarks)
        return list(stored.pack(path, series))

    def unpack(self, selected: pa.Table) -> Iterator[pa.Table]:
        return super().unpack(selected) if self._verbatim else stored.unpack(selected)

    def names(self, selected: pa.Table) -> list[str]:
        """The files' headers, each as a JSON array."""
        return [] if self._verbatim else pc.unique(selected["header"]).to_pylist()

    def knowing(self, names: Sequence[str]) -> Target:
        informed = copy.copy(self)
        informed._headers = {stored.header_id(text): json.loads(text) for text in names}
        informed._columns = union(name for header in informed._headers.values() for name in header)
        return informed

    def schema(self, table: str = "") -> pa.Schema:
        return pa.schema((name, pa.string()) for name in (SOURCE_FILE, *self._columns))

    def least_row_bytes(self) -> int:
        return 1 + sum(len(name) + 16 for name in self._columns)

    def rows(self, records: pa.Table, first: int) -> Rows:
        if not len(records):
            return Rows.of(self.schema().empty_table())
        numbers, shapes = records["header"].to_numpy(), []
        for number in np.unique(numbers).tolist():
            positions = np.flatnonzero(numbers == number)
            table = self._widened(records.take(positions), self._headers[number])
            shapes.append(Shape(table, positions))
        return Rows(shapes)

    def _widened(self, records: pa.Table, header: list[str]) -> pa.Table:
        """Records that share a header, as rows with the columns of all files."""
        cells = split_cells(whole(records["cells"]))
        own = {identity(name): column_of(cells, n, len(header)) for n, name in enumerate(header)}
        absent = pa.nulls(len(records), pa.string())
        widened = {name: own.get(identity(name), absent) for name in self._columns}
        return pa.table({SOURCE_FILE: records[SOURCE_FILE], **widened})
