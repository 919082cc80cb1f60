"""Silhouettes, fastermsc, the choice of k, size limits and plots, beside their peers."""

import io
import warnings

import kmedoids
import numpy as np
from matplotlib.figure import Figure
from sklearn import metrics

from benchmarks import peers
from benchmarks.harness import Comparison, main, measure, score, warm
from medoidal import cluster_profiles, k_medoids, medoid_silhouette_score, plots, select_k, silhouette_samples


def load(arguments, name):
    with np.load(arguments.data / "numeric" / f"{name}.npz") as saved:
        return saved["X"].astype(np.float64), saved["y"]


def silhouette(arguments):
    table = Comparison("Silhouettes, against scikit-learn", "2×, and equal")
    cases = [("s1", "euclidean"), ("pendigits", "euclidean"), ("optdigits", "euclidean"), ("mnist10k", "euclidean")]
    for name, metric in [*cases, ("optdigits", "cosine"), ("optdigits", "manhattan"), ("optdigits", "precomputed")]:
        X, labels = load(arguments, name)
        X = metrics.pairwise_distances(X) if metric == "precomputed" else X
        _compare_silhouettes(table, f"{name}, {metric}", X, labels, metric, arguments.seeds)
    table.close()


def _compare_silhouettes(table, case, X, labels, metric, seeds):
    peer = score(lambda _: metrics.silhouette_samples(X, labels, metric=metric), _shortfall, seeds[:2])
    table.add(case, warm(lambda _: silhouette_samples(X, labels, metric=metric), _shortfall, seeds), peer)


def _shortfall(widths):
    return 1 - np.mean(widths)


def fastermsc(arguments):
    table = Comparison("fastermsc on a matrix, against kmedoids; the loss is 1 − medoid silhouette", "2×, as good")
    for name in ("optdigits", "pendigits", "a3"):
        matrix = peers.euclidean_matrix(load(arguments, name)[0])
        for k in (10, 100):
            table.add(f"{name}, k={k}", *_fastermsc_scores(matrix, k, arguments.seeds))
    table.close()


def _fastermsc_scores(matrix, k, seeds):
    def loss_of(result):
        return 1 - medoid_silhouette_score(matrix, result.medoids.astype(np.intp), metric="precomputed")

    options = {"metric": "precomputed", "method": "fastermsc"}
    ours = warm(lambda seed: k_medoids(matrix, k, random_state=seed, **options), loss_of, seeds)
    return ours, score(lambda seed: kmedoids.fastermsc(matrix.T, k, random_state=seed), loss_of, seeds)


def selection(arguments):
    X = load(arguments, "optdigits")[0]

    def loss_of(result):
        return _shortfall(silhouette_samples(X, result.labels))

    table = Comparison("select_k over 2..20, against the matrix and kmedoids.dynmsc; the loss is 1 − silhouette", "10×")
    ours = warm(lambda seed: select_k(X, range(2, 21), random_state=seed).best, loss_of, arguments.seeds)
    peer = score(
        lambda seed: kmedoids.dynmsc(peers.euclidean_matrix(X).T, 20, random_state=seed), loss_of, arguments.seeds
    )
    table.add("optdigits", ours, peer)
    table.close()
    print("\n| data | range | true k | recommended | peaks of the silhouette | time |\n" + "| --- " * 6 + "|")
    for name, ks in [
        ("s1", range(2, 31)),
        ("a3", range(40, 61)),
        ("unbalance", range(2, 13)),
        ("optdigits", range(2, 21)),
    ]:
        X, truth = load(arguments, name)
        runs = [measure(lambda X=X, ks=ks, seed=seed: select_k(X, ks, random_state=seed)) for seed in arguments.seeds]
        curve = np.pad(runs[0].result.silhouettes, 1, constant_values=-1)
        peaks = np.array(ks)[(curve[1:-1] > curve[:-2]) & (curve[1:-1] > curve[2:])].tolist()
        chosen, seconds = [run.result.best_k for run in runs], np.median([run.seconds for run in runs])
        print(f"| {name} | {ks[0]}..{ks[-1]} | {len(set(truth))} | {chosen} | {peaks} | {seconds:.2f} s |")


def limits(arguments):
    from k_means_constrained import KMeansConstrained

    X = load(arguments, "pendigits")[0]
    low, high = len(X) // 10, len(X) // 10 + 1

    def loss_of(labels):
        """Each cluster's sum of distances to its best member, so that the peer's labels get their best medoids."""
        assert low <= np.bincount(labels).min() <= np.bincount(labels).max() <= high
        return sum(metrics.pairwise_distances(X[labels == label]).sum(axis=0).min() for label in range(10))

    def peer(seed):
        return KMeansConstrained(10, size_min=low, size_max=high, n_init=1, random_state=seed).fit(X).labels_

    table = Comparison("Ten equal clusters, against one run of k-means-constrained", "0.5×")
    ours = warm(
        lambda seed: k_medoids(X, 10, min_size=low, max_size=high, random_state=seed).labels, loss_of, arguments.seeds
    )
    table.add("pendigits", ours, score(peer, loss_of, arguments.seeds))
    table.close()


def sizes(arguments):
    print("\n## Seconds by number of rows, at 16 columns\n")
    columns = {n: _time_tasks(n) for n in (100, 100_000, 100, 1_000_000)}
    print("| task | 100 rows | a million rows |\n| --- | --- | --- |")
    for task in columns[100]:
        print(f"| {task} | {columns[100][task]:.2g} s | {columns[1_000_000][task]:.2g} s |")


def _time_tasks(n):
    rng = np.random.default_rng(0)
    X = 3 * rng.normal(size=(6, 16))[rng.integers(6, size=n)] + rng.normal(size=(n, 16))
    fit = k_medoids(X, 10, random_state=0)

    def draw(kind):
        kind.from_estimator(fit, X, ax=Figure().subplots()).figure_.savefig(io.BytesIO(), format="png")

    kinds = plots.SilhouetteDisplay, plots.MapDisplay, plots.ProfileDisplay, plots.SeriesDisplay
    tasks = {
        "`select_k` over 2..10": lambda: select_k(X, range(2, 11), random_state=0),
        "`cluster_profiles`": lambda: cluster_profiles(fit, X),
        **{f"`{kind.__name__}`, to PNG": lambda kind=kind: draw(kind) for kind in kinds},
        "ten equal clusters": lambda: k_medoids(X, 10, max_size=n // 10, random_state=0),
    }
    return {task: measure(call).seconds for task, call in tasks.items()}


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "The data shows no real structure")
    main({suite.__name__: suite for suite in (silhouette, fastermsc, selection, limits, sizes)}, __doc__)
