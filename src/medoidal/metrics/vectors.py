"""Euclidean, squared Euclidean, Manhattan and cosine distances between dense rows.

All four come from one kernel, which subtracts before it squares. A matrix product would be no faster, and would lose
the digits of near pairs.
"""

from typing import Any

import numpy as np

from medoidal.metrics.base import Metric, Rows, Tiles
from medoidal.metrics.numbers import as_table, largest_magnitude
from medoidal.runtime.arrays import Floats, Indices, read_only
from medoidal.runtime.compile import kernel
from medoidal.runtime.lanes import (
    PANEL_BYTES,
    absolute,
    at,
    filled,
    load_panel,
    multiply_add,
    sqrt,
    store_some,
)

# float32 rounds a coordinate by 6e-8 of its size; a search wants distances a few thousand times that.
_SINGLE_RESOLUTION = 2e-4
_SINGLE_RANGE = 1e12


class VectorMetric(Metric):
    search_dtype = np.float32
    plain_rows = True
    squares = True
    n_columns: int | None = None

    def fit(self, X: Any, *others: Any) -> Rows:
        table = as_table(X)
        magnitude = largest_magnitude(table, X)
        self.n_columns = table.shape[1]
        self.cost = 0.1 + self.n_columns / 85
        sample = table[:: len(table) // 32 + 1].astype(np.float64)
        self.centre = np.sort(sample, axis=0)[len(sample) // 2]
        self.finest = self._finest(sample - self.centre, magnitude)
        return table

    def _finest(self, centred: Floats, magnitude: float) -> float:
        if not 1 / _SINGLE_RANGE < magnitude < _SINGLE_RANGE:
            return np.inf
        sizes = np.sqrt((centred**2).sum(axis=1)) if self.squares else np.abs(centred).sum(axis=1)
        return max(_SINGLE_RESOLUTION * float(sizes.sum()) / len(sizes), 1e-16) ** self.triangle_power

    def encode(self, X: Any) -> Rows:
        table = as_table(X, self.n_columns)
        largest_magnitude(table, X)
        return table

    def prepare(self, rows: Rows, dtype: type) -> Floats:
        if dtype is np.float64:
            return read_only(np.ascontiguousarray(rows, np.float64))
        if np.can_cast(rows.dtype, np.float32):
            return read_only(np.ascontiguousarray(rows, np.float32))
        # Centring first keeps a large offset from taking up the digits.
        return read_only(np.subtract(rows, self.centre, out=np.empty(rows.shape, np.float32)))

    def fill(self, points: Floats, medoids: Floats, tiles: Tiles, out: Floats) -> None:
        panel = np.zeros((points.shape[1], PANEL_BYTES // out.itemsize), out.dtype)
        _fill(points, medoids, *tiles, self.squares, self.squares and self.triangle_power == 1, panel, out)

    def line(self, rows: Rows) -> Floats | None:
        return rows[:, 0].astype(np.float64) if rows.shape[1] == 1 else None


class Euclidean(VectorMetric):
    name = "euclidean"


class SquaredEuclidean(VectorMetric):
    name = "sqeuclidean"
    triangle_power = 2


class Manhattan(VectorMetric):
    name = "manhattan"
    squares = False


class Cosine(VectorMetric):
    """One minus the cosine. A row of zeros is at 1 from every other row, and at 0 from another row of zeros."""

    name = "cosine"
    triangle_power = 2

    def _finest(self, centred: Floats, magnitude: float) -> float:
        return _SINGLE_RESOLUTION**2

    def prepare(self, rows: Rows, dtype: type) -> Floats:
        # Between vectors of length √½, the squared distance is 1 - cos. Rows of zeros get an axis of their own.
        rows = np.ascontiguousarray(rows)
        lengths = np.sqrt(2 * np.einsum("ij,ij->i", rows, rows, dtype=np.float64))
        scaled: Floats = np.empty((len(rows), rows.shape[1] + 1), dtype)
        np.multiply(rows, (1 / np.where(lengths > 0, lengths, 1))[:, None], out=scaled[:, :-1])
        scaled[:, -1] = (lengths == 0) * np.sqrt(0.5)
        return read_only(scaled)

    def line(self, rows: Rows) -> None:
        return None


@kernel
def _fill(
    points: Floats,
    medoids: Floats,
    rows: Indices,
    row_starts: Indices,
    columns: Indices,
    column_starts: Indices,
    squares: bool,
    root: bool,
    panel: Floats,
    out: Floats,
) -> None:
    """Transpose a panel of medoids into the lanes, then run four points at a time against it, all in registers."""
    n_features, width = panel.shape
    offset = 0
    for tile in range(row_starts.size - 1):
        top, bottom = row_starts[tile], row_starts[tile + 1]
        left, right = column_starts[tile], column_starts[tile + 1]
        for column in range(left, right, width):
            count = right - column if right - column < width else width
            for lane in range(count):
                source = at(columns, column + lane) * n_features
                for feature in range(n_features):
                    panel[feature, lane] = at(medoids, source + feature)
            for r0 in range(top, bottom, 4):
                # Past the tile's end a row is repeated, and so written twice.
                r1 = r0 + (r0 + 1 < bottom)
                r2 = r1 + (r1 + 1 < bottom)
                r3 = r2 + (r2 + 1 < bottom)
                p0, p1 = at(rows, r0) * n_features, at(rows, r1) * n_features
                p2, p3 = at(rows, r2) * n_features, at(rows, r3) * n_features
                s0 = s1 = s2 = s3 = filled(load_panel(panel, 0), 0.0)
                for feature in range(n_features):
                    values = load_panel(panel, feature * width)
                    d0, d1 = values - at(points, p0 + feature), values - at(points, p1 + feature)
                    d2, d3 = values - at(points, p2 + feature), values - at(points, p3 + feature)
                    if squares:
                        s0, s1 = multiply_add(d0, d0, s0), multiply_add(d1, d1, s1)
                        s2, s3 = multiply_add(d2, d2, s2), multiply_add(d3, d3, s3)
                    else:
                        s0, s1 = s0 + absolute(d0), s1 + absolute(d1)
                        s2, s3 = s2 + absolute(d2), s3 + absolute(d3)
                if root:
                    s0, s1, s2, s3 = sqrt(s0), sqrt(s1), sqrt(s2), sqrt(s3)
                corner = offset + column - left - top * (right - left)
                store_some(out, corner + r0 * (right - left), count, s0)
                store_some(out, corner + r1 * (right - left), count, s1)
                store_some(out, corner + r2 * (right - left), count, s2)
                store_some(out, corner + r3 * (right - left), count, s3)
        offset += (bottom - top) * (right - left)
