"""UTF-8 text to cells, with DuckDB's CSV reader."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterator
from typing import BinaryIO

import duckdb
import pyarrow as pa

from transforms.uploads import limits
from transforms.uploads.cells import BLOCK_CELLS, BLOCK_ROWS, Cells
from transforms.uploads.limits import MAX_COLUMNS, MAX_ROW_BYTES, Unreadable, check
from transforms.uploads.text import ANY_SEPARATOR

# Only the separator is left to sniff. Told nothing, DuckDB takes a header over decimal commas
# for a title, `'` for a quote and `#` for a comment.
_DIALECT = f"""all_varchar = true, header = false, skip = 0, quote = '"', escape = '"',
    comment = '', null_padding = true, parallel = false, sample_size = -1,
    max_line_size = {MAX_ROW_BYTES + 2}, buffer_size = {2 * MAX_ROW_BYTES + 4}"""
_SETTINGS = {
    "autoinstall_known_extensions": "false",
    "autoload_known_extensions": "false",
    "threads": "1",
}
_SEPARATORS = (b",", b";", b"\t", b"|")
_QUOTED = re.compile(rb'"[^"]*(?:"|$)')
_LONG_LINE = re.compile(rb"^.{%d,}" % MAX_COLUMNS, re.MULTILINE)
_MALFORMED = (
    "is not well-formed CSV. Look for a quote left open, "
    f"or a quoted cell of over {MAX_ROW_BYTES:,} bytes"
)
_FEWER_COLUMNS = "Split it into files of fewer columns"


def read_cells(text: BinaryIO, offset: int) -> Cells:
    """Reads from the header at `offset` on."""
    text.seek(offset)
    text.seek(offset + (text.read(1) == b"#"))
    with (
        tempfile.TemporaryDirectory() as folder,
        duckdb.connect(config=dict(_SETTINGS)) as database,
    ):
        path = os.path.join(folder, "upload.csv")
        with open(path, "wb") as copy:
            outline = _Outline()
            copy.writelines(outline.measured(text))
        # A query with parameters would hold its whole result, so the path is a literal.
        literal = path.replace("'", "''")
        source = f"('{literal}', {_DIALECT}{outline.separator_option()})"
        try:
            sniffed = database.sql(f"SELECT Delimiter, len(Columns) FROM sniff_csv{source}")
            ((separator, width),) = sniffed.fetchall()
            outline.check(width)
            rows = min(BLOCK_ROWS, BLOCK_CELLS // width)
            batches = database.sql(f"FROM read_csv{source}").to_arrow_reader(rows)
            return Cells.of(_checked(batches), separator)
        except duckdb.InvalidInputException:
            raise Unreadable(_MALFORMED) from None


def _checked(batches: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    try:
        yield from batches
    except OSError as error:  # Arrow passes DuckDB's errors on as this.
        if "Invalid Input Error" not in str(error):
            raise
        raise Unreadable(_MALFORMED) from None


class _Outline:
    """What can be told without parsing, so that DuckDB never meets a file far past a limit."""

    def __init__(self) -> None:
        self._header: bytes | None = None
        self._lines = 0
        self._quotes = False
        self._most = dict.fromkeys(_SEPARATORS, 0)
        """How often each occurs in one line, outside quotes. Short lines are not counted."""

    def measured(self, text: BinaryIO) -> Iterator[bytes]:
        """The rest of the text, in runs of whole lines."""
        while lines := text.read(1 << 20):
            lines += text.readline()
            self._header = lines.partition(b"\n")[0] if self._header is None else self._header
            self._lines += lines.count(b"\n") + (not lines.endswith(b"\n"))
            self._quotes |= b'"' in lines
            for line in _LONG_LINE.findall(lines):
                check(len(line), MAX_ROW_BYTES, "bytes in one row", "Shorten its longest cells")
                bare = _QUOTED.sub(b"", line)
                self._most = {mark: max(n, bare.count(mark)) for mark, n in self._most.items()}
            yield lines
        check(self._lines - 1, limits.MAX_ROWS, "lines below its header", "Split it")

    def separator_option(self) -> str:
        """Sets the header's own separator if trying another would give too many columns."""
        if max(self._most.values()) < MAX_COLUMNS:
            return ""
        separator = max(_SEPARATORS, key=_QUOTED.sub(b"", self._header or b"").count)
        check(self._most[separator] + 1, MAX_COLUMNS, "columns", _FEWER_COLUMNS)
        return f", delim = '{separator.decode()}'"

    def check(self, width: int) -> None:
        """Raises Unreadable unless the file can be read with the width that was sniffed."""
        # Where the true separator does not parse, DuckDB settles for one that is not there.
        if width == 1 and self._quotes and ANY_SEPARATOR.search((self._header or b"").decode()):
            raise Unreadable(_MALFORMED)
        check(width, MAX_COLUMNS, "columns", _FEWER_COLUMNS)
        check(width * self._lines, limits.MAX_CELLS, "cells (lines times columns)", "Split it")
