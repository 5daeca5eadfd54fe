"""An uploaded file's bytes to UTF-8 text, and the lines of it that could be a header."""

from __future__ import annotations

import codecs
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
_NOT_TEXT = "is not text in a known encoding. Save it as CSV in UTF-8"


def write_utf8(content: pa.Buffer, sink: BinaryIO) -> None:
    """Writes the file's text with \\n for each line end, never holding much of it at once."""
    check(len(content), MAX_BYTES, "bytes", "Split it")
    try:
        sink.writelines(piece.encode() for piece in _decoded(content, _encoding(content)))
    except UnicodeError:
        raise Unreadable(_NOT_TEXT) from None


def _decoded(content: pa.Buffer, encoding: str) -> Iterator[str]:
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), True)
    for start in range(0, len(content), _STEP):
        yield decoder.decode(content[start : start + _STEP].to_pybytes())
    yield decoder.decode(b"", True)


def _encoding(content: pa.Buffer) -> str:
    """A byte order mark means UTF-16, and Windows-1252 is what is left if it reads as text."""
    head = content[:_STEP].to_pybytes()
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf_16"
    if _is_utf8(content):
        # UTF-16 with no mark is valid UTF-8 too, with a NUL for every other byte.
        if head.count(0) * 3 > len(head):
            raise Unreadable(_NOT_TEXT)
        return "utf_8_sig"
    if charset_normalizer.from_bytes(head, cp_isolation=["cp1252"]).best() is None:
        raise Unreadable(_NOT_TEXT)
    return "cp1252"


def _is_utf8(content: pa.Buffer) -> bool:
    try:
        for _ in _decoded(content, "utf_8"):
            pass
    except UnicodeError:
        return False
    return True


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
