"""The peers at their best, and the loss by which every contestant is judged."""

import kmedoids
import numpy as np
from scipy.spatial.distance import cdist

from benchmarks.harness import Score, score


def euclidean_matrix(X):
    """The float32 matrix from a single matrix product, which is several times faster than scikit-learn's."""
    rows = np.asarray(X, np.float32)
    rows = rows - rows.mean(axis=0)
    squares, ones = np.einsum("ij,ij->i", rows, rows), np.ones(len(rows), np.float32)
    matrix = np.column_stack((rows, squares, ones)) @ np.column_stack((-2 * rows, ones, squares)).T
    np.sqrt(np.abs(matrix, out=matrix), out=matrix)
    np.fill_diagonal(matrix, 0)
    return matrix


def euclidean_loss(X, medoids):
    """In float64, from the medoids alone. The nearest is found by a product, and its distance computed directly."""
    centres, loss = X[np.asarray(medoids, np.intp)].astype(np.float64), 0.0
    for start in range(0, len(X), 8192):
        rows = X[start : start + 8192].astype(np.float64)
        if X.shape[1] <= 4:
            loss += cdist(rows, centres).min(axis=1).sum()
        else:
            nearest = ((centres**2).sum(axis=1) - 2 * rows @ centres.T).argmin(axis=1)
            loss += np.linalg.norm(rows - centres[nearest], axis=1).sum()
    return loss


def fasterpam(matrix, k, loss_of, seeds) -> Score:
    """`kmedoids.fasterpam` on a float32 matrix, transposed as it likes it, with the better of one and two threads."""

    def run(n_cpu, some_seeds):
        call = lambda seed: kmedoids.fasterpam(matrix.T, k, random_state=seed, n_cpu=n_cpu).medoids  # noqa: E731
        return score(call, loss_of, some_seeds)

    one, two = run(1, seeds), run(2, seeds[:1])
    return min(one, run(2, seeds)) if two.seconds < one.seconds else one


def after(matrix: Score, solver: Score) -> Score:
    """The score of building a matrix and then solving on it."""
    return Score(matrix.seconds + solver.seconds, solver.loss, matrix.peak_mb + solver.peak_mb)
