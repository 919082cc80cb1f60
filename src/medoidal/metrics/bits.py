"""Jaccard's and Hamming's distances between binary rows, on packed bits."""

from typing import Any, NamedTuple

import numpy as np

from medoidal.metrics.base import Rows, Tiles
from medoidal.metrics.library import LibraryMetric
from medoidal.runtime.arrays import Array, Floats, Indices
from medoidal.runtime.compile import kernel
from medoidal.runtime.lanes import LANES, add_common_bits, at, filled, load, maximum, store_some


class Packed(NamedTuple):
    rows: Rows
    words: Array | None
    counts: Floats


class BitMetric(LibraryMetric):
    single_precision = True

    def fit(self, X: Any, *others: Any) -> Rows:
        rows = super().fit(X)
        if self._packs(rows[:: len(rows) // 256 + 1]):
            self.cost = 0.2 + rows.shape[1] / 1000
        return rows

    def _packs(self, rows: Rows) -> bool:
        return True

    def prepare(self, rows: Rows, dtype: type) -> Packed:
        if not self._packs(rows):
            return Packed(rows, None, np.empty(0))
        words = np.zeros((len(rows), -(-rows.shape[1] // 32)), np.uint32)
        packed = np.packbits(rows if rows.dtype.kind in "biu" else rows != 0, axis=1)
        words.view(np.uint8)[:, : packed.shape[1]] = packed
        return Packed(rows, words, np.bitwise_count(words).sum(axis=1).astype(dtype))

    def fill(self, points: Packed, medoids: Packed, tiles: Tiles, out: Floats) -> None:
        if points.words is None or medoids.words is None:
            return super().fill(points.rows, medoids.rows, tiles, out)
        panel, counts = np.zeros((points.words.shape[1], LANES), np.uint32), np.zeros(LANES, out.dtype)
        n_bits = points.rows.shape[1] if self.name == "hamming" else 0
        _fill(points.words, points.counts, medoids.words, medoids.counts, *tiles, n_bits, panel, counts, out)


class Jaccard(BitMetric):
    """As in SciPy, any value but 0 is true, and two rows of zeros are at 0."""

    name = "jaccard"


class Hamming(BitMetric):
    """The share of columns that differ. Rows with values other than 0 and 1 go to SciPy."""

    name = "hamming"

    def _packs(self, rows: Rows) -> bool:
        return rows.dtype.kind == "b" or bool(((rows == 0) | (rows == 1)).all())


@kernel
def _fill(
    points: Array,
    point_counts: Floats,
    medoids: Array,
    medoid_counts: Floats,
    rows: Indices,
    row_starts: Indices,
    columns: Indices,
    column_starts: Indices,
    n_bits: int,
    panel: Array,
    counts: Floats,
    out: Floats,
) -> None:
    """The bits that differ, over `n_bits` or, if that is 0, over the bits that either row has."""
    n_words, offset = len(panel), 0
    for tile in range(row_starts.size - 1):
        top, bottom = row_starts[tile], row_starts[tile + 1]
        left, right = column_starts[tile], column_starts[tile + 1]
        for column in range(left, right, LANES):
            for lane in range(min(right - column, LANES)):
                medoid = columns[column + lane]
                counts[lane] = medoid_counts[medoid]
                for word in range(n_words):
                    panel[word, lane] = at(medoids, medoid * n_words + word)
            theirs = load(counts, 0)
            for row in range(top, bottom):
                point, shared = at(rows, row), filled(theirs, 0.0)
                for word in range(n_words):
                    shared = add_common_bits(shared, panel, word * LANES, at(points, point * n_words + word))
                either = theirs + at(point_counts, point) - shared
                found = (either - shared) / (filled(either, n_bits) if n_bits else maximum(either, 1.0))
                store_some(out, offset + (row - top) * (right - left) + column - left, right - column, found)
        offset += (bottom - top) * (right - left)
