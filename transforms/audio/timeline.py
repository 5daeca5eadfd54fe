"""Clips to transmissions: which chunks join, and when each stretch of speech began."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby, pairwise

import numpy as np

from transforms.audio.clips import Clip, totals
from transforms.audio.encodings import Radio

LATE_MS = 200
"""A chunk that is later than this starts a new transmission."""
AHEAD_MS = 1_000

# Time is counted in whole ticks, so that sums do not depend on where batches end.
# A sample is a whole number of them at every usual rate.
_TICKS_PER_MS = 705_600
_MAX_SPAN_MS = 1 << 42  # 139 years: in ticks, twice this still fits an int64


@dataclass
class Transmission:
    """A radio's chunks that play with no gap, from the packet time of the first."""

    radio: Radio
    start_ms: int
    clips: list[Clip] = field(default_factory=list)
    ticks: int = 0
    ahead: bool = False
    """Whether a chunk arrived over AHEAD_MS before the place where it plays."""

    @property
    def end_ms(self) -> int:
        return self.start_ms + (self.ticks + _TICKS_PER_MS // 2) // _TICKS_PER_MS

    def extend(self, clips: list[Clip]) -> None:
        """Adds clips that play straight after its last."""
        self.clips += clips
        for clip in clips:
            self.ticks += clip.samples * 1000 * _TICKS_PER_MS // clip.encoding.decoded_rate

    def runs(self) -> list[list[Clip]]:
        """Its clips, cut where the encoding changes."""
        return [list(run) for _, run in groupby(self.clips, lambda clip: clip.encoding)]

    def length(self, rate: int) -> int:
        """In samples at `rate`."""
        return sum(run_length(run, rate) for run in self.runs())


def run_length(run: list[Clip], rate: int) -> int:
    return run[0].encoding.scaled(sum(clip.samples for clip in run), rate)


def find_transmissions(clips: Iterable[Clip]) -> list[Transmission]:
    """Joins clips, given in input order. The result is by radio, and then in input order."""
    radios: dict[Radio, _Joiner] = {}
    for clip in clips:
        radios.setdefault(clip.radio, _Joiner()).add(clip)
    return [found for _, joiner in sorted(radios.items()) for found in joiner.transmissions]


class _Joiner:
    """Follows one radio. It loops over transmissions, never over chunks."""

    def __init__(self) -> None:
        self.transmissions: list[Transmission] = []
        self._last: tuple[int, int] | None = None  # the file and time of the latest chunk

    def add(self, clip: Clip) -> None:
        chunks = clip.read_chunks()
        rewinds = self._rewinds(chunks)
        bounds = sorted({0, *rewinds, len(chunks)})
        for part, (start, stop) in zip(clip.cut(chunks, bounds), pairwise(bounds), strict=True):
            moved = start in rewinds and self._silent_at(int(chunks["time_ms"][start]))
            self._join(part, chunks[start:stop], fresh=moved or not self.transmissions)

    def _rewinds(self, chunks: np.ndarray) -> set[int]:
        """The chunks that start a file which is older than the one before it."""
        files, times = chunks["file"], chunks["time_ms"]
        file, time = self._last or (int(files[0]), int(times[0]))
        self._last = int(files[-1]), int(times[-1])
        new_file = files != np.append(file, files[:-1])
        older = times < np.append(time, times[:-1]) - AHEAD_MS
        return set(np.flatnonzero(new_file & older).tolist())

    def _silent_at(self, time_ms: int) -> bool:
        """If not, the file's clock has started again, and placing it would garble both."""
        return not any(t.start_ms <= time_ms < t.end_ms - LATE_MS for t in self.transmissions)

    def _join(self, clip: Clip, chunks: np.ndarray, fresh: bool) -> None:
        times, rate = chunks["time_ms"], clip.encoding.decoded_rate
        base = int(times[0])
        if fresh:
            self.transmissions.append(Transmission(clip.radio, base))
        played = totals(chunks["samples"].astype(np.int64) * (1000 * _TICKS_PER_MS) // rate)
        # A chunk's lag is its packet time less all audio before it. Within a transmission,
        # a chunk is as late as its lag exceeds the first chunk's, which is the anchor.
        lags = np.clip(times - base, -_MAX_SPAN_MS, _MAX_SPAN_MS) * _TICKS_PER_MS - played[:-1]
        current = self.transmissions[-1]
        since = min(max(current.start_ms - base, -_MAX_SPAN_MS), _MAX_SPAN_MS)
        anchor = since * _TICKS_PER_MS + current.ticks
        starts = _late_chunks(lags, anchor)
        bounds = sorted({0, *starts, len(chunks)})
        earliest = np.minimum.reduceat(lags, bounds[:-1]).tolist()
        parts = clip.cut(chunks, bounds)
        for part, (start, stop), lag in zip(parts, pairwise(bounds), earliest, strict=True):
            if start in starts:
                current, anchor = Transmission(clip.radio, int(times[start])), int(lags[start])
                self.transmissions.append(current)
            current.clips.append(part)
            current.ticks += int(played[stop] - played[start])
            current.ahead |= anchor - lag > AHEAD_MS * _TICKS_PER_MS


def _late_chunks(lags: np.ndarray, anchor: int) -> set[int]:
    """The chunks that start transmissions. Each has the greatest lag so far, so bisection works."""
    peaks = np.maximum.accumulate(lags)
    starts = set()
    while (start := int(peaks.searchsorted(anchor + LATE_MS * _TICKS_PER_MS, "right"))) < len(lags):
        starts.add(start)
        anchor = int(lags[start])
    return starts
