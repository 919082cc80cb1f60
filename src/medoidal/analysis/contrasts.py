"""The columns that set each cluster apart: how far its mean lies from that of all rows, in standard deviations.

A category counts as a column of zeros and ones, so its mean is a share.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from medoidal.analysis.fitted import cluster_means
from medoidal.runtime.arrays import Array, Floats, Indices

# The rarer values of a column are left out: a name or an id would otherwise bring one for each row.
_MOST_LEVELS = 200
_LEAST_EFFECT = 0.2


class Contrast(NamedTuple):
    column: str
    level: str | None
    """The category, if the column holds categories."""
    means: Floats
    """For each cluster. Dates are in seconds since 1970."""
    overall: float
    effects: Floats
    is_date: bool = False

    @property
    def name(self) -> str:
        return self.column if self.level is None else f"{self.column} = {self.level}"

    def format(self, value: float) -> str:
        if np.isnan(value):
            return "–"
        if self.level is not None:
            return f"{value:.0%}"
        if self.is_date:
            return str(np.datetime64(round(value), "s").astype("datetime64[D]"))
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.3g}"

    def describe(self, cluster: int) -> str:
        up = self.effects[cluster] > 0
        direction = "" if self.level is not None else (("low ", "high "), ("early ", "late "))[self.is_date][int(up)]
        return f"{direction}{self.name} ({self.format(self.means[cluster])} vs {self.format(self.overall)})"


def contrasts_of(table: Any, labels: Indices, weights: Floats, k: int) -> list[Contrast]:
    """Compare the clusters in each column of a data frame, an array or a sparse matrix. Other data has no columns."""
    frame = nw.from_native(table, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame) and not hasattr(table, "tocsr"):
        frame = _as_matrix(table)
    if frame is None:
        return []
    if frame.shape[0] != len(labels):
        raise ValueError(f"The table must have the {len(labels)} rows that were clustered, but has {frame.shape[0]}")
    if isinstance(frame, nw.DataFrame):
        return [found for series in frame.iter_columns() for found in _series(series, labels, weights, k)]
    if hasattr(frame, "tocsr"):
        return _sparse(frame, labels, weights, k)
    return [_numbers(f"x{index}", column, labels, weights, k) for index, column in enumerate(frame.T)]


def distinctive(contrasts: list[Contrast], k: int, count: int = 3) -> list[list[Contrast]]:
    """For each cluster its strongest contrasts, one a column. A category is named only where it is frequent."""
    strengths = np.array([abs(each.effects) if each.level is None else each.effects for each in contrasts])
    chosen: list[dict[str, Contrast]] = [{} for _ in range(k)]
    for best, strength in zip(chosen, strengths.reshape(-1, k).T, strict=True):
        for index in np.argsort(-strength, kind="stable"):
            if len(best) == count or strength[index] < _LEAST_EFFECT:
                break
            best.setdefault(contrasts[index].column, contrasts[index])
    return [list(best.values()) for best in chosen]


def _as_matrix(table: Any) -> Array | None:
    try:
        matrix = np.asarray(table) if not isinstance(next(iter(table)), str) else np.empty(0, object)
    except ValueError:
        return None
    return matrix.reshape(len(matrix), -1) if matrix.dtype.kind in "biuf" and matrix.ndim <= 2 else None


def _effects(means: Floats, overall: Any, variance: Any) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.nan_to_num((means - overall) / np.sqrt(variance), nan=0, posinf=0, neginf=0)


def _numbers(name: str, column: Array, labels: Indices, weights: Floats, k: int) -> Contrast:
    values = column.astype(np.float64)
    if not (known := np.isfinite(values)).all():
        values, labels, weights = values[known], labels[known], weights[known]
    if not weights.any():
        return Contrast(name, None, np.full(k, np.nan), np.nan, np.zeros(k))
    # Measured from one of its values, a constant column is exactly zero, and rounding makes no contrast of it.
    origin = values[weights.argmax()]
    values -= origin
    means, overall = cluster_means(values, labels, weights, k), np.average(values, weights=weights)
    variance = np.average((values - overall) ** 2, weights=weights)
    return Contrast(name, None, means + origin, overall + origin, _effects(means, overall, variance))


def _series(series: Any, labels: Indices, weights: Floats, k: int) -> Iterator[Contrast]:
    name, dtype = str(series.name), series.dtype
    if dtype.is_numeric():
        yield _numbers(name, series.cast(nw.Float64).to_numpy(), labels, weights, k)
    elif dtype in (nw.Date, nw.Datetime):
        seconds = series.dt.timestamp("ms").cast(nw.Float64).to_numpy() / 1000
        yield _numbers(name, seconds, labels, weights, k)._replace(is_date=True)
    elif dtype == nw.Duration:
        yield _numbers(name, series.dt.total_milliseconds().cast(nw.Float64).to_numpy() / 1000, labels, weights, k)
    elif dtype in (nw.String, nw.Categorical, nw.Enum, nw.Boolean, nw.Object):
        known = ~series.is_null().to_numpy().astype(np.bool_)
        if known.any():
            yield from _levels(name, series.drop_nulls().cast(nw.String), labels[known], weights[known], k)


def _levels(name: str, texts: Any, labels: Indices, weights: Floats, k: int) -> Iterator[Contrast]:
    counts = texts.alias("level").value_counts(name="count").sort("count", "level", descending=[True, False])
    levels = counts["level"].head(_MOST_LEVELS).to_list()
    width = len(levels) + 1
    codes = texts.replace_strict(levels, list(range(len(levels))), default=len(levels), return_dtype=nw.Int64)
    totals = np.bincount(labels * width + codes.to_numpy(), weights, k * width).reshape(k, width)
    with np.errstate(invalid="ignore"):
        shares, overall = totals.T / totals.sum(axis=1), totals.sum(axis=0) / totals.sum()
    for level, means, share in zip(levels, shares, overall, strict=False):
        yield Contrast(name, level, means, share, _effects(means, share, share * (1 - share)))


def _sparse(matrix: Any, labels: Indices, weights: Floats, k: int) -> list[Contrast]:
    """Only the few columns that lead in some cluster: a vocabulary may have millions."""
    from scipy import sparse

    rows, total = sparse.csr_array(matrix, dtype=np.float64), weights.sum()
    overall = weights @ rows / total
    variance = np.maximum(weights @ rows.power(2) / total - overall**2, 0)
    shares = weights / np.maximum(np.bincount(labels, weights, k), 1e-300)[labels]
    means = sparse.csr_array((shares, (labels, np.arange(len(labels)))), (k, len(labels))) @ rows
    leading = [np.argsort(-abs(_effects(means[[c]].toarray()[0], overall, variance)))[:12] for c in range(k)]
    columns = np.unique(leading)
    return [
        Contrast(f"x{column}", None, values, overall[column], _effects(values, overall[column], variance[column]))
        for column, values in zip(columns, means[:, columns].toarray().T, strict=True)
    ]
