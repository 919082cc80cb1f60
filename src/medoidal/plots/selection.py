"""The choice of k."""

from typing import Any, Self

from matplotlib.ticker import MaxNLocator

from medoidal.analysis.selection import Selection
from medoidal.plots.style import INK, PALETTE, Display, sample_note


class SelectionDisplay(Display):
    """The silhouette and the loss at each k, with the recommended k marked. The loss is on `loss_ax_`."""

    def __init__(self, selection: Selection) -> None:
        self.selection = selection

    @classmethod
    def from_selection(cls, selection: Selection, *, ax: Any = None) -> Self:
        """`selection` is the result of `select_k`."""
        return cls(selection).plot(ax)

    def _draw(self, ax: Any) -> None:
        found, small = self.selection, len(self.selection.ks) > 40
        self.loss_ax_ = ax.twinx()
        self.loss_ax_.spines["top"].set_visible(False)
        curves = [
            *ax.plot(found.ks, found.silhouettes, "o-", color=PALETTE[0], markersize=2 if small else 5),
            *self.loss_ax_.plot(found.ks, found.losses, "s--", color=PALETTE[8], markersize=1 if small else 3),
        ]
        if found.structure != "none":
            ax.axvline(found.best_k, color=INK, linewidth=0.8, linestyle=":")
            ax.plot(found.best_k, found.silhouettes[found.ks == found.best_k], "o", ms=12, mfc="none", mec=INK)
        ax.xaxis.set_major_locator(MaxNLocator(12, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
        scored = sample_note(found.sample_size, len(found.best.labels)) if found.sample_size else ""
        ax.set(xlabel="number of clusters, k", ylabel="mean silhouette")
        ax.set_ylim(min(found.silhouettes.min(), 0), min(max(1.25 * found.silhouettes.max(), 0.1), 1.05))
        self.loss_ax_.set(ylabel="loss", ylim=(0, 1.05 * found.losses.max() or 1))
        ax.legend(curves, [f"silhouette{scored}", "loss"], loc="lower left", ncols=2, frameon=False)
        advice = "No real structure at any k" if found.structure == "none" else f"Recommended: k = {found.best_k}"
        known = found.structure not in ("none", "unknown")
        ax.set_title(advice + f" ({found.structure} structure)" * known, loc="left")
