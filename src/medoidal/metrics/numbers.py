"""Turn the user's table of numbers into an array, or say which cell is in the way."""

from collections.abc import Sized
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from medoidal.runtime.arrays import Array, slices
from medoidal.runtime.machine import require_memory

LARGEST = 1e150

_USE_GOWER = 'For tables with text, dates or categories, use metric="gower"; for strings, "levenshtein".'


def is_sparse(X: Any) -> bool:
    return hasattr(type(X), "tocsr")


def is_frame(X: Any) -> bool:
    return hasattr(type(X), "columns")


def column_names(frame: Any) -> list[Any]:
    return list(frame.column_names if hasattr(type(frame), "column_names") else frame.columns)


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
    if array.ndim == 1 and array.size and isinstance(array[0], list | tuple | np.ndarray):
        # A column with a vector in each cell, as tables keep embeddings.
        return as_numbers(array.tolist(), what, advice)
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
    column = column_names(X)[place[1]] if is_frame(X) else place[1]
    return f"at row {place[0]}, column {column!r}"


def as_table(X: Any, n_columns: int | None = None) -> Array:
    """Return `X` as a two-dimensional array of numbers that isn't empty. A flat list is one column."""
    if is_sparse(X):
        # New rows for a model that was fitted to dense ones.
        check_shape(X.shape, n_columns)
        require_memory(X.shape[0] * X.shape[1] * X.dtype.itemsize, "X as dense rows", "Fit the model to sparse rows.")
        X = X.toarray()
    table = _frame_numbers(X) if is_frame(X) else as_numbers(X, advice=_USE_GOWER)
    if table.ndim == 1:
        table = table[:, None]
    check_shape(table.shape, n_columns)
    return table


def _frame_numbers(X: Any) -> Array:
    """Libraries turn dates and categories into numbers unasked, so look at the columns' types first."""
    import narwhals.stable.v2 as nw

    from medoidal.metrics.columns import read_columns

    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        raise TypeError(f"X must be a pandas or Polars DataFrame, or an Arrow Table, in memory; got {type(X).__name__}")
    dtypes = set(frame.schema.values())
    plain = dtypes == {nw.Boolean()} or all(dtype.is_float() or dtype.is_integer() for dtype in dtypes)
    if plain and (table := np.asarray(X)).dtype.kind != "O":
        return table
    columns = read_columns(X)[0]
    if others := [column.name for column in columns if column.kind() not in ("numeric", "boolean", None)]:
        raise ValueError(f"X must hold numbers, but these columns don't: {others!r:.1000}. {_USE_GOWER}")
    return np.array([column.numbers("numeric") for column in columns]).T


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


def check_vector(name: str, value: Any, n_columns: int) -> Array:
    vector = as_numbers(value, name).astype(np.float64)
    if vector.shape != (n_columns,) or not 0 <= vector.min() <= vector.max() < np.inf:
        raise ValueError(
            f"{name} must hold a finite number, not negative, for each of {n_columns} columns, got {value!r:.80}"
        )
    return vector


def largest_magnitude(table: Array, X: Any = None, allow_nan: bool = False) -> float:
    """Return the largest absolute value, refusing NaN, infinity and values whose squares would overflow."""
    largest = 0.0
    for rows in slices(len(table), (1 << 17) // table.shape[1]):
        part = table[rows]
        if allow_nan:
            part = np.where(np.isnan(part), 0, part)
        magnitude = max(-float(part.min()), float(part.max()))
        if not magnitude <= LARGEST:
            row, column = np.argwhere(~(np.abs(part.astype(np.float64)) <= LARGEST))[0]
            refuse_value(part[row, column], _where(X, (rows.start + int(row), int(column))))
        largest = max(largest, magnitude)
    return largest


def refuse_value(value: float, place: str) -> NoReturn:
    if np.isnan(value):
        raise ValueError(f'X has NaN {place}. For missing values, use metric="nan_euclidean" or "gower".')
    raise ValueError(f"X has {value} {place}; values must be finite, and within ±{LARGEST:g}")
