"""`thorough` and `exact` against the published optima of OR-Library and TSPLIB, and certified gaps on UCI data."""

import csv
import functools
from statistics import geometric_mean, mean, median
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist

from benchmarks import peers
from benchmarks.harness import main, measure
from benchmarks.textbook_milp import textbook_milp
from medoidal import k_medoids


class Case(NamedTuple):
    name: str
    n: int
    k: int
    optimum: int


def cases(data, family):
    with (data / family / "optima.csv").open() as file:
        return [
            Case(row["instance"], int(row["n"]), int(row["p"]), int(row["optimum"])) for row in csv.DictReader(file)
        ]


def graph_matrix(data, name):
    (n, _, _), *edges = np.loadtxt(data / "orlib" / f"{name}.txt", dtype=int)
    lengths = np.zeros((n, n))
    for i, j, length in edges:  # Of repeated edges, the last counts.
        lengths[i - 1, j - 1] = lengths[j - 1, i - 1] = length
    return shortest_path(lengths, "D").astype(np.float32)


def coordinates(data, name):
    text = (data / "tsplib" / f"{name}.tsp").read_text().partition("NODE_COORD_SECTION")[2].replace("EOF", "")
    return np.array(text.split(), float).reshape(-1, 3)[:, 1:]


@functools.lru_cache(1)
def plane_matrix(data, name, dtype=np.float32):
    """The published optima round each distance down."""
    X = coordinates(data, name)
    matrix = np.empty((len(X), len(X)), dtype)
    for start in range(0, len(X), 256):
        matrix[start : start + 256] = np.floor(cdist(X[start : start + 256], X))
    return matrix


def loss_of(matrix, medoids):
    """The matrices are symmetric."""
    return float(functools.reduce(np.minimum, (matrix[medoid] for medoid in medoids)).sum(dtype=np.float64))


def fit(X, k, method="thorough", seed=0, metric="precomputed"):
    return measure(lambda: k_medoids(X, k, metric=metric, method=method, random_state=seed))


def table(title, target, *columns):
    # Compiling is no part of any timing.
    X = np.random.default_rng(0).random((3000, 2))
    for k in (8, 400):
        for dtype in (np.float32, np.uint16):
            fit((1e4 * cdist(X, X)).astype(dtype), k)
        fit(X, k, metric="euclidean")
    print(f"\n## {title}\n\nTarget: {target}.\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def orlib(arguments):
    target = "thorough finds every optimum for each of five seeds, and exact proves them all"
    table("OR-Library", target, "method", "optimum found", "proved", "median time", "longest")
    problems = [(graph_matrix(arguments.data, case.name), case) for case in cases(arguments.data, "orlib")]
    for method in ("thorough", "exact"):
        runs = [(fit(D, case.k, method, seed), D, case) for D, case in problems for seed in arguments.seeds]
        assert all(run.result.lower_bound <= case.optimum for run, _, case in runs)
        found = sum(loss_of(D, run.result.medoids) == case.optimum for run, D, case in runs)
        proved, times = sum(run.result.gap == 0 for run, *_ in runs), [run.seconds for run, *_ in runs]
        row(method, f"{found} of {len(runs)}", proved, f"{median(times):.3f} s", f"{max(times):.3f} s")


def textbook(arguments):
    target = "at least 10× wherever the textbook program finishes in two minutes"
    table("exact beside scipy.optimize.milp", target, "case", "exact", "textbook", "speed-up")
    for case in cases(arguments.data, "orlib"):
        matrix = graph_matrix(arguments.data, case.name)
        ours, peer = fit(matrix, case.k, "exact"), measure(functools.partial(textbook_milp, matrix, case.k, 120))
        assert (ours.result.loss, ours.result.gap) == (case.optimum, 0)
        more = "over " * (peer.result is None)
        row(
            case.name,
            f"{ours.seconds:.3f} s",
            f"{more}{peer.seconds:.3g} s",
            f"{more}{peer.seconds / ours.seconds:.0f}×",
        )


def _beside_fasterpam(matrix, case):
    """Our excess and our bound's shortfall, the excess of the best of 20 runs, and our time as a share of theirs."""
    losses = []
    peer = peers.fasterpam(matrix, case.k, lambda medoids: losses.append(loss_of(matrix, medoids)) or 0, range(20))
    ours = fit(matrix, case.k)
    assert ours.result.lower_bound <= case.optimum
    return (
        loss_of(matrix, ours.result.medoids) / case.optimum - 1,
        1 - ours.result.lower_bound / case.optimum,
        min(losses[:20]) / case.optimum - 1,
        ours.seconds / (20 * peer.seconds),
    )


def tsplib(arguments):
    target = "on average within 0.02%, with a bound within 0.1%, in at most the time of 20 FasterPAM runs"
    columns = "case", "above the optimum", "bound below it", "best of 20 FasterPAM runs", "share of their time"
    table("TSPLIB up to 6,000 points", target, *columns)
    results = []
    for case in cases(arguments.data, "tsplib"):
        if case.n <= 6000:
            results.append(_beside_fasterpam(plane_matrix(arguments.data, case.name), case))
            row(f"{case.name}, k={case.k}", *(f"{share:.4%}" for share in results[-1][:3]), f"{results[-1][3]:.3f}")
    *excesses, shares = zip(*results, strict=True)
    row("mean", *(f"{mean(values):.4%}" for values in excesses), f"{geometric_mean(shares):.3f}")


def large(arguments):
    target = "within 0.1%, with a certified gap under 0.5%, in under 2 GB"
    table("usa13509 and sw24978", target, "case", "above the optimum", "gap", "time", "MB, with the matrix")
    for case in cases(arguments.data, "tsplib"):
        if case.n > 6000:
            matrix = plane_matrix(arguments.data, case.name, np.uint16 if case.name == "sw24978" else np.float32)
            seconds, peak_mb, result = fit(matrix, case.k)
            assert result.lower_bound <= case.optimum
            shares = f"{loss_of(matrix, result.medoids) / case.optimum - 1:.4%}", f"{result.gap:.4%}"
            row(f"{case.name}, k={case.k}", *shares, f"{seconds:.1f} s", f"{peak_mb + matrix.nbytes / 1e6:.0f}")


def uci(arguments):
    table("Gaps from raw features", "none", "case", "gap", "time", "MB", "auto's gap to that bound", "auto's time")
    for name in ("optdigits", "letter"):
        X = np.load(arguments.data / "numeric" / f"{name}.npz")["X"]
        for k in (10, 100):
            fit(X, k, "auto", metric="euclidean")
            auto, ours = (fit(X, k, method, metric="euclidean") for method in ("auto", "thorough"))
            cost = f"{ours.seconds:.2f} s", f"{ours.peak_mb:.0f}"
            auto_gap = 1 - ours.result.lower_bound / auto.result.loss
            row(f"{name}, k={k}", f"{ours.result.gap:.3%}", *cost, f"{auto_gap:.3%}", f"{auto.seconds:.3f} s")


if __name__ == "__main__":
    main({suite.__name__: suite for suite in (orlib, textbook, tsplib, large, uci)}, __doc__)
