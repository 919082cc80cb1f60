"""Tables, series, strings, sparse rows and places, end to end, beside a matrix and the fastest solver for it."""

import math
import subprocess
from functools import partial

import numpy as np
import pandas as pd
import psutil
from dtaidistance import dtw
from rapidfuzz import distance, process
from scipy import sparse
from sklearn import metrics

from benchmarks import peers
from benchmarks.harness import Comparison, Score, main, measure, ours, score
from medoidal import k_medoids, pairwise_distances

DAISY = """
table <- read.csv(commandArgs(TRUE)[1], sep=";", stringsAsFactors=TRUE)
built <- system.time(d <- cluster::daisy(table, "gower"))[["elapsed"]]
for (k in as.integer(commandArgs(TRUE)[-1])) for (seed in 1:8) {
    set.seed(seed)
    solved <- system.time(fit <- cluster::pam(d, k, variant="faster"))[["elapsed"]]
    cat(built + solved, fit$id.med - 1, "\\n")
}
"""


def compare(table, case, X, ks, build, columns_of, seeds, **options) -> None:
    """`build()` is the peer's matrix. `columns_of(medoids)` is every row's float64 distances, from another library."""
    weights = options.get("sample_weight", 1)
    loss_of = lambda medoids: float((weights * columns_of(np.asarray(medoids, np.intp)).min(axis=1)).sum())  # noqa: E731
    scores = [ours(X, k, loss_of, seeds, **options) for k in ks]
    built = measure(build)
    built = min(built, measure(build), key=lambda run: run.seconds) if built.seconds < 0.5 else built
    for k, mine in zip(ks, scores, strict=True):
        solver = peers.fasterpam(built.result, k, loss_of, seeds)
        table.add(f"{case}, k={k}", mine, peers.after(Score(built.seconds, 0, built.peak_mb), solver))


def whole(case, X, k, **options) -> None:
    run = measure(lambda: k_medoids(X, k, random_state=0, **options))
    print(f"{case}, all {len(run.result.labels):,} rows, k={k}: {run.seconds:.3g} s, {run.peak_mb:.0f} MB", flush=True)


def gower_loss(table, medoids) -> float:
    sums = 0
    for _, column in table.items():
        if pd.api.types.is_numeric_dtype(column):
            values = column.to_numpy(float)
            sums = sums + np.abs(values[:, None] - values[medoids]) / np.ptp(values)
        else:
            codes = column.factorize()[0]
            sums = sums + (codes[:, None] != codes[medoids])
    return float(sums.min(axis=1).sum() / table.shape[1])


def gower(arguments) -> None:
    path, ks = arguments.data / "tables/bank-additional.csv", (3, 10, 100)
    bank = pd.read_csv(path, sep=";")
    table, loss_of = Comparison("Gower, against R's daisy and pam", "20×, at no more loss"), partial(gower_loss, bank)
    script = DAISY.strip().replace("{\n", "{").replace("\n}", "}").replace("\n", ";")
    printed = subprocess.run(["Rscript", "-e", script, path, *map(str, ks)], capture_output=True, text=True, check=True)
    runs = [line.split() for line in printed.stdout.splitlines()]
    for k in ks:
        seconds, losses = zip(
            *[(float(r[0]), loss_of(np.array(r[1:], int))) for r in runs if len(r) == k + 1], strict=True
        )
        peer = Score(np.median(seconds), np.mean(losses), np.nan)
        table.add(f"bank-additional, k={k}", ours(bank, k, loss_of, range(len(losses)), metric="gower"), peer)
    table.close()


def million(arguments) -> None:
    bank, rng = pd.read_csv(arguments.data / "tables/bank-additional.csv", sep=";"), np.random.default_rng(0)
    large = bank.iloc[rng.integers(len(bank), size=1_000_000)].reset_index(drop=True)
    large = large.assign(age=large.age + rng.random(len(large)), job=rng.permutation(large.job))
    print("\n## A million mixed rows. Target: under 1,000 MB beyond the table\n")
    k_medoids(large[:100_000], 10, metric="gower")
    for k in (10, 100):
        whole("bank-additional, resampled", large, k, metric="gower")


def series(arguments) -> None:
    table = Comparison("DTW, against dtaidistance's C matrix and FasterPAM", "3×")
    for name, ks in ("Trace", (4, 20)), ("ItalyPowerDemand", (2, 20)), ("GunPoint", (2,)):
        X = np.load(arguments.data / f"series/{name}.npz")["X"]
        exact = dtw.distance_matrix_fast(X)
        build = lambda X=X: dtw.distance_matrix_fast(X, parallel=True).astype(np.float32)  # noqa: E731
        compare(table, name, X, ks, build, partial(exact.take, axis=1), arguments.seeds, metric="dtw")
    table.close()


def samples(n):
    """Yield k, and rows: as many as the peer's float32 matrix can have in half the free memory, and then fewer."""
    order, most = np.random.default_rng(0).permutation(n), math.isqrt(psutil.virtual_memory().available // 8)
    yield 10, np.sort(order[:most])
    yield 100, np.sort(order[: min(most, 20_000)])


def edit_matrix(names, medoids=None):
    """Given the same list twice, RapidFuzz computes each pair once."""
    others, dtype = (names, np.float32) if medoids is None else ([names[row] for row in medoids], np.float64)
    return process.cdist(names, others, scorer=distance.Levenshtein.distance, dtype=dtype, workers=-1)


def strings(arguments) -> None:
    every = (arguments.data / "other/city_names.txt").read_text("utf-8").splitlines()
    table = Comparison("Strings", "3×, within 0.2% of the loss")
    for k, rows in samples(len(every)):
        names = [every[row] for row in rows]
        edits = partial(edit_matrix, names)
        compare(table, f"{len(names):,} city names", names, [k], edits, edits, arguments.seeds, metric="levenshtein")
    table.close()
    whole("city names", every, 100, metric="levenshtein")


def cosine_matrix(X):
    """Sparse times dense, in float32, which suits a matrix with few zeros."""
    unit = sparse.diags_array(1 / np.sqrt(X.multiply(X).sum(axis=1), dtype=np.float32)) @ X.astype(np.float32)
    matrix = unit @ unit.T.toarray(order="C")
    np.subtract(1, matrix, out=matrix)
    np.fill_diagonal(matrix, 0)
    return matrix


def documents(arguments) -> None:
    X = sparse.csr_array(sparse.load_npz(arguments.data / "other/cora.npz"))
    table = Comparison("Sparse rows under cosine", "3×, within 0.2% of the loss")
    columns_of = lambda medoids: metrics.pairwise.cosine_distances(X, X[medoids])  # noqa: E731
    compare(table, "cora", X, (7, 100), partial(cosine_matrix, X), columns_of, arguments.seeds, metric="cosine")
    table.close()


def weighted_haversine_matrix(places, weights):
    """One float32 product and an arccosine: coarser than scikit-learn's, and faster."""
    latitudes, longitudes = places.T
    circles = np.cos(latitudes)
    unit = np.column_stack((circles * np.cos(longitudes), circles * np.sin(longitudes), np.sin(latitudes)))
    unit, matrix = unit.astype(np.float32), np.empty((len(places), len(places)), np.float32)
    across, weights = unit.T.copy(), weights.astype(np.float32)
    for start in range(0, len(places), 16):
        band = np.matmul(unit[start : start + 16], across, out=matrix[start : start + 16])
        np.arccos(np.clip(band, -1, 1, out=band), out=band)
        # The peer reads the transpose, so each column takes its point's weight.
        band *= weights
    np.fill_diagonal(matrix, 0)
    return matrix


def places(arguments) -> None:
    cities = np.load(arguments.data / "other/world_cities.npz")
    every, people = np.radians(cities["X"], dtype=np.float64), cities["weight"].astype(np.float64)
    table = Comparison("Places weighted by population", "3×, within 0.2% of the loss")
    for k, rows in samples(len(every)):
        X, options = every[rows], {"metric": "haversine", "sample_weight": people[rows]}
        columns_of = lambda medoids, X=X: metrics.pairwise.haversine_distances(X, X[medoids])  # noqa: E731
        build = partial(weighted_haversine_matrix, X, people[rows])
        compare(table, f"{len(X):,} world cities", X, [k], build, columns_of, arguments.seeds, **options)
    table.close()
    whole("world cities", every, 100, metric="haversine", sample_weight=people)


def matrices(arguments) -> None:
    def timed(function, X, **options) -> Score:
        """Keep one row only, and run once untimed, so that neither side pays for memory that is new to the machine."""
        call = lambda _: function(X, metric="manhattan", **options)[-1].copy()  # noqa: E731
        call(0)
        return score(call, np.sum, arguments.seeds)

    table = Comparison("The Manhattan matrix, against scikit-learn's on its better thread count", "3×")
    for name, n in ("letter", 8000), ("optdigits", 5620), ("mnist10k", 2000), ("a3", 7500):
        X = np.load(arguments.data / f"numeric/{name}.npz")["X"][:n].astype(np.float64)
        peer = min(timed(metrics.pairwise_distances, X, n_jobs=n_jobs) for n_jobs in (1, -1))
        table.add(f"{name}, {n:,} × {X.shape[1]}", timed(pairwise_distances, X), peer)
    table.close()


def function(arguments) -> None:
    print("\n## Calls of a Python function, as a share of all pairs\n")
    for n, k in (500, 5), (2000, 10), (10_000, 10):
        rows, calls = np.load(arguments.data / "numeric/pendigits.npz")["X"][:n].tolist(), [0]

        def counted(a, b, calls=calls):
            calls[0] += 1
            return math.dist(a, b)

        loss = k_medoids(rows, k, metric=counted, metric_params={"symmetric": True}, random_state=0).loss
        excess = loss / k_medoids(rows, k, method="fasterpam", random_state=0).loss - 1
        print(f"pendigits, {n:,} rows, k={k}: {calls[0]:,} calls, {2 * calls[0] / n / (n + 1):.1%}; loss {excess:+.2%}")


if __name__ == "__main__":
    suites = (gower, million, series, strings, documents, places, matrices, function)
    main({suite.__name__: suite for suite in suites}, __doc__)
