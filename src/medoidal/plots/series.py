"""Time series under their medoids."""

import math
from typing import Any, Self

import numpy as np
from matplotlib.collections import LineCollection

from medoidal.analysis.fitted import Fitted
from medoidal.metrics.numbers import as_numbers
from medoidal.plots.style import INK, Display, cluster_colours, sample_note
from medoidal.runtime.arrays import Floats, group

_MOST_LINES = 1500
_MOST_A_CLUSTER = 60


class SeriesDisplay(Display):
    """A panel for each cluster, all on one scale: some of its series in colour, and its medoid over them in black."""

    def __init__(self, fitted: Fitted, series: Any, channel: int = 0) -> None:
        series = series.to_numpy() if hasattr(series, "to_numpy") else series
        if len(series) != len(fitted.labels):
            raise ValueError(f"Expected a series for each of {len(fitted.labels)} rows, got {len(series)}")
        rng, count = np.random.default_rng(0), int(np.clip(_MOST_LINES // fitted.k, 3, _MOST_A_CLUSTER))
        order, starts = group(fitted.labels, fitted.k)
        drawn = [rng.choice(rows, min(count, len(rows)), replace=False) for rows in np.split(order, starts[1:-1])]
        self.members = [[_values(series, row, channel) for row in rows] for rows in drawn]
        self.medoids, self.sizes = [_values(series, row, channel) for row in fitted.medoids], fitted.sizes
        self._n_columns = math.ceil(math.sqrt(fitted.k * 0.8))
        self._n_rows = math.ceil(fitted.k / self._n_columns)

    @classmethod
    def from_estimator(cls, fit: Any, X: Any, *, series: Any = None, channel: int = 0, ax: Any = None) -> Self:
        """Draw the rows of `X` or, as after a precomputed matrix, `series`. Of several variables, draw `channel`."""
        return cls(Fitted.of(fit, X), X if series is None else series, channel).plot(ax)

    def size(self) -> tuple[float, float]:
        return float(np.clip(2.6 * self._n_columns, 7, 13)), float(np.clip(1.8 * self._n_rows, 3.5, 11))

    def _draw(self, ax: Any) -> None:
        # The panels share one Axes: a hundred of their own would take seconds to lay out.
        lines = [*self.medoids, *(line for members in self.members for line in members)]
        low, high = np.nanmin(np.concatenate(lines)), np.nanmax(np.concatenate(lines))
        length, k = max(map(len, lines)), len(self.medoids)

        def place(cluster: int, values: Floats) -> Floats:
            row, column = divmod(cluster, self._n_columns)
            x, y = np.arange(len(values)) / max(length - 1, 1), (values - low) / ((high - low) or 1)
            return np.column_stack((column + 0.04 + 0.92 * x, 0.75 * y - row))

        counts = [len(members) for members in self.members]
        faint = [place(cluster, line) for cluster, members in enumerate(self.members) for line in members]
        colours = list(cluster_colours(k).repeat(counts))
        ax.add_collection(LineCollection(faint, colors=colours, linewidths=0.7, alpha=0.4, rasterized=True))
        bold = [place(cluster, line) for cluster, line in enumerate(self.medoids)]
        ax.add_collection(LineCollection(bold, colors=INK, linewidths=1.6 if k <= 30 else 0.9))
        for cluster, size in enumerate(self.sizes):
            row, column = divmod(cluster, self._n_columns)
            title = f"{cluster}  (n = {size:,})"
            ax.text(column + 0.04, 0.77 - row, title, size=9 if k <= 30 else 7, va="bottom", in_layout=False)
        ticks = (np.array([0, 0.75]) - np.arange(self._n_rows)[:, None]).ravel()
        ax.set_yticks(ticks, [f"{low:.3g}", f"{high:.3g}"] * self._n_rows, size=7)
        ax.set(xlim=(0, self._n_columns), ylim=(0.95 - self._n_rows, 0.95), xticks=[])
        ax.set_xlabel(f"steps 0 to {length - 1:,} in each panel")
        ax.spines[:].set_visible(False)
        ax.set_title(f"Series under their medoids{sample_note(sum(counts), self.sizes.sum())}", loc="left")


def _values(series: Any, row: int, channel: int) -> Floats:
    values = as_numbers(series[row], f"Series {row}")
    if values.ndim not in (1, 2):
        raise ValueError(f"Series {row} must be steps, or steps by channels, but has shape {values.shape}")
    values = values.reshape(len(values), -1)
    if not 0 <= channel < values.shape[1]:
        raise ValueError(f"channel must be in the range 0..{values.shape[1] - 1}, got {channel!r}")
    return values[:, channel].astype(np.float64)
