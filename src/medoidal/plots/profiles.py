"""Cluster profiles as a picture."""

from typing import Any, Self

import numpy as np
from matplotlib.ticker import MaxNLocator

from medoidal.analysis.contrasts import Contrast, distinctive
from medoidal.analysis.fitted import Fitted
from medoidal.analysis.profiles import contrasts_for, spreads
from medoidal.plots.style import INK, Display, cluster_colours, literal, shorten

_MOST_COLUMNS = 20
_MOST_ANNOTATED = 14
_FULL_COLOUR = 2.0


class ProfileDisplay(Display):
    """Each cluster's mean in the columns that differ most; for data without columns, its spread and separation."""

    def __init__(self, fitted: Fitted, contrasts: list[Contrast]) -> None:
        self.sizes, self.contrasts = fitted.sizes, _telling(contrasts, fitted.k)
        self.spreads = None if contrasts else spreads(fitted)

    @classmethod
    def from_estimator(cls, fit: Any, X: Any, *, sample_weight: Any = None, table: Any = None, ax: Any = None) -> Self:
        """The arguments are those of `cluster_profiles`."""
        fitted = Fitted.of(fit, X, sample_weight)
        return cls(fitted, contrasts_for(fitted, X, table)).plot(ax)

    def size(self) -> tuple[float, float]:
        height = max(0.3 * len(self.contrasts) + 1.6, 3) if self.contrasts else 4.5
        return float(np.clip(0.65 * len(self.sizes) + 3.5, 7, 12)), height

    def _draw(self, ax: Any) -> None:
        k = len(self.sizes)
        if self.spreads is None:
            self._draw_columns(ax)
        else:
            spread, clusters = self.spreads, np.arange(k)
            marks = {"color": INK, "linestyle": "", "markersize": 7 if k <= 30 else 3}
            ax.bar(clusters, spread["mean_distance"], color=cluster_colours(k), label="mean to the medoid")
            ax.plot(clusters, spread["max_distance"], marker="v", label="largest to the medoid", **marks)
            ax.plot(clusters, spread["separation"], marker="o", mfc="none", label="medoid to the next medoid", **marks)
            ax.margins(y=0.2)
            ax.set_xlim(-0.6, k - 0.4)
            ax.legend(ncols=3, frameon=False, loc="upper center", fontsize=8)
            ax.set_ylabel("distance")
            ax.set_title("How tight the clusters are, and how far apart", loc="left")
        if k <= _MOST_ANNOTATED:
            ax.set_xticks(range(k), [f"{cluster}\n({size:,})" for cluster, size in enumerate(self.sizes)], size=8)
        else:
            ax.xaxis.set_major_locator(MaxNLocator(25, integer=True, steps=[1, 2, 5, 10]))
        ax.set_xlabel("cluster (rows)" if k <= _MOST_ANNOTATED else "cluster")

    def _draw_columns(self, ax: Any) -> None:
        effects = np.array([contrast.effects for contrast in self.contrasts])
        scale = {"cmap": "RdBu_r", "vmin": -_FULL_COLOUR, "vmax": _FULL_COLOUR}
        image = ax.imshow(effects, aspect="auto", interpolation="none", **scale)
        ax.figure.colorbar(image, ax=ax, extend="both", pad=0.02, label="standard deviations from all rows")
        ax.set_yticks(range(len(effects)), [shorten(each.name) for each in self.contrasts], size=9, **literal())
        for (row, cluster), effect in np.ndenumerate(effects if len(self.sizes) <= _MOST_ANNOTATED else []):
            contrast, colour = self.contrasts[row], "white" if abs(effect) > 0.6 * _FULL_COLOUR else INK
            text = contrast.format(float(contrast.means[cluster]))
            ax.text(cluster, row, text, ha="center", va="center", size=8, color=colour, in_layout=False)
        ax.spines[:].set_visible(False)
        ax.tick_params(length=0)
        ax.set_title("What sets each cluster apart: means and shares", loc="left")


def _telling(contrasts: list[Contrast], k: int) -> list[Contrast]:
    """Each cluster's first contrast, then each one's second, and so on; then the numbers left. In the table's order."""
    best = distinctive(contrasts, k, 5)
    ranked = [found[rank] for rank in range(5) for found in best if rank < len(found)]
    ranked += sorted((each for each in contrasts if each.level is None), key=lambda each: -abs(each.effects).max())
    shown = list(dict.fromkeys(map(id, ranked or contrasts)))[:_MOST_COLUMNS]
    return [contrast for contrast in contrasts if id(contrast) in shown]
