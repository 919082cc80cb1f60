"""The map of the clusters."""

from typing import Any, Self

import numpy as np
from matplotlib.patheffects import withStroke

from medoidal.analysis.embedding import embed
from medoidal.analysis.fitted import Fitted
from medoidal.plots.style import INK, PALETTE, Display, cluster_colours, sample_note
from medoidal.runtime.arrays import Array, Floats

_MOST_NUMBERED = 150


class MapDisplay(Display):
    """The rows in a plane that keeps their distances as well as a plane can, with the medoids marked and numbered."""

    def __init__(self, fitted: Fitted) -> None:
        self.rows, self.places, self.explained = embed(fitted)
        self.labels, self.n_rows = fitted.labels[self.rows], len(fitted.labels)
        self.medoid_places = self.places[self.rows.searchsorted(fitted.medoids)]

    @classmethod
    def from_estimator(cls, fit: Any, X: Any, *, sample_weight: Any = None, ax: Any = None) -> Self:
        """`fit` is a fitted `KMedoids` or a `Clustering`, and `X` the data that it was fitted to."""
        return cls(Fitted.of(fit, X, sample_weight)).plot(ax)

    def size(self) -> tuple[float, float]:
        return (7.0, 5.5) if len(self.medoid_places) <= 30 else (9.0, 8.0)

    def _draw(self, ax: Any) -> None:
        k, n, colours = len(self.medoid_places), len(self.rows), _colours(self.medoid_places)
        # Shuffled, so that no cluster hides another by coming later in the data.
        order = np.random.default_rng(0).permutation(n)
        dots = {"s": np.clip(12000 / n, 5, 30), "alpha": 0.6, "linewidths": 0, "rasterized": n > 1000}
        ax.scatter(*self.places[order].T, c=colours[self.labels[order]], **dots)
        area = np.clip(1500 / k, 12, 70)
        ax.scatter(*self.medoid_places.T, c=colours, s=area, marker="D", edgecolors=INK, zorder=3)
        halo = [withStroke(linewidth=2.5, foreground="white")]
        text = {"size": 10 if k <= 30 else 7, "weight": "bold", "color": INK, "path_effects": halo, "in_layout": False}
        for cluster, place in enumerate(self.medoid_places if k <= _MOST_NUMBERED else ()):
            ax.annotate(str(cluster), place, (area**0.5 * 0.6,) * 2, textcoords="offset points", **text)
        ax.set_aspect("equal", adjustable="datalim")
        ax.set(xticks=[], yticks=[], xlabel=f"This plane shows {self.explained:.0%} of the variation")
        ax.set_title(f"Clusters and their medoids ◆{sample_note(n, self.n_rows)}", loc="left")


def _colours(places: Floats) -> Array:
    """With more clusters than colours, each takes the colour whose nearest use is farthest away."""
    if len(places) <= len(PALETTE):
        return cluster_colours(len(places))
    chosen = np.empty(len(places), np.intp)
    for cluster, place in enumerate(places):
        nearest = np.full(len(PALETTE), np.inf)
        np.minimum.at(nearest, chosen[:cluster], np.hypot(*(places[:cluster] - place).T))
        chosen[cluster] = nearest.argmax()
    return PALETTE[chosen]
