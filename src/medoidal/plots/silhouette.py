"""The silhouette plot."""

from typing import Any, Self

import numpy as np
from matplotlib.collections import PolyCollection

from medoidal.analysis.fitted import Fitted
from medoidal.plots.style import INK, Display, cluster_colours, sample_note
from medoidal.runtime.arrays import group

_STEPS = 200


class SilhouetteDisplay(Display):
    """Each cluster's rows as bars, from the best placed to the worst. Left of zero, a row is nearer another cluster."""

    def __init__(self, fitted: Fitted) -> None:
        if fitted.k < 2:
            raise ValueError("The silhouette needs two or more clusters")
        self.scores, self.labels = fitted.scores, fitted.labels[fitted.scores.rows]
        self.sizes, self.means, self.mean = fitted.sizes, fitted.cluster_silhouettes, fitted.silhouette

    @classmethod
    def from_estimator(cls, fit: Any, X: Any, *, sample_weight: Any = None, ax: Any = None) -> Self:
        """`fit` is a fitted `KMedoids` or a `Clustering`, and `X` the data that it was fitted to."""
        return cls(Fitted.of(fit, X, sample_weight)).plot(ax)

    def size(self) -> tuple[float, float]:
        return 7.0, float(np.clip(0.14 * len(self.sizes) + 3, 4.5, 12))

    def _draw(self, ax: Any) -> None:
        k, widths, weights = len(self.sizes), self.scores.widths[0], self.scores.weights
        order, starts = group(self.labels, k)
        shares = np.bincount(self.labels, weights, k) / weights.sum()
        heights, gap = np.maximum(shares, min(0.2 / k, 0.01)), min(0.3 / k, 0.03)
        tops = np.concatenate(([0], np.cumsum(heights + gap)))[:-1]
        outlines = []
        for rows, top, height in zip(np.split(order, starts[1:-1]), tops, heights, strict=True):
            rows = rows[weights[rows] > 0]
            rows = rows[np.argsort(-widths[rows])]
            edges = np.append(0, np.cumsum(weights[rows])) / (weights[rows].sum() or 1)
            # More bars than this would be thinner than a pixel. The best and the worst row stay.
            bars = np.unique(np.linspace(0, len(rows) - 1, min(len(rows), _STEPS)).round().astype(np.intp))
            y = top + height * np.append(edges[bars], 1).repeat(2)
            outlines.append(np.column_stack((np.pad(widths[rows[bars]].repeat(2), 1), y)))
        ax.add_collection(PolyCollection(outlines, facecolors=cluster_colours(k), linewidths=0))
        ax.axvline(0, color=INK, linewidth=0.6)
        ax.axvline(self.mean, color=INK, linewidth=1, linestyle="--")

        middles, bottom = tops + heights / 2, tops[-1] + heights[-1] + gap
        # As many clusters are named as have room for a line of text.
        n_lines, named = 7 * ax.get_position().height * ax.figure.bbox.height / ax.figure.dpi, [0]
        for cluster in range(1, k):
            if middles[cluster] - middles[named[-1]] > bottom / n_lines:
                named.append(cluster)
        ax.set_yticks(middles[named], [f"{c}  (n = {self.sizes[c]:,}; {self.means[c]:.2f})" for c in named], size=8)
        ax.set(xlim=(min(widths.min(), 0) - 0.02, 1), ylim=(bottom, -gap), xlabel="silhouette")
        ax.set_ylabel("cluster (rows; mean silhouette)")
        ax.set_title(f"Mean silhouette {self.mean:.2f}{sample_note(len(widths), self.sizes.sum())}", loc="left")
