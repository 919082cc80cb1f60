import numpy as np
import pytest
from scipy.spatial.distance import cdist

from medoidal import k_medoids, medoid_silhouette_score
from tests.reference import blobs, loss_of


def score_of(matrix, medoids, weights=None):
    first, second = np.sort(matrix[:, medoids], axis=1).T[:2]
    return np.average(1 - first / np.where(second > 0, second, 1), weights=weights)


def best_after_a_swap(matrix, medoids, weights=None, fixed=(), candidates=None):
    others = np.setdiff1d(np.arange(matrix.shape[1]) if candidates is None else candidates, medoids)
    swaps = ([new if row == old else row for row in medoids] for old in np.setdiff1d(medoids, fixed) for new in others)
    return max(score_of(matrix, each, weights) for each in swaps)


@pytest.mark.parametrize("seed", range(12))
def test_no_single_swap_improves(seed):
    rng = np.random.default_rng(seed)
    n, k = int(rng.integers(20, 150)), [2, 3, 7][seed % 3]
    X = blobs(seed, n).round(seed % 2)
    matrix = [cdist(X, X), rng.random((n, n)) * (1 - np.eye(n)), rng.random((n, 19)), cdist(X, X)][seed % 4]
    weights = rng.integers(1, 6, n) if seed > 5 else None
    data, metric = (X, "euclidean") if seed % 4 == 3 else (matrix, "precomputed")
    init = "random" if seed % 5 == 0 else "auto"
    result = k_medoids(data, k, metric=metric, method="fastermsc", init=init, sample_weight=weights, random_state=seed)
    assert best_after_a_swap(matrix, result.medoids, weights) <= score_of(matrix, result.medoids, weights) + 3e-7
    assert result.loss == pytest.approx(loss_of(matrix, result.medoids, weights))
    assert result.stop_reason == "converged"


def test_fixed_and_allowed_medoids():
    X, candidates = blobs(0, 120), np.arange(0, 120, 3)
    medoids = k_medoids(X, 5, method="fastermsc", fixed=[1], candidates=candidates, random_state=0).medoids
    assert [row for row in medoids if row % 3] == [1]
    assert best_after_a_swap(cdist(X, X), medoids, None, [1], candidates) <= score_of(cdist(X, X), medoids) + 3e-7


def test_tight_groups_far_apart_are_resolved():
    X = blobs(0, 80) * 1e-3 + 1e6 * (np.arange(80) % 2)[:, None]
    medoids = k_medoids(X, 6, method="fastermsc", random_state=0).medoids
    assert best_after_a_swap(cdist(X, X), medoids) <= score_of(cdist(X, X), medoids) + 3e-7


def test_many_repeated_rows_do_not_make_it_cycle():
    X = np.random.default_rng(0).integers(3, size=(3000, 4))
    assert k_medoids(X, 10, method="fastermsc", random_state=0, time_limit=60).stop_reason == "converged"


def test_several_runs_keep_the_best_silhouette_not_the_lowest_loss():
    X, options = blobs(5, 150, spread=1.5), {"method": "fastermsc", "init": "random"}
    rng = np.random.default_rng(0)
    runs = [k_medoids(X, 9, random_state=rng, **options) for _ in range(8)]
    best = max(runs, key=lambda run: medoid_silhouette_score(X, run.medoids))
    assert best.loss > min(run.loss for run in runs)
    assert k_medoids(X, 9, n_init=8, random_state=np.random.default_rng(0), **options).loss == best.loss


def test_threads_do_not_change_the_result():
    X = blobs(1, 4500, 5)
    one, three = (k_medoids(X, 12, method="fastermsc", random_state=0, n_jobs=jobs).medoids for jobs in (1, 3))
    assert one.tolist() == three.tolist()


def test_one_cluster_takes_the_lowest_loss():
    assert k_medoids([0, 1, 2, 3, 50], 1, method="fastermsc").medoids.tolist() == [2]


def test_limits_on_time_and_iterations():
    X = blobs(1, 500, 5)
    assert k_medoids(X, 9, method="fastermsc", time_limit=1e-9).stop_reason == "time_limit"
    assert k_medoids(X, 9, method="fastermsc", init="random", max_iter=1, random_state=0).stop_reason == "max_iter"
