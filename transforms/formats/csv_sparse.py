"""CSV lines whose cells are mostly empty, in memory that grows only with the filled ones."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import polars as pl
import pyarrow as pa

from transforms.columns import binary
from transforms.formats.csv_text import NEWLINE, column_cells
from transforms.formats.flatten import Leaf

_BLOCK_BYTES = 2 << 20


class SparseLines:
    """The lines that csv_text.write would give, under a header of two columns or more."""

    def __init__(
        self,
        shapes: Iterable[tuple[Sequence[Leaf], np.ndarray]],
        length: int,
        header: Sequence[str],
        raw_text: bool,
    ) -> None:
        """Each shape is its leaves, and the line of each of its rows."""
        self._length, self._blank = length, b"," * (len(header) - 1) + NEWLINE
        numbers = {name: n for n, name in enumerate(header)}
        texts, places = [pa.array([], pa.large_binary())], [np.empty(0, np.int64)]
        for leaves, lines in shapes:
            for leaf in {leaf.name: leaf for leaf in leaves}.values():
                own = lines if leaf.rows is None else lines[leaf.rows]
                texts.append(_text(leaf.values, raw_text))
                places.append(own.astype(np.int64) * len(self._blank) + numbers[leaf.name])
        # A cell's place is where it would start if all cells were empty.
        self._texts, self._places = pa.concat_arrays(texts), np.concatenate(places)
        self.size = length * len(self._blank) + len(binary.joined(self._texts))

    def __iter__(self) -> Iterator[memoryview]:
        order = np.argsort(self._places, kind="stable")
        step = max(_BLOCK_BYTES * self._length // self.size, 1)
        for first in range(0, self._length, step):
            blank = np.frombuffer(self._blank * min(step, self._length - first), np.uint8)
            start = first * len(self._blank)
            low, high = np.searchsorted(self._places, [start, start + len(blank)], sorter=order)
            cuts = np.concatenate(([0], self._places[order[low:high]] - start))
            cells = self._texts.take(order[low:high])
            yield binary.joined(binary.concat(binary.from_offsets(blank, cuts), cells)).data
            yield blank[cuts[-1] :].data


def _text(values: pa.Array, raw_text: bool) -> pa.Array:
    cells = column_cells(values, raw_text)
    if isinstance(cells, str):
        return pa.repeat(pa.scalar(cells.encode(), pa.large_binary()), len(values))
    text = cells.cast(pl.String).to_arrow(compat_level=pl.CompatLevel.oldest())
    return text.fill_null("").cast(pa.large_binary())
