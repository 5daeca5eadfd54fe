"""Follows length-prefixed records many at a time, with the result of a one-by-one walk.

A container guesses where records start, from bytes that its headers share. A guess is only used
once the walk arrives at it, and then so is the whole run of guesses that each end where the next
starts. A wrong or missing guess therefore costs time, and nothing else.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable

import numpy as np

MIN_GUESS_BYTES = 1 << 14
"""In less data than this, a walk in Python is quicker."""

_CACHED_PAIRS = 1 << 17

NO_PLACES = np.empty(0, np.int64)


def find_pairs(data: np.ndarray, pair: bytes, spacing: int) -> np.ndarray:
    """Where the two bytes occur. Nowhere, if that is twice in every `spacing` bytes or more."""
    value, room = int.from_bytes(pair, "little"), 2 * len(data) / spacing
    # As 16-bit numbers, from even places and from odd ones, each byte is compared once.
    halves = [data[n : n + (len(data) - n) // 2 * 2].view("<u2") for n in (0, 1)]
    hits, found = np.empty((2, _CACHED_PAIRS), bool), [NO_PLACES]
    for start in range(0, len(halves[0]), _CACHED_PAIRS):
        for half, own in zip(halves, hits, strict=True):
            pairs = half[start : start + _CACHED_PAIRS]
            np.equal(pairs, value, out=own[: len(pairs)])
            own[len(pairs) :] = False
        places = np.flatnonzero(hits)
        if (room := room - len(places)) < 0:
            return NO_PLACES
        odd = places >= _CACHED_PAIRS
        places = 2 * (places + start) - odd * (2 * _CACHED_PAIRS - 1)
        found.append(np.sort(places, kind="stable"))
    return np.concatenate(found)


class Chain:
    """`measure(start)` is a record's end, or 0 for anything else. Guesses must agree with it."""

    def __init__(
        self,
        measure: Callable[[int], int],
        starts: np.ndarray = NO_PLACES,
        ends: np.ndarray = NO_PLACES,
    ) -> None:
        self._measure = measure
        self._starts = starts
        # Views give plain ints, and bisect searches them faster than numpy does for one value.
        self._guesses = starts.data
        self._ends = ends.data
        breaks = np.flatnonzero(ends[:-1] != starts[1:]).tolist() if len(starts) else []
        self._run_ends = [*breaks, len(starts) - 1]

    def follow(self, at: int, stop: int | None = None) -> tuple[np.ndarray, int]:
        """The starts of the records from `at` on and before `stop`, and where they end."""
        guesses, measure = self._guesses, self._measure
        runs: list[np.ndarray] = []
        singles: list[int] = []
        n, upcoming = 0, -1.0
        most = (len(guesses) if stop is None else bisect_left(guesses, stop)) - 1
        while stop is None or at < stop:
            if at > upcoming:
                n = bisect_left(guesses, at, n)
                upcoming = guesses[n] if n < len(guesses) else np.inf
            if at == upcoming:
                last = min(self._run_ends[bisect_left(self._run_ends, n)], most)
                runs.append(self._starts[n : last + 1])
                at = self._ends[last]
            elif end := measure(at):
                singles.append(at)
                at = end
            else:
                break
        starts = np.array(singles, np.int64)
        if not runs:
            return starts, at
        joined = np.concatenate([*runs, starts])
        return np.sort(joined, kind="stable") if singles else joined, at
