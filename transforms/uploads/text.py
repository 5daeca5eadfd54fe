"""An uploaded file's bytes to UTF-8 text, and the lines of it that could be a header."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from typing import BinaryIO

import charset_normalizer
import pyarrow as pa

from transforms.uploads import names
from transforms.uploads.limits import MAX_BYTES, MAX_COLUMNS, MAX_ROW_BYTES, Unreadable, check

MAX_TITLE_LINES = 200
ANY_SEPARATOR = re.compile(r"[,;\t|]")

_STEP = 1 << 20
_DATE_OR_CLOCK = re.compile(r"[0-9][-/.][0-9]+[-/.][0-9]|[0-9]:[0-9]{2}")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def write_utf8(content: pa.Buffer, sink: BinaryIO) -> None:
    """Writes the file's text with \\n for each line end."""
    check(len(content), MAX_BYTES, "bytes", "Split it")
    found = charset_normalizer.from_bytes(content.to_pybytes(), cp_isolation=_ENCODINGS).best()
    if found is None:
        raise Unreadable("is not text in a known encoding. Save it as CSV in UTF-8")
    text, lines = str(found), io.IncrementalNewlineDecoder(None, translate=True)
    for start in range(0, len(text), _STEP):
        sink.write(lines.decode(text[start : start + _STEP], start + _STEP >= len(text)).encode())


def header_offsets(text: BinaryIO, time_column: str | None) -> Iterator[int]:
    """Where the lines start that could be the header. Titles and export details may precede it."""
    start = 0
    for _ in range(MAX_TITLE_LINES):
        text.seek(start)
        line = text.readline(MAX_ROW_BYTES).decode(errors="ignore")
        end = text.tell()
        if is_header(ANY_SEPARATOR.split(line, 4 * MAX_COLUMNS), time_column):
            yield start
        start = end


def is_header(cells: list[str], time_column: str | None) -> bool:
    """Whether a row names a time, and does not give one as `Date,2026-03-01` does."""
    spelt = [names.spell(cell.strip().strip('"#')) for cell in cells]
    gives_time = any(_DATE_OR_CLOCK.search(cell) for cell in cells)
    return bool(names.time_columns(spelt, time_column)) and not gives_time
