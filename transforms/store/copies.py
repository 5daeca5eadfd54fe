"""Finding content among other content: equal files, and files that start with another's bytes."""

from __future__ import annotations

import os
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, pairwise, product
from typing import Generic, TypeVar

from transforms.capture.probes import HEAD_BYTES, Probe
from transforms.packets.fingerprints import FIRST_RUNG_BYTES, RUNG_DIGITS, Prefix

Item = TypeVar("Item")

_ADDED = re.compile(r"(\.(gz|part|partial))+$")
_HEAD_DIGITS = (HEAD_BYTES // FIRST_RUNG_BYTES).bit_length() * RUNG_DIGITS


class LadderIndex(Generic[Item]):
    """Items by how their content starts. A look-up needs only a file's head, and reads nothing."""

    def __init__(self, items: Iterable[tuple[str, Item]]) -> None:
        """Each item comes after its content's ladder."""
        self._items: dict[str, list[Item]] = defaultdict(list)
        for ladder, item in items:
            self._items[ladder[:_HEAD_DIGITS]].append(item)
        self._ladders = sorted(self._items)

    def within(self, probe: Probe) -> list[Item]:
        """The items whose content the file may start with."""
        ladder = probe.head.ladder
        starts = (ladder[:stop] for stop in range(0, len(ladder) + 1, RUNG_DIGITS))
        return [item for start in starts for item in self._items.get(start, ())]

    def around(self, probe: Probe) -> Iterator[Item]:
        """The items whose content may start with the file."""
        ladder = probe.head.ladder
        first, stop = (bisect_left(self._ladders, bound) for bound in (ladder, ladder + "g"))
        return chain.from_iterable(self._items[key] for key in self._ladders[first:stop])


def are_namesakes(one: str, other: str) -> bool:
    """Whether two paths end in the same name, apart from what was added, such as `.gz` or `-1`."""
    short, long = sorted((os.path.basename(_stem(path)) for path in (one, other)), key=len)
    return long.startswith(short) and not long[len(short) :][:1].isalnum()


def find_copies(probes: Mapping[Probe, str]) -> dict[Probe, Probe]:
    """Each file whose packets all begin another file, with that other, which is no copy itself.

    Each file comes with its path. Of equal files the first is the original. Files with no time in
    them must have the same path too, apart from an ending such as `.gz`.
    """
    ladders = sorted(probe.head.ladder for probe in probes)
    alike = {ladder for ladder, later in pairwise(ladders) if later.startswith(ladder)}
    suspects: dict[tuple[Prefix, str], list[Probe]] = defaultdict(list)
    lengths = set()
    for probe in (p for p in probes if p.head.ladder in alike and p.container):
        name = _stem(probes[probe]) if probe.is_timeless else ""
        suspects[probe.whole.whole, name].append(probe)
        lengths.add((probe.head.ladder, probe.whole.whole.length))
    index = LadderIndex(lengths)
    copies: dict[Probe, Probe] = {}
    for probe in (probe for probe in probes if lengths and probe not in copies):
        starts = probe.prefixes(index.within(probe)).values()
        for key in product(starts, ("", _stem(probes[probe]))):
            equals = suspects.pop(key, [])
            if probe in equals:
                suspects[key] = [probe]
                equals.remove(probe)
            if equals and equals[0].opening:
                copies |= dict.fromkeys(equals, probe)
    for copy, original in copies.items():
        while original in copies:
            copies[copy] = original = copies[original]
    return copies


def _stem(path: str) -> str:
    return _ADDED.sub("", path)
