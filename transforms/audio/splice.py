"""Every radio's chunks end to end, in input order."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from transforms.audio.clips import Clip, blocks, totals
from transforms.audio.playback import Player, Reader
from transforms.audio.timeline import Transmission
from transforms.columns import binary

_BLOCK_SAMPLES = 1 << 20

Runs = list[list[Clip]]
"""Each run is decoded and resampled as one stream, however others' chunks cut into it."""


def divide(transmissions: list[Transmission], rate: int) -> list[Runs]:
    """Stretches of the result that can be made side by side: as many as no state crosses."""
    runs = [run for transmission in transmissions for run in transmission.runs()]
    if any(run[0].encoding.stateful or run[0].encoding.rate != rate for run in runs):
        return [runs]
    clips = sorted((clip for run in runs for clip in run), key=lambda clip: clip.batch)
    return [[[clip] for clip in batch] for _, batch in groupby(clips, lambda clip: clip.batch)]


class _Source(NamedTuple):
    clip: Clip
    before: int
    """Decoded samples of its run that precede it."""
    reader: Reader


def splice(runs: Runs, rate: int, player: Player) -> Iterator[np.ndarray]:
    """Blocks of int16 samples."""
    batches: dict[tuple[int, ...], list[_Source]] = {}
    for run in runs:
        reader, before = Reader(player.run(run, rate)), 0
        for clip in run:
            batches.setdefault(clip.batch, []).append(_Source(clip, before, reader))
            before += clip.samples
    del reader  # A reader's buffers are freed with the last batch that it serves.
    for batch in sorted(batches):
        yield from _interleave(batches.pop(batch), rate)


def _interleave(sources: list[_Source], rate: int) -> Iterator[np.ndarray]:
    """One batch's samples. A radio's sources are in input order, as its decoder needs."""
    orders, lengths = [], []
    for clip, before, _ in sources:
        chunks = clip.read_chunks()
        orders.append(chunks["order"])
        lengths.append(np.diff(clip.encoding.scaled(before + totals(chunks["samples"]), rate)))
    owners = np.repeat(np.arange(len(sources)), [len(order) for order in orders])
    counts = np.concatenate(lengths)
    in_order = np.argsort(np.concatenate(orders), kind="stable")
    for block in blocks(counts[in_order], _BLOCK_SAMPLES):
        wanted = in_order[block]
        held = np.sort(wanted)
        shares = np.bincount(owners[held], counts[held]).astype(np.int64)
        taken = [sources[n].reader.take(shares[n]) for n in np.flatnonzero(shares)]
        if not taken:
            continue
        starts = totals(counts[held])[held.searchsorted(wanted)]
        spliced = binary.from_ranges(np.concatenate(taken), 2 * starts, 2 * counts[wanted])
        yield binary.joined(spliced).view(np.int16)
