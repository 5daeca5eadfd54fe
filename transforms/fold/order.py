"""The order of entities, and of one entity's observations."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms.columns import binary

_NUMBER_MARK = 6  # Bytes before a number: the end of the text, a 1, and a 32-bit count of digits.


def natural_keys(texts: pa.Array) -> pa.Array:
    """Bytes that sort as packets.sources.natural_key does. No key is the start of another."""
    data, offsets = binary.buffers(texts)
    data, offsets = data[offsets[0] : offsets[-1]], offsets - offsets[0]
    # UTF-8 has no 0xFF, so adding one leaves zero free to end a text.
    shifted = data + np.uint8(1)
    starts, significant, ends = _numbers(data, offsets)
    steps = np.zeros(len(data) + 1, np.int8)
    padded = significant > starts
    steps[starts[padded]] += 1
    steps[significant[padded]] -= 1
    kept = np.cumsum(steps[:-1]) == 0
    widths = kept.astype(np.int64)
    widths[starts] += _NUMBER_MARK
    places = np.concatenate(([0], np.cumsum(widths)))
    spelt = np.zeros(places[-1], np.uint8)
    spelt[places[1:][kept] - 1] = shifted[kept]
    marks, digits = places[starts], ends - significant
    spelt[marks + 1] = 1
    for place, shift in enumerate((24, 16, 8, 0), 2):
        spelt[marks + place] = digits >> shift & 0xFF
    as_typed = binary.from_offsets(shifted, offsets)
    return binary.concat(binary.from_offsets(spelt, places[offsets]), b"\0\0", as_typed, b"\0")


def _numbers(data: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where each run of digits starts, where its leading zeros stop, and where it ends."""
    digit = (data >= ord("0")) & (data <= ord("9"))
    joined = np.zeros(len(data) + 1, bool)
    joined[1:-1] = digit[:-1] & digit[1:]
    joined[offsets] = False
    starts, ends = np.flatnonzero(digit & ~joined[:-1]), np.flatnonzero(digit & ~joined[1:]) + 1
    significant = starts.copy()
    if len(padded := np.flatnonzero(data[starts] == ord("0"))):
        others = np.append(np.flatnonzero(data != ord("0")), len(data))
        significant[padded] = others[np.searchsorted(others, starts[padded])]
    return starts, np.minimum(significant, ends), ends


def number_entities(key: Sequence[pa.Array]) -> tuple[pa.Array, np.ndarray]:
    """From the key's columns: the distinct keys in natural order, and each row's place in them."""
    first, *others = (_coded(column) for column in key)
    keys, entity = natural_keys(first.dictionary), codes(first)
    for column in others:
        more = natural_keys(column.dictionary)
        if len(more) == 1:
            keys = binary.concat(keys, more[0].as_py())
            continue
        pairs = pa.array(entity.astype(np.int64) * len(more) + codes(column)).dictionary_encode()
        of_keys, of_more = np.divmod(pairs.dictionary.to_numpy(), max(len(more), 1))
        keys, entity = binary.concat(keys.take(of_keys), more.take(of_more)), codes(pairs)
    order = pc.sort_indices(keys).to_numpy()
    return keys.take(order), _inverse(order)[entity]


def _coded(column: pa.Array) -> pa.DictionaryArray:
    if pa.types.is_dictionary(column.type):
        return column
    return column.cast(pa.string()).fill_null("").dictionary_encode()


def fold_order(table: pa.Table, entity: np.ndarray) -> np.ndarray:
    """Sorts rows by entity, time, origin, tick and input order. One packet's keep their order."""
    if not len(table):
        return np.empty(0, np.int64)
    time = table["time_ms"].to_numpy()
    span = int(time.max()) - int(time.min()) + 1
    if span * (int(entity.max()) + 1) < 1 << 63:
        time = time - time.min()
    else:
        span, time = len(time), np.unique(time, return_inverse=True)[1]
    key = entity.astype(np.int64) * span + time
    order = np.argsort(key, kind="stable")
    key = key[order]
    same = key[1:] == key[:-1]
    if same.any():
        tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
        rows = order[tied]
        breakers = [_sortable(table[name])[rows] for name in ("index", "source", "tick", "origin")]
        order[tied] = rows[np.lexsort([*breakers, key[tied]])]
    return order


def codes(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """A dictionary column's indexes."""
    return binary.whole(column).indices.to_numpy()


def _sortable(column: pa.ChunkedArray) -> np.ndarray:
    array = binary.whole(column)
    if not pa.types.is_dictionary(array.type):
        return array.to_numpy()
    return _inverse(pc.sort_indices(array.dictionary).to_numpy())[codes(array)]


def _inverse(order: np.ndarray) -> np.ndarray:
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order), dtype=np.int32)
    return ranks


def firsts(groups: np.ndarray) -> np.ndarray:
    """Whether each item starts a run of equal ones."""
    mask = np.ones(len(groups), bool)
    mask[1:] = groups[1:] != groups[:-1]
    return mask


def lasts(groups: np.ndarray) -> np.ndarray:
    """Whether each item ends a run of equal ones."""
    return firsts(groups[::-1])[::-1]
