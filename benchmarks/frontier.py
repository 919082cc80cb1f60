"""Plot time against loss for us and the peers, as docs/frontier.png."""

from functools import partial
from pathlib import Path

import kmedoids
import matplotlib.pyplot as plt
from onebatch import OneBatchPAM
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin

from benchmarks import peers
from benchmarks.data import load, mixture
from benchmarks.harness import main, ours, score
from benchmarks.solvers import matrices

K = 100
OURS, THEIRS = "#0072B2", "#777777"


def with_any_rows(X, seeds):
    loss_of = partial(peers.euclidean_loss, X)

    def nearest_to_means(seed):
        return pairwise_distances_argmin(KMeans(K, random_state=seed).fit(X).cluster_centers_, X)

    return {
        "medoidal": ours(X, K, loss_of, seeds),
        "onebatch": score(lambda seed: OneBatchPAM(K, random_state=seed).fit(X).medoid_indices_, loss_of, seeds),
        "KMeans' nearest rows": score(nearest_to_means, loss_of, seeds),
    }


def frontier(arguments):
    letter, seeds = load(arguments.data, "letter").astype("float32"), arguments.seeds
    small = with_any_rows(letter, seeds)
    _, _, loss_of, matrix, making = next(matrices([("letter", letter)]))
    small["kmedoids FasterPAM"] = peers.after(making, peers.fasterpam(matrix, K, loss_of, seeds))
    alternating = score(lambda seed: kmedoids.alternating(matrix.T, K, random_state=seed).medoids, loss_of, seeds[:1])
    small["kmedoids alternating"] = peers.after(making, alternating)
    large = with_any_rows(mixture(10**6, 16, seed=1), seeds[:1])

    figure, panels = plt.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
    titles = "20,000 × 16 (UCI letter), k = 100", "1,000,000 × 16, k = 100: no matrix fits"
    for axes, title, scores in zip(panels, titles, (small, large), strict=True):
        lowest = min(one.loss for one in scores.values())
        for name, one in scores.items():
            place, colour = (one.seconds, 100 * (one.loss / lowest - 1)), OURS if name == "medoidal" else THEIRS
            print(f"{title}: {name}: {place[0]:.3g} s, +{place[1]:.2f}%")
            axes.scatter(*place, s=90, color=colour, zorder=2)
            label = f"{name}, {one.seconds:.2g} s"
            axes.annotate(label, place, (8, -3), textcoords="offset points", color=colour, fontsize=9)
        axes.set(title=title, xscale="log", xlabel="seconds, from raw features", ylabel="% loss above the best")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.margins(y=0.15)
        times = [one.seconds for one in scores.values()]
        axes.set_xlim(min(times) / 2, max(times) * (max(times) / min(times)) ** 0.9)
        axes.set_ylim(bottom=-0.06 * axes.get_ylim()[1])
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(Path(__file__).parent.parent / "docs" / "frontier.png", dpi=110)


if __name__ == "__main__":
    main({"frontier": frontier}, __doc__)
