"""Gives fingerprints to the ledger entries of format 1, which have only a size and one CRC.

An entry gains one from the first file that is found to hold its bytes, under whatever name.
"""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator

from transforms.capture.probes import Probe
from transforms.packets.sources import Cursor
from transforms.store.ledger import Entry

_MAY_HAVE_GROWN = 64
"""Only this many of the newest files are looked for at the start of a longer file of another
name. Each such comparison has one chance in 2^32 of a false match."""


class OldEntries:
    """The entries that still lack a fingerprint."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._left = {entry.number: entry for entry in entries if entry.is_format_1}
        self._by_place = {entry.place: entry for entry in self._left.values()}
        self._by_size: dict[int, list[Entry]] = defaultdict(list)
        for entry in self._left.values():
            for size in {entry.size, entry.offset} if entry.zipped else {entry.size}:
                self._by_size[size].append(entry)
        self._newest = heapq.nlargest(
            _MAY_HAVE_GROWN, self._left.values(), key=lambda entry: entry.modified_ns
        )

    def __bool__(self) -> bool:
        return bool(self._left)

    def at(self, place: str, probe: Probe) -> list[Entry]:
        """The entry of this place with its fingerprint, if the file still holds its bytes."""
        return self._upgrade(probe, [self._by_place[place]] if place in self._by_place else [])

    def anywhere(self, probe: Probe) -> list[Entry]:
        """Like `at`, for the entries of all places."""
        sizes = {probe.source.size, probe.whole.whole.length if probe.zipped else 0}
        sized = (entry for size in sizes for entry in self._by_size.get(size, ()))
        return self._upgrade(probe, [*sized, *self._newest])

    def _upgrade(self, probe: Probe, candidates: list[Entry]) -> list[Entry]:
        left = {entry.number: entry for entry in candidates if entry.number in self._left}
        upgraded = []
        for entry in _held(probe, list(left.values())):
            found = probe.fingerprint(entry.offset)
            if found.whole.length == entry.offset:
                opening = probe.opening
                opening = opening if opening and opening.prefix.length <= entry.offset else None
                upgraded.append(entry.read_to(Cursor(entry.offset, entry.state, found), opening))
                del self._left[entry.number]
        return upgraded


def _held(probe: Probe, entries: list[Entry]) -> Iterator[Entry]:
    """The entries whose bytes the file starts with."""
    plain = probe.prefixes(entry.size for entry in entries if not entry.zipped)
    stored = {}
    if probe.zipped:
        stored = probe.stored_prefixes(entry.size for entry in entries if entry.zipped)
    for entry in entries:
        found = (stored if entry.zipped else plain).get(entry.size)
        if (found and found.crc >> 32 == entry.crc) or _is_unzipped(probe, entry):
            yield entry


def _is_unzipped(probe: Probe, entry: Entry) -> bool:
    """The CRC is of the zipped bytes, so only the length and the time, kept by gunzip, tell."""
    unzipped = entry.zipped and not probe.zipped
    return unzipped and (probe.source.size, probe.source.modified_ns) == (
        entry.offset,
        entry.modified_ns,
    )
