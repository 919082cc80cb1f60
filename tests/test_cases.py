"""Small inputs that other k-medoids tools get wrong."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from medoidal import KMedoids, k_medoids
from medoidal.fit.methods import METHODS


def column(*values):
    return np.array(values, float)[:, None]


A = column(0, 1, 2, 10, 11, 12)
A_MATRIX = cdist(A, A)
# fastermsc aims at the silhouette instead.
every_method = pytest.mark.parametrize("method", [name for name in METHODS if name != "fastermsc"])
best_methods = pytest.mark.parametrize("method", ["auto", "thorough", "exact"])


@every_method
@pytest.mark.parametrize("init", ["auto", "random", "k-medoids++", "build", "heuristic"])
def test_repeated_rows_leave_no_medoid_idle(method, init):
    for seed in range(5):
        result = k_medoids(column(0, 0, 0, 0, 0, 0, 5, 9), 3, method=method, init=init, random_state=seed)
        assert result.loss == 0
        assert sorted(np.bincount(result.labels)) == [1, 1, 6]


@every_method
def test_more_clusters_than_distinct_rows(method):
    with pytest.warns(UserWarning, match="more than the number of distinct rows, 2"):
        result = k_medoids(column(3, 3, 3, 8, 8), 3, method=method, random_state=0)
    assert result.loss == 0
    assert result.labels[result.medoids].tolist() == [0, 1, 2]


@every_method
def test_no_start_is_drawn_twice(method):
    for seed in range(10):
        result = k_medoids(column(0, 1, 2, 3, 4), 5, method=method, init="random", random_state=seed)
        assert result.medoids.tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(("init", "message"), [([0, 0], "repeats row 0"), ([0, 6], r"row 6.*0\.\.5"), ([0], "gives 1")])
def test_bad_start_rows(init, message):
    with pytest.raises(ValueError, match=message):
        k_medoids(A, 2, init=init)


@every_method
def test_start_given_as_rows(method):
    result = k_medoids(column(0, 0, 1, 9, 10), 2, init=[[0], [9]], method=method)
    assert (len(result.medoids), result.loss) == (2, 2)


def test_a_given_start_keeps_its_order():
    assert k_medoids(A, 2, init=[4, 0]).medoids.tolist() == [4, 1]
    assert k_medoids(A, 2, init=[[11], [11]], max_iter=0).medoids.tolist() == [4, 3]


@best_methods
@pytest.mark.parametrize(
    ("X", "k", "medoids", "loss"),
    [
        (column(0, 1, 2, 3, 4, 5, 6, 100, 200), 3, [3, 7, 8], 12),
        (column(0, 1, 2, 3, 23, 26, 29), 3, None, 7),
        (column(0, 1, 2, 3, 50), 1, [2], 52),
        (column(0, 1, 2, 3, 50), 5, [0, 1, 2, 3, 4], 0),
    ],
)
def test_optimum(method, X, k, medoids, loss):
    result = k_medoids(X, k, method=method)
    assert (result.loss, result.gap) == (loss, 0)
    assert medoids in (None, result.medoids.tolist())


@every_method
@pytest.mark.parametrize("X", [np.column_stack((A + 1e9, np.full(6, 7))), A.astype(np.uint8), A.ravel().tolist()])
def test_offsets_unsigned_integers_and_flat_lists(method, X):
    result = k_medoids(X, 2, method=method, random_state=0)
    assert (result.medoids.tolist(), result.loss) == ([1, 4], 4)


@every_method
def test_predict(method):
    model = KMedoids(2, method=method, random_state=0).fit(A)
    assert model.predict(A).tolist() == model.labels_.tolist()
    model = KMedoids(2, method=method, metric="precomputed", random_state=0).fit(A_MATRIX)
    assert model.predict(cdist(column(3, 9), A)).tolist() == model.labels_[[1, 4]].tolist()


@every_method
@pytest.mark.parametrize("order", "CF")
def test_asymmetric_matrix(method, order):
    result = k_medoids(np.array([(0, 1, 9), (5, 0, 9), (5, 1, 0)], order=order), 1, metric="precomputed", method=method)
    assert (result.medoids.tolist(), result.loss) == ([1], 2)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("value", "message"), [(np.nan, "NaN"), (-1, "negative entry -1"), (-np.inf, "-inf")])
def test_bad_matrix_names_the_cell(value, message, order, dtype):
    matrix = np.array(A_MATRIX, dtype, order=order)
    matrix[2, 4] = value
    with pytest.raises(ValueError, match=rf"{message}.* at D\[2, 4\]"):
        k_medoids(matrix, 2, metric="precomputed")


@every_method
def test_unreachable_pairs(method):
    matrix = np.where(A_MATRIX > 5, np.inf, A_MATRIX)
    for seed in range(5):
        assert k_medoids(matrix, 2, metric="precomputed", method=method, init="random", random_state=seed).loss == 4
    with pytest.raises(ValueError, match="can't be served"):
        k_medoids(matrix, 1, metric="precomputed", method=method)


def test_similarities_are_refused():
    with pytest.raises(ValueError, match="looks like similarities"):
        k_medoids(1 / (1 + A_MATRIX), 2, metric="precomputed")


def test_matrix_passed_as_features_warns():
    with pytest.warns(UserWarning, match='metric="precomputed"'):
        k_medoids(A_MATRIX, 2)


@every_method
def test_points_by_sites(method):
    costs = [(1, 7, 4), (2, 6, 4), (8, 1, 4), (9, 2, 4)]
    result = k_medoids(costs, 2, metric="precomputed", method=method, random_state=0)
    assert (result.medoids.tolist(), result.loss, result.labels.tolist()) == ([0, 1], 6, [0, 0, 1, 1])


@every_method
def test_weights(method):
    result = k_medoids(column(0, 1, 10), 1, sample_weight=[1, 1, 5], method=method)
    assert (result.medoids.tolist(), result.loss) == ([2], 19)


@every_method
def test_a_row_of_no_weight_is_a_medoid_only_if_named(method):
    X, weights = [(0, 0), (2, 0), (1, 2), (1, 0.6)], [1, 1, 1, 0]
    assert k_medoids(X, 1, sample_weight=weights, method=method).medoids[0] != 3
    assert k_medoids(X, 1, sample_weight=weights, candidates=[0, 3], method=method).medoids[0] == 3


@pytest.mark.parametrize("n_columns", [1, 2])
def test_many_rows_need_no_matrix(n_columns):
    X = np.tile(A, (40000, 1)) + np.random.default_rng(0).normal(0, 0.01, (240000, n_columns))
    assert np.allclose(np.sort(X[k_medoids(X, 2, random_state=0).medoids, 0]), [1, 11], atol=0.05)
