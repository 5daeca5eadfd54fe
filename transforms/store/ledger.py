"""Which inputs a store has consumed, and how far.

The newest entries are in latest.json. Now and then all are moved to one file, so that most runs
write only a few.
"""

from __future__ import annotations

import gzip
import json
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Any, NamedTuple

from transforms.core import files
from transforms.core.sources import Cursor, Piece, Source
from transforms.store import checks, checksums
from transforms.store.manifest import LATEST, DamagedError, Manifest

MAX_RECENT = 32


class Entry(NamedTuple):
    """One input, as it was when last read. The order of the fields is part of the format."""

    number: int
    place: str
    name: str
    size: int
    modified_ns: int
    crc: int | None
    edges: int | None
    offset: int
    state: dict[str, Any] | None
    pending: int

    @property
    def cursor(self) -> Cursor:
        return Cursor(self.offset, self.state)


class Places:
    """One name for a file however its path is typed: a URL, or else its path from the store."""

    def __init__(self, store: str) -> None:
        self._store = None if files.is_url(store) else os.path.realpath(store)
        self._folders: dict[str, str] = {}

    def of(self, path: str) -> str:
        cut = path.rfind("/") + 1
        folder = self._folders.get(path[:cut])
        if folder is None:
            folder = self._folders[path[:cut]] = self._resolve(path[:cut])
        return folder + path[cut:]

    def is_gone(self, folder: str) -> bool:
        if files.is_url(folder):
            return not files.list_folder(folder)
        return not os.path.isdir(os.path.join(self._store or "", folder))

    def _resolve(self, folder: str) -> str:
        if files.is_url(folder):
            return folder
        real = os.path.realpath(folder)
        return os.path.join(os.path.relpath(real, self._store) if self._store else real, "")


def name_of(source: Source) -> str:
    return source.name or os.path.basename(source.path)


def load(store: str, manifest: Manifest | None) -> dict[int, Entry]:
    """By number."""
    if manifest is None:
        return {}
    file = manifest.ledger
    older = _load_file(store, file.path, file.md5) if file else {}
    try:
        return older | {row[0]: Entry(*row) for row in manifest.inputs}
    except (TypeError, IndexError):
        raise DamagedError(os.path.join(store, LATEST), "has no valid inputs") from None


@lru_cache(maxsize=2)
def _load_file(store: str, name: str, md5: str) -> dict[int, Entry]:
    rows = json.loads(gzip.decompress(b"".join(checks.read_checked(store, name, md5))))
    return dict(zip((row[0] for row in rows), map(Entry._make, rows), strict=True))


def to_bytes(entries: Mapping[int, Entry]) -> bytes:
    text = json.dumps(list(entries.values()), separators=(",", ":"))
    return gzip.compress(text.encode(), compresslevel=1, mtime=0)


def changes(
    store: str,
    entries: Mapping[int, Entry],
    pieces: Sequence[Piece],
    moved: Mapping[str, int],
    watermark: int,
) -> list[Entry]:
    """The entries that are new or different once `pieces` are consumed."""
    places, by_place = Places(store), {entry.place: entry for entry in entries.values()}
    ends: dict[str, Piece] = {}
    for piece in pieces:
        if piece.last or piece.source.path not in ends or not ends[piece.source.path].last:
            ends[piece.source.path] = piece
    work = []
    for path, piece in ends.items():
        old = entries[moved[path]] if path in moved else by_place.get(places.of(path))
        watermark += old is None or old.size != piece.source.size
        work.append((piece, old, old.number if old else watermark, places.of(path)))
    if any(map(files.is_url, ends)):
        with ThreadPoolExecutor(8) as pool:
            found = list(pool.map(lambda arguments: _entry(*arguments), work))
    else:
        found = [_entry(*arguments) for arguments in work]
    return [entry for entry in found if entry != entries.get(entry.number)]


def _entry(piece: Piece, old: Entry | None, number: int, place: str) -> Entry:
    source, (offset, state, *_) = piece.source, piece.end
    known = (old.size, old.crc) if old and old.offset and old.crc is not None else (0, 0)
    try:
        sums = checksums.crc(source.path, source.size, *known)
        edges = checksums.edges(source.path, source.size)
    except OSError:
        if offset:
            raise
        sums = edges = None  # The reader could not open it either, and has said so.
    facts = name_of(source), source.size, source.modified_ns, sums, edges
    return Entry(number, place, *facts, offset, json.loads(json.dumps(state)), piece.pending)
