"""Turn the user's table of numbers into an array, or say which cell is in the way."""

from collections.abc import Sized
from numbers import Real
from typing import Any

import numpy as np

from medoidal.runtime.arrays import Array, slices


def as_numbers(X: Any, what: str = "X", advice: str = "") -> Array:
    """Return `X` as an array of real numbers, in its own type and without a copy where it is one already."""
    if np.ma.isMaskedArray(X) and np.ma.is_masked(X):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    try:
        array = np.asarray(X)
    except ValueError:
        raise ValueError(describe_ragged(X, what)) from None
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {what} has type {array.dtype}")
    if array.dtype.kind in "biuf":
        return array
    if array.ndim == 0:
        raise TypeError(f"{what} must be an array of numbers, got {type(X).__name__}")
    # Beside one word, NumPy turns a list's numbers into text too.
    cells = np.asarray(X, dtype=object) if array.dtype.kind in "US" else array
    for place, cell in np.ndenumerate(cells):
        if isinstance(cell, str | bytes) or array.dtype.kind in "mM":
            raise ValueError(f"{what} must hold numbers, but has {cell!r} {_where(X, place)}. {advice}".strip())
        try:
            float(np.nan if cell is None else cell)
        except (TypeError, ValueError) as error:
            raise TypeError(f"{what} must hold numbers, but has {cell!r} {_where(X, place)}: {error}") from None
    return cells.astype(np.float64)


def describe_ragged(X: Any, what: str) -> str:
    lengths = [len(row) if isinstance(row, Sized) else 1 for row in X]
    for row, length in enumerate(lengths):
        if length != lengths[0]:
            return f"{what} is ragged: row {row} has {length} values, but row 0 has {lengths[0]}"
    return f"{what} is ragged: some of its cells hold several values"


def _where(X: Any, place: tuple[int, ...]) -> str:
    if len(place) < 2:
        return f"at row {place[0]}"
    column = list(X.columns)[place[1]] if hasattr(X, "columns") else place[1]
    return f"at row {place[0]}, column {column!r}"


def as_table(X: Any, n_columns: int | None = None) -> Array:
    """Return `X` as a two-dimensional array of numbers that isn't empty. A flat list is one column."""
    table = as_numbers(X, advice='For tables with text, dates or categories, use metric="gower".')
    if table.ndim == 1:
        table = table[:, None]
    check_shape(table.shape, n_columns)
    return table


def check_shape(shape: tuple[int, ...], n_columns: int | None = None) -> None:
    if len(shape) != 2:
        raise ValueError(f"X must have two dimensions, rows by columns, but has shape {shape}")
    if 0 in shape:
        missing = "feature(s)" if shape[0] else "sample(s)"
        raise ValueError(f"X is empty: it has 0 {missing} (shape={shape}) while a minimum of 1 is required.")
    if n_columns is not None and shape[1] != n_columns:
        raise ValueError(f"X has {shape[1]} features, but KMedoids is expecting {n_columns} features as input.")


def check_parameter(name: str, value: Any, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise ValueError(f"The metric's parameter {name!r} must be a number from {low:g} to {high:g}, got {value!r}")
    return float(value)


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"The metric's parameter {name!r} must be True or False, got {value!r}")
    return bool(value)


def largest_magnitude(table: Array, X: Any = None, limit: float = 1e150) -> float:
    """Return the largest absolute value, refusing NaN, infinity and values whose squares would overflow."""
    largest = 0.0
    for rows in slices(len(table), (1 << 17) // table.shape[1]):
        part = table[rows]
        magnitude = max(-float(part.min()), float(part.max()))
        if not magnitude <= limit:
            row, column = np.argwhere(~(np.abs(part.astype(np.float64)) <= limit))[0]
            place = _where(X, (rows.start + int(row), int(column)))
            if np.isnan(part[row, column]):
                raise ValueError(f'X has NaN {place}. For missing values, use metric="nan_euclidean" or "gower".')
            raise ValueError(f"X has {part[row, column]} {place}; values must be finite, and within ±{limit:g}")
        largest = max(largest, magnitude)
    return largest
